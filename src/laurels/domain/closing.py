"""When a period moves on to its next stage, and what its final is known as."""

from hashlib import blake2b

from msgspec import Struct

from laurels.domain.boards import Rules
from laurels.domain.errors import UnknownPeriod
from laurels.domain.ids import to_text
from laurels.domain.moments import DUSK_MS, SECOND_MS
from laurels.domain.periods import Period
from laurels.domain.rankings import RankingName, Stage

# A stage, and when to look at the period again: None for never.
type Step = tuple[int, int | None]


class Progress(Struct, frozen=True, gc=False):
    """How far one period has closed. `id` is its overall ranking's."""

    id: int
    board: int
    window: str
    period: str
    stage: int
    due_ms: int | None
    imported: bool
    finalized_by: str | None

    @property
    def name(self) -> RankingName:
        return self.board, self.window, self.period, ""


def period_of(progress: Progress, board: Rules) -> Period | None:
    """None for a rolling period that a shortened season no longer reaches."""
    try:
        return board.calendar.named(progress.window, progress.period)
    except UnknownPeriod:
        return None


def next_step(progress: Progress, board: Rules, period: Period, now_ms: int, voiding_ms: int) -> Step:
    """Where the clock puts a period that is due and not yet freezing.

    `voiding_ms` is when the board's oldest unfinished void was asked for. A review waits for its own voids.
    """
    if progress.stage == Stage.OPEN and now_ms < period.closes_ms:
        return Stage.OPEN, period.closes_ms if period.ends_ms < DUSK_MS else None
    review_seconds = 0 if progress.imported else board.settings.review_seconds
    if review_seconds is None:
        return Stage.SEALED, None
    reviewed_ms = period.closes_ms + review_seconds * SECOND_MS
    if min(now_ms, voiding_ms) < reviewed_ms:
        return Stage.SEALED, reviewed_ms
    return Stage.FREEZING, progress.due_ms


def final_id(board: Rules, period: Period) -> str:
    """The board's number is in it, or a consumer would take a recreated board's final for one it had paid."""
    name = f"{board.game_id}/{board.id}/{board.number}/{period.window}/{period.name}"
    return "final_" + to_text(blake2b(name.encode(), digest_size=15).digest())
