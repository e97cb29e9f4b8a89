"""The one refold. Removing, banning, restoring, voiding and erasing all end in `Refold.settle`.

It folds a player's surviving submissions from nothing and writes the difference from their entries, in the
transaction that gave the cause. A long history is folded ahead, a page at a time and outside the lock, so it
holds up neither reads nor writes; what arrived meanwhile is added under the lock.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager

from laurels.domain.errors import ScoreOutOfRange, TryLater
from laurels.domain.fold import Tally
from laurels.domain.players import Player
from laurels.domain.rankings import Stage
from laurels.domain.refold import Folding
from laurels.domain.submissions import CARRIED, VOIDED
from laurels.service.change import Change, new_tag
from laurels.service.ledger import Ledger
from laurels.store import boards, entries, players, refolds
from laurels.store.database import Database, Reader
from laurels.store.entries import Place
from laurels.store.submissions import Stored

ROWS_PER_STEP = 500
ROWS_WORTH_A_PLAYER = 4
MAX_VOIDED_ROWS = 10_000
ATTEMPTS = 3


class Scope:
    """Which boards to refold (None for all), and which of their rows to void first."""

    def __init__(self, boards: Collection[int] | None, voids: Callable[[Stored], bool] | None = None) -> None:
        self.boards, self.voids = boards, voids


class Past:
    """One player's history, folded as it will stand. With `more`, rows to void are left for another turn."""

    def __init__(self) -> None:
        self.foldings: dict[int, Folding] = {}
        self.voided: list[Stored] = []
        self.more = False
        self.overflows = False


class Refold:
    """A change, with the players in it whose histories are folded. `players` lacks any who are unknown."""

    def __init__(self, change: Change, known: dict[bytes, Player], pasts: dict[int, Past]) -> None:
        self.change, self.players, self.pasts = change, known, pasts
        self._saved: list[tuple[Place, Tally, bool]] = []
        self._deleted: list[Place] = []

    async def settle(self) -> None:
        """Makes entries match the players as they now are. One whose past `overflows` is left untouched."""
        tx = self.change.tx
        places = [
            (ranking, number)
            for number, past in self.pasts.items()
            for folding in past.foldings.values()
            for ranking in folding.rankings()
        ]
        stages = await refolds.stages(tx, {ranking for ranking, _ in places})
        held = await refolds.held(tx, places)
        fluid = {ranking for ranking, stage in stages.items() if stage < Stage.FREEZING}
        for player in self.players.values():
            past = self.pasts[player.number]
            try:
                folded = [(folding, folding.tallies(fluid)) for folding in past.foldings.values()]
            except ScoreOutOfRange:
                past.overflows = True
                continue
            refolds.void(tx, past.voided)
            for folding, tallies in folded:
                hidden = player.hidden_on(folding.board.number)
                for ranking, tally in tallies.items():
                    place = ranking, player.number
                    self._replace(place, held.get(place), tally if player.id else None, hidden)
                self._leave_gaps(player, past, folding, folding.rankings() - fluid, held)
        entries.save(tx, self._saved)
        refolds.delete_entries(tx, self._deleted)

    def _leave_gaps(
        self,
        player: Player,
        past: Past,
        folding: Folding,
        frozen: set[int],
        held: dict[Place, tuple[Tally, bool]],
    ) -> None:
        """A frozen entry is never rescored. It goes with its player, or with all of the score it shows."""
        surviving, voided = folding.surviving(), {row.id for row in past.voided}
        summed = folding.board.settings.rule == "sum"
        for ranking in frozen:
            entry = held.get(place := (ranking, player.number))
            if entry and not (
                player.id and ranking in surviving and (summed or entry[0].submission not in voided)
            ):
                self._replace(place, entry, None, True)
                # Cached pages of a final are dropped only when a player is saved.
                self.change.save_player(player)

    def _replace(self, place: Place, old: tuple[Tally, bool] | None, new: Tally | None, hidden: bool) -> None:
        if old == (new and (new, hidden)):
            return
        if new:
            self._saved.append((place, new, hidden))
        else:
            self._deleted.append(place)
        leaves = old[0].key if old and not old[1] else None
        if new and not hidden:
            self.change.moves.append((place[0], leaves, new.key, new.metadata))
        else:
            self.change.moves.append((place[0], leaves, None, None))


class Refolder:
    def __init__(self, db: Database, ledger: Ledger) -> None:
        self._db, self._ledger = db, ledger

    @asynccontextmanager
    async def open(self, digests: Sequence[bytes], scope: Scope) -> AsyncIterator[Refold]:
        """Takes one player, or several of one shard whose histories are short: see `in_steps`."""
        for _ in range(ATTEMPTS):
            pasts: dict[int, Past] = {}
            ahead = len(digests) == 1 and await self._fold_ahead(digests[0], scope, pasts)
            async with self._ledger.change_of(digests[0]) as change:
                known = await players.by_digest(change.tx, digests)
                numbers = [player.number for player in known.values()]
                if not ahead:
                    rows = await refolds.rows_of(change.tx, numbers)
                else:
                    number, token, folded_to = ahead
                    if not await refolds.redeem(change.tx, number, token) or numbers != [number]:
                        continue
                    rows = await refolds.rows_between(change.tx, number, folded_to, _last_row(change))
                pasts = {number: pasts.get(number) or Past() for number in numbers}
                await _fold(change.tx, rows, scope, pasts)
                yield Refold(change, known, pasts)
                return
        raise TryLater("Other changes keep rewriting this player's history. Send the same request again.")

    async def _fold_ahead(
        self, digest: bytes, scope: Scope, pasts: dict[int, Past]
    ) -> tuple[int, int, int] | None:
        """For a long history: the player's number, the claim on it, and the last row id that is folded."""
        if not await refolds.has_more_rows(self._db, digest, ROWS_PER_STEP):
            return None
        token = new_tag(48)
        async with self._ledger.change_of(digest) as change:
            number = (await players.by_digest(change.tx, [digest]))[digest].number
            await refolds.claim(change.tx, number, token)
            last_row = _last_row(change)
        pasts[number], after = Past(), b""
        while rows := await refolds.page_of(self._db, number, after, ROWS_PER_STEP):
            await _fold(self._db, [row for row in rows if row.id <= last_row], scope, pasts)
            after = rows[-1].match_digest
            await asyncio.sleep(0)
        return number, token, last_row


def in_steps(history_lengths: Iterable[tuple[bytes, int]]) -> Iterator[list[bytes]]:
    """Groups players' digests, so that a group is one short step or one player alone."""
    group: list[bytes] = []
    rows = 0
    for digest, length in history_lengths:
        weight = length + ROWS_WORTH_A_PLAYER
        if group and rows + weight > ROWS_PER_STEP:
            yield group
            group, rows = [], 0
        group.append(digest)
        rows += weight
    if group:
        yield group


def _last_row(change: Change) -> int:
    """No row of the shard has a higher id, and every later one will."""
    return change.head.submission_serial << 8 | 0xFF


async def _fold(db: Reader, rows: Sequence[Stored], scope: Scope, pasts: dict[int, Past]) -> None:
    on = {row.board for row in rows}
    rules = await boards.numbered(db, on if scope.boards is None else on.intersection(scope.boards))
    for row in rows:
        if board := rules.get(row.board):
            past = pasts[row.player]
            if scope.voids and not row.marks & (VOIDED | CARRIED) and scope.voids(row):
                if len(past.voided) < MAX_VOIDED_ROWS:
                    row.marks |= VOIDED
                    past.voided.append(row)
                else:
                    past.more = True
            (past.foldings.get(row.board) or past.foldings.setdefault(row.board, Folding(board))).add(row)
