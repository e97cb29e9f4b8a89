"""Keeps a game's history to its `history_days`.

Old rows give way to carried rows that fold to the same tallies, so no entry changes, now or later.
A receipt is deleted only below the game's `pruned_before`, which never falls, and only once no process or
queue can still hold a score that was let in under an earlier one. So a late retry is refused, never counted.
"""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from itertools import batched

from msgspec import msgpack, structs

from laurels.domain.boards import Rules
from laurels.domain.ids import shard_of_number
from laurels.domain.moments import DAY_MS, HOUR_MS, MINUTE_MS, Clock, from_ms, to_ms
from laurels.domain.rankings import Stage
from laurels.domain.refold import Folding, ranking_ids
from laurels.domain.submissions import BALANCED, CARRIED
from laurels.service.catalog import Catalog
from laurels.service.intake import Intake
from laurels.service.ledger import Ledger
from laurels.service.refold import ROWS_PER_STEP
from laurels.store import boards, games, pruning, refolds, submissions, voids
from laurels.store.database import Database
from laurels.store.submissions import Stored
from laurels.wire.games import Game

GAMES_PER_STEP = 500
ROWS_PER_SCAN = 10_000
# Far longer than a process caches a game, or holds a score that it has checked.
SETTLE_MS = MINUTE_MS


class Pruner:
    def __init__(self, db: Database, catalog: Catalog, ledger: Ledger, intake: Intake, clock: Clock) -> None:
        self._db, self._catalog, self._ledger, self._intake, self._clock = db, catalog, ledger, intake, clock
        # By game: a floor, and an instant from which every process honours it.
        self._floors: dict[str, tuple[int, int]] = {}

    async def prune(self) -> None:
        after = ""
        while page := await games.page(self._db, after, GAMES_PER_STEP):
            for game in page:
                if game.history_days:
                    await self._prune_game(game, game.history_days)
            after = page[-1].id
            await asyncio.sleep(0)

    async def _prune_game(self, game: Game, days: int) -> None:
        # Whole hours, so that a player's carried rows are rewritten once an hour at most.
        due_ms = (self._clock() - days * DAY_MS) // HOUR_MS * HOUR_MS
        if game.id in self._floors:
            floor_ms, settled_ms = self._floors[game.id]
            if self._clock() < settled_ms or not await self._intake.drained(settled_ms):
                return
            before_ms = min(floor_ms, due_ms)
            for board, after_ms in await pruning.boards_due(self._db, game.id, before_ms):
                await self._prune_board(board, after_ms, before_ms)
            del self._floors[game.id]
        if await pruning.boards_due(self._db, game.id, due_ms):
            await self._raise_floor(game.id, due_ms)
            self._floors[game.id] = due_ms, self._clock() + SETTLE_MS

    async def _raise_floor(self, game_id: str, floor_ms: int) -> None:
        async with self._db.transaction() as tx:
            game = await games.lock(tx, game_id)
            if game.pruned_before is None or to_ms(game.pruned_before) < floor_ms:
                await games.update(tx, structs.replace(game, pruned_before=from_ms(floor_ms)))
        self._catalog.tenants.forget(game_id)

    async def _prune_board(self, board: int, after_ms: int, before_ms: int) -> None:
        after, shards = (after_ms, 0), self._ledger.shards
        while found := await pruning.oldest(self._db, board, after, before_ms, ROWS_PER_SCAN):
            by_shard = defaultdict(list)
            for row in sorted(found, key=lambda row: (row.player, row.achieved_ms)):
                by_shard[shard_of_number(row.player, shards)].append(row.id)
            for shard, ids in by_shard.items():
                for some in batched(ids, ROWS_PER_STEP):
                    if not await self._carry(shard, board, some):
                        return
            after = max((row.achieved_ms, row.id) for row in found if not row.carried)
        async with self._db.transaction() as tx:
            await pruning.note_pruned(tx, board, before_ms)

    async def _carry(self, shard: int, number: int, ids: Sequence[int]) -> bool:
        """False if the board is gone, or a void is under way that these rows must not slip out of."""
        async with self._ledger.change(shard) as change:
            tx = change.tx
            board = (await boards.numbered(tx, {number})).get(number)
            if board is None or await voids.any_running(tx, number):
                return False
            rows = await submissions.by_id(tx, ids)
            stages = await refolds.stages(tx, {*ranking_ids(row.rankings) for row in rows})
            kept = {ranking for ranking, stage in stages.items() if stage < Stage.PRUNED}
            await pruning.replace(tx, rows, _carried(board, rows, kept))
            refolds.spoil_claims(tx, {row.player for row in rows})
        return True


def _carried(board: Rules, rows: Sequence[Stored], kept: set[int]) -> list[Stored]:
    """One row for each player and set of rankings. It has the id of the row that gave the tally its time."""
    foldings: dict[int, Folding] = defaultdict(lambda: Folding(board))
    by_id = {row.id: row for row in rows}
    for row in rows:
        if rankings := [ranking for ranking in ranking_ids(row.rankings) if ranking in kept]:
            foldings[row.player].add(structs.replace(row, rankings=msgpack.encode(rankings)))
    return [
        structs.replace(
            by_id[tally.submission],
            match_digest=pruning.CARRIED_PREFIX + tally.submission.to_bytes(8),
            key=tally.key,
            marks=CARRIED | (BALANCED if tally.nonzero and not any(board.keys.values_of(tally.key)) else 0),
            rankings=rankings_packed,
            segments="",
        )
        for folding in foldings.values()
        for rankings_packed, tally in folding.parts()
    ]
