"""A ranking, a stretch of one, and how places become ranks."""

from collections.abc import Sequence
from enum import IntEnum

from msgspec import Struct

from laurels.domain.boards import Rules
from laurels.domain.moments import SECOND_MS
from laurels.domain.periods import Period
from laurels.wire.boards import State

# Changes below this many entries leave a ranking's version alone. No `top_size` or page is larger.
VERSIONED_DEPTH = 1000

# Sort key, player id, name, avatar, metadata as JSON.
type Row = tuple[bytes, str, str | None, str | None, bytes | None]

# Board number, window, period, segment ("" for the overall ranking).
type RankingName = tuple[int, str, str, str]


class Stage(IntEnum):
    """How far a ranking's closing has been recorded.

    Only an open one takes scores. From `FREEZING` on, its entries never change, though erasing deletes them.
    """

    OPEN = 0
    SEALED = 1
    FREEZING = 2
    FINAL = 3
    PRUNED = 4


class Ranking(Struct, gc=False):
    """One ordered list. Its `id` is 0 until it has had a score.

    In a `vacant` period no ranking has had one, and none that came in time can still be queued.
    """

    board: Rules
    period: Period
    segment: str
    id: int = 0
    stage: int = Stage.OPEN
    vacant: bool = False


class Slice(Struct, gc=False):
    """Part of a ranking as it stood at one instant.

    `keys` are consecutive, with `start` entries ahead of them, of which `better` outrank the first.
    `rows` are in the same order, and lack any player who has left a gap.
    `snapshot_ms` is set when a snapshot answered in place of the index.
    """

    total: int
    version: int
    start: int = 0
    better: int = 0
    keys: Sequence[bytes] = ()
    rows: Sequence[Row] = ()
    snapshot_ms: int | None = None
    approximate: bool = False


def ranks_of(part: Slice, board: Rules) -> Sequence[int]:
    """The rank of each of the slice's rows."""
    ranks: Sequence[int] = range(part.start + 1, part.start + 1 + len(part.keys))
    if board.tie_bytes < board.keys.width and part.keys:
        shared = {part.keys[0][: board.tie_bytes]: part.better + 1}
        ranks = [
            shared.setdefault(key[: board.tie_bytes], rank)
            for key, rank in zip(part.keys, ranks, strict=True)
        ]
    if len(part.rows) == len(part.keys):
        return ranks
    by_key = dict(zip(part.keys, ranks, strict=True))
    return [by_key[row[0]] for row in part.rows]


def state_of(ranking: Ranking, now_ms: int) -> State:
    if ranking.stage == Stage.OPEN and now_ms < ranking.period.closes_ms:
        return "live"
    review_seconds = ranking.board.settings.review_seconds
    # A period without a score has nothing to freeze, so time alone makes it final.
    reviewed = review_seconds is not None and now_ms >= ranking.period.closes_ms + review_seconds * SECOND_MS
    return "final" if ranking.stage >= Stage.FINAL or (reviewed and ranking.vacant) else "closed"
