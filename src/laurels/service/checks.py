"""The comparisons of `verify`. Each looks at a short stretch, and none raises a false alarm under writes.

Entries are compared with their history under the shard's lock. The index is compared without it, and what
seems to differ is compared again under the lock, where nothing can be between its commit and the index.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import pairwise

from laurels.domain.boards import Rules
from laurels.domain.errors import ScoreOutOfRange
from laurels.domain.fold import Tally
from laurels.domain.frozen import CHUNK_KEYS, Run
from laurels.domain.ids import shard_of_number
from laurels.domain.keys import player_of, time_of
from laurels.domain.moments import DAWN_MS, DUSK_MS, shown
from laurels.domain.rankings import Ranking, Stage
from laurels.domain.refold import ranking_ids
from laurels.service.ledger import Ledger
from laurels.service.ranks import Index
from laurels.service.refold import Refold, Refolder, Scope
from laurels.store import boards, frozen, maintenance, players, refolds
from laurels.store.database import Database, Reader
from laurels.store.maintenance import Held
from laurels.wire.base import encode
from laurels.wire.maintenance import Mismatch, Part

# Where, which player (0 for none), and what is wrong.
type Fault = tuple[Ranking, int, str]


async def rankings_by_id(db: Reader, ids: Collection[int]) -> dict[int, Ranking]:
    """Leaves out those whose board has been deleted."""
    rows = await maintenance.rankings(db, ids)
    rules = await boards.numbered(db, {row[1] for row in rows})
    return {
        id_: Ranking(rules[board], rules[board].calendar.named(window, period), segment, id_, stage)
        for id_, board, window, period, segment, stage in rows
        if board in rules
    }


class Checks:
    def __init__(self, db: Database, index: Index, ledger: Ledger) -> None:
        self._db, self._index, self._ledger = db, index, ledger
        self._refolder = Refolder(db, ledger)

    async def histories(self, digests: Sequence[bytes], board: int, repair: bool) -> list[Mismatch]:
        """Whether these players, all of one shard, have the entries that their submissions fold to."""
        async with self._refolder.open(digests, Scope([board] if board else None)) as refold:
            faults = await _unlike_history(refold)
            if faults and repair:
                await refold.settle()
        found = await self._mismatches("entry", faults)
        for mismatch, (_, number, _) in zip(found, faults, strict=True):
            mismatch.repaired = repair and not refold.pasts[number].overflows
        return found

    async def sources(self, ranking: Ranking, held: Sequence[Held], repair: bool) -> list[Mismatch]:
        """Finds the entries that no history leads to."""
        faults: list[Fault] = []
        for suspect in (each for each in held if _baseless(ranking, each)):
            async with self._ledger.change(shard_of_number(suspect.player, self._ledger.shards)) as change:
                now = await maintenance.entries(change.tx, ranking.id, suspect.player - 1, 1)
                if now == [suspect] and await _below(change.tx, ranking, Stage.FREEZING):
                    entry = _described(ranking.board, suspect.key)
                    faults.append((ranking, suspect.player, f"No stored submission gives the entry {entry}."))
                    if repair:
                        refolds.delete_entries(change.tx, [(ranking.id, suspect.player)])
                        change.moves.append((ranking.id, None if suspect.hidden else suspect.key, None, None))
        return await self._mismatches("entry", faults, repair)

    async def indexed(self, ranking: Ranking, held: Sequence[Held]) -> list[Mismatch]:
        """Whether the index has these entries, both in its order and under their players."""
        visible = [each for each in held if not each.hidden]
        keys = {each.key for each in visible}
        by_player = await self._by_player(ranking, [each.digest for each in visible if each.digest])
        return await self._confirmed(ranking, keys - (by_player & await self._in_order(ranking, keys)))

    async def stored(self, ranking: Ranking, keys: Sequence[bytes]) -> list[Mismatch]:
        """Whether these keys of the index are those of entries."""
        stored = await frozen.stored_keys(self._db, ranking.id, [*map(player_of, keys)])
        return await self._confirmed(ranking, set(keys).difference(stored))

    async def chunk(self, ranking: Ranking, number: int) -> tuple[list[Mismatch], int, bool]:
        """Checks one chunk of a final. Also says how many entries it has, and whether more chunks follow.

        A key without an entry is a gap that moderation left.
        """
        width = ranking.board.keys.width
        total, sample = await maintenance.final_outline(self._db, ranking.id, number, width) or (-1, b"")
        packed = await frozen.keys(self._db, ranking.id, number, number + 2, final=True)
        keys, left = Run(packed, width).between(0, CHUNK_KEYS + 1), total - number * CHUNK_KEYS
        faults: list[Fault] = []
        if len(packed) != min(left, 2 * CHUNK_KEYS) * width or packed[:width] != sample:
            faults.append((ranking, 0, f"The final is incomplete near rank {number * CHUNK_KEYS + 1}."))
        faults += [(ranking, player_of(b), "The final is out of order.") for a, b in pairwise(keys) if a >= b]
        places = {(ranking.id, player_of(key)): key for key in keys[:CHUNK_KEYS]}
        held = await refolds.held(self._db, [*places])
        for place, (tally, hidden) in held.items():
            if hidden or tally.key != places[place]:
                ranked, entry = (_described(ranking.board, key) for key in (places[place], tally.key))
                faults.append(
                    (
                        ranking,
                        place[1],
                        f"The final has {ranked}, and the entry is {'hidden' if hidden else entry}.",
                    )
                )
        return await self._of_final(ranking, faults), len(held), left > CHUNK_KEYS

    async def unranked(self, ranking: Ranking, count: int) -> list[Mismatch]:
        """For a final that has this many fewer keys than there are visible entries."""
        return await self._of_final(ranking, [(ranking, 0, f"The final lacks {count} of the entries.")])

    async def _of_final(self, ranking: Ranking, faults: list[Fault]) -> list[Mismatch]:
        pruned = faults and not await _below(self._db, ranking, Stage.PRUNED)
        return await self._mismatches("final", [] if pruned else faults)

    async def _confirmed(self, ranking: Ranking, suspects: set[bytes]) -> list[Mismatch]:
        by_shard = defaultdict(set)
        for key in suspects:
            by_shard[shard_of_number(player_of(key), self._ledger.shards)].add(key)
        faults: list[Fault] = []
        for shard, keys in by_shard.items():
            async with self._ledger.change(shard) as change:
                if not await _below(change.tx, ranking, Stage.FINAL):
                    return []
                # Of all its calls, this one waits for the index to have every commit.
                await self._index.keys_after(ranking, b"", 1)
                known = await players.by_number(change.tx, set(map(player_of, keys)))
                stored = set(await frozen.stored_keys(change.tx, ranking.id, [*{*map(player_of, keys)}]))
                in_order = await self._in_order(ranking, keys)
                by_player = await self._by_player(
                    ranking, [each.digest for each in known.values() if each.id]
                )
            for key in sorted(keys):
                player, entry = known.get(number := player_of(key)), _described(ranking.board, key)
                if key in stored and (key not in in_order or (player and player.id and key not in by_player)):
                    faults.append((ranking, number, f"The index lacks the entry {entry}."))
                elif key not in stored and (key in in_order or key in by_player):
                    faults.append((ranking, number, f"The index has {entry}, which is no visible entry."))
        return await self._mismatches("index", faults)

    async def _in_order(self, ranking: Ranking, keys: Collection[bytes]) -> set[bytes]:
        bounds = [*(key, key + b"\0") for key in keys]
        counts = await self._index.count_before(ranking, bounds) if bounds else []
        return {key for key, ahead, to in zip(keys, counts[::2], counts[1::2], strict=True) if to > ahead}

    async def _by_player(self, ranking: Ranking, digests: Sequence[bytes]) -> set[bytes]:
        return {row[0] for row in (await self._index.among(ranking, digests)).rows} if digests else set()

    async def _mismatches(
        self, part: Part, faults: Sequence[Fault], repaired: bool = False
    ) -> list[Mismatch]:
        known = await players.by_number(self._db, {number for _, number, _ in faults})
        return [
            Mismatch(
                part, r.board.game_id, r.board.id, r.period.window, r.period.name, r.segment or None,
                known[number].id if number in known else None, detail, repaired,
            )
            for r, number, detail in faults
        ]  # fmt: skip


async def _unlike_history(refold: Refold) -> list[Fault]:
    tx = refold.change.tx
    foldings = [
        (player, folding)
        for player in refold.players.values()
        if player.id
        for folding in refold.pasts[player.number].foldings.values()
    ]
    places = [(ranking, player.number) for player, folding in foldings for ranking in folding.rankings()]
    named = await rankings_by_id(tx, {ranking for ranking, _ in places})
    fluid = {id_ for id_, ranking in named.items() if ranking.stage < Stage.FREEZING}
    held = await refolds.held(tx, [place for place in places if place[0] in fluid])
    faults: list[Fault] = []
    for player, folding in foldings:
        board = folding.board
        try:
            tallies = folding.tallies(fluid)
        except ScoreOutOfRange:
            where = named[min(folding.rankings() & fluid)]
            faults.append((where, player.number, "The player's submissions add up to more than 64 bits."))
            continue
        for id_, tally in tallies.items():
            due = (tally, player.hidden_on(board.number)) if tally else None
            if (stored := held.get((id_, player.number))) != due:
                faults.append((named[id_], player.number, _difference(board, stored, due)))
    return faults


def _difference(board: Rules, stored: tuple[Tally, bool] | None, due: tuple[Tally, bool] | None) -> str:
    if stored and due and stored[0] == due[0]:
        if stored[1]:
            return "The entry is hidden, and its player is neither banned nor removed."
        return "The entry is visible, and its player is banned or removed."
    if stored and due and stored[0].key == due[0].key:
        return "The entry has the right score, and another source or metadata than its history gives."
    has, needs = (_described(board, each[0].key) if each else "none" for each in (stored, due))
    return f"The entry is {has}, and its history gives {needs}."


def _described(board: Rules, key: bytes) -> str:
    """A damaged key may hold neither a score nor a time."""
    if len(key) == board.keys.width and DAWN_MS < time_of(key) < DUSK_MS:
        return f"{encode(board.score_of(key)).decode()} of {shown(time_of(key))}"
    return f"0x{key.hex()}"


def _baseless(ranking: Ranking, held: Held) -> bool:
    return not (held.digest and held.rankings and ranking.id in ranking_ids(held.rankings))


async def _below(db: Reader, ranking: Ranking, stage: Stage) -> bool:
    """Whether the ranking still exists, and has yet to reach the stage."""
    now = (await rankings_by_id(db, [ranking.id])).get(ranking.id)
    return now is not None and now.stage < stage
