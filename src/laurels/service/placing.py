"""Finds the rankings that a batch of submissions counts in, and opens those that are new.

It runs under the shard's lock, which board changes and seals also take, so what it reads holds until commit.
"""

from collections.abc import Sequence

from msgspec import Struct, msgpack

from laurels.domain.boards import Rules
from laurels.domain.keys import AFTER_EVERY_KEY
from laurels.domain.periods import Period
from laurels.domain.rankings import Ranking, RankingName, Stage
from laurels.domain.submissions import Submission, Target
from laurels.service.ranks import Index
from laurels.store import boards, rankings
from laurels.store.database import Transaction


class Placed(Struct, gc=False):
    """Where a target counts: the rankings that are `open` to it, and those that are `closed`.

    `ids` and `segments` are as a stored submission lists them.
    """

    open: list[Ranking]
    closed: list[Ranking]
    segments: str
    ids: bytes = b""


class Placing:
    """`placed` has each submission's targets, or None if it was checked against a board that has changed."""

    def __init__(self) -> None:
        self.placed: list[Sequence[Placed] | None] = []
        self.cutoffs: dict[int, bytes] = {}


async def place(
    tx: Transaction, index: Index, batch: Sequence[Submission], *, opening: bool = True
) -> Placing:
    """Without `opening` it only reads, and a ranking that does not exist yet gets a negative id."""
    current = await boards.numbered(tx, {t.board.number for submission in batch for t in submission.targets})
    placing = Placing()
    named: dict[RankingName, Ranking] = {}
    # Most of a batch goes to the same few rankings, so each distinct target is worked out once.
    shared: dict[tuple[object, ...], Placed] = {}
    last: Submission | None = None
    for submission in batch:
        if not (last and _alike(submission, last)):
            placed = _targets(submission, current, shared, named)
        placing.placed.append(placed)
        last = submission

    found = await rankings.find(tx, named)
    for (number, window, period, _), ranking in named.items():
        ranking.stage = found.get((number, window, period, ""), (0, Stage.OPEN))[1]
    opened = {name for name, ranking in named.items() if name not in found and ranking.stage == Stage.OPEN}
    if not opening:
        found |= {name: (-n, Stage.OPEN) for n, name in enumerate(opened, 1)}
    elif opened:
        await rankings.add(tx, opened)
        found |= await rankings.find(tx, opened)
    older = []
    # No one is told whether an imported row changed the top, and asking would load its ranking mid-import.
    are_told = not all(submission.imported for submission in batch)
    for name, ranking in named.items():
        if ranking.stage == Stage.OPEN:
            ranking.id = found[name][0]
            if not ranking.segment:
                if name in opened:
                    placing.cutoffs[ranking.id] = AFTER_EVERY_KEY
                elif are_told:
                    older.append(ranking)
    placing.cutoffs.update(zip([ranking.id for ranking in older], await index.cutoffs(older), strict=True))
    for each in shared.values():
        each.closed += [ranking for ranking in each.open if ranking.stage != Stage.OPEN]
        each.open = [ranking for ranking in each.open if ranking.stage == Stage.OPEN]
        each.ids = msgpack.encode([ranking.id for ranking in each.open])
    return placing


def _alike(one: Submission, other: Submission) -> bool:
    """Whether they are sure to be placed alike, as most neighbours in a call are."""
    if len(one.targets) != 1 or len(other.targets) != 1:
        return False
    a, b = one.targets[0], other.targets[0]
    return (
        a.board is b.board and a.periods == b.periods and a.segments == b.segments
        and one.accepted_ms == other.accepted_ms and one.imported == other.imported
    )  # fmt: skip


def _targets(
    submission: Submission,
    current: dict[int, Rules],
    shared: dict[tuple[object, ...], Placed],
    named: dict[RankingName, Ranking],
) -> list[Placed] | None:
    placed = []
    for target in submission.targets:
        board = current.get(target.board.number)
        if board is None or board.revision != target.board.revision:
            return None
        late = (
            ()
            if submission.imported
            else [p for p in target.periods if p.closes_ms <= submission.accepted_ms]
        )
        kind = (board, *target.periods, *target.segments, *late)
        placed.append(shared.get(kind) or shared.setdefault(kind, _rankings(board, target, late, named)))
    return placed


def _rankings(
    board: Rules, target: Target, late: Sequence[Period], named: dict[RankingName, Ranking]
) -> Placed:
    timely, closed = [], []
    for period in target.periods:
        for segment in target.segments:
            ranking = Ranking(board, period, segment)
            if period in late:
                closed.append(ranking)
            else:
                timely.append(named.setdefault((board.number, period.window, period.name, segment), ranking))
    return Placed(timely, closed, " ".join(target.segments[1:]))
