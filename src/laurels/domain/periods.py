"""A board's periods: its windows' spans, cut to its season and given their deadlines."""

from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from msgspec import Struct

from laurels.domain.errors import Invalid, UnknownPeriod
from laurels.domain.moments import DAWN_MS, DUSK_MS, SECOND_MS, checked_ms
from laurels.domain.windows import Span, cutter_for, name_of
from laurels.wire.boards import Board

ROLLING_DAYS = 7


class Period(Struct, frozen=True, cache_hash=True, gc=False):
    """Holds scores achieved in [`starts_ms`, `ends_ms`) and accepted before `closes_ms`."""

    window: str
    name: str
    starts_ms: int
    ends_ms: int
    closes_ms: int


class Calendar:
    def __init__(self, board: Board) -> None:
        try:
            zone = ZoneInfo(board.time_zone)
        except ZoneInfoNotFoundError, ValueError, OSError:
            raise Invalid("`time_zone` must be an IANA name, such as `Europe/Paris`.") from None
        self._cutters = {name_of(window): cutter_for(window, zone) for window in board.windows}
        if len(self._cutters) < len(board.windows):
            raise Invalid("`windows` must have distinct names.")
        self.windows = tuple(self._cutters)
        self.starts_ms = checked_ms(board.starts_at, "starts_at") if board.starts_at else DAWN_MS
        self.ends_ms = checked_ms(board.ends_at, "ends_at") if board.ends_at else DUSK_MS
        if self.starts_ms >= self.ends_ms:
            raise Invalid("`ends_at` must be later than `starts_at`.")
        self._grace_ms = board.grace_seconds * SECOND_MS
        self._rolling = "rolling_7d" if "rolling_7d" in board.windows else None
        self._recent: dict[str, tuple[Span, tuple[Period, ...]]] = {}
        # The latest answer of `containing`, and the time for which it holds.
        self._steady: tuple[Period, ...] = ()
        self._steady_from_ms = self._steady_until_ms = 0

    def containing(self, ms: int) -> tuple[Period, ...]:
        """Every period that a score from this instant belongs to; none outside the season."""
        if not self._steady_from_ms <= ms < self._steady_until_ms:
            if not self.starts_ms <= ms < self.ends_ms:
                return ()
            self._steady = tuple([*self._at(window, ms) for window in self.windows])
            spans = [self._recent[window][0] for window in self.windows]
            self._steady_from_ms = max(self.starts_ms, *(span.starts_ms for span in spans))
            self._steady_until_ms = min(self.ends_ms, *(span.ends_ms for span in spans))
        return self._steady

    def current(self, window: str, now_ms: int) -> Period:
        """Before a season this is its first period, and afterwards its last."""
        return self._at(window, min(max(now_ms, self.starts_ms), self.ends_ms - 1))[0]

    def find(self, window: str | None, name: str, now_ms: int) -> Period:
        """The period that a reader asks for: by name, or as `current` or `previous`."""
        window = window or self.windows[0]
        if window not in self._cutters:
            raise Invalid(f"`window` must be one of this board's: {', '.join(self.windows)}.")
        current = self.current(window, now_ms)
        if name in ("current", current.name):
            return current
        cutter = self._cutters[window]
        if name == "previous":
            ms = cutter.span_at(current.ends_ms - 1).starts_ms - 1
            if ms < self.starts_ms:
                raise UnknownPeriod(f"Window `{window}` has no period before `{current.name}`.")
            return self._period(window, cutter.span_at(ms))
        period = self.named(window, name)
        if period.starts_ms > now_ms:
            raise UnknownPeriod(f"Period `{name}` has not begun. The current one is `{current.name}`.")
        return period

    def named(self, window: str, name: str) -> Period:
        cutter = self._cutters[window]
        try:
            span = cutter.span_at(cutter.start_of(name))
        except ValueError, OverflowError, StopIteration:
            span = None
        if span is None or span.name != name:
            example = cutter.span_at(0).name
            raise UnknownPeriod(f"`period` must be `current`, `previous` or a name like `{example}`.")
        if span.ends_ms <= self.starts_ms or span.starts_ms >= self.ends_ms:
            raise UnknownPeriod(f"Period `{name}` lies outside this board's season.")
        return self._period(window, span)

    def _at(self, window: str, ms: int) -> tuple[Period, ...]:
        """The window's periods that contain the instant, the soonest to end first."""
        recent = self._recent.get(window)
        if recent is None or not recent[0].starts_ms <= ms < recent[0].ends_ms:
            cutter = self._cutters[window]
            spans = [cutter.span_at(ms)]
            while window == self._rolling and len(spans) < ROLLING_DAYS and spans[-1].ends_ms < self.ends_ms:
                spans.append(cutter.span_at(spans[-1].ends_ms))
            recent = self._recent[window] = spans[0], tuple(self._period(window, span) for span in spans)
        return recent[1]

    def _period(self, window: str, span: Span) -> Period:
        starts_ms, ends_ms = span.starts_ms, min(span.ends_ms, self.ends_ms)
        if window == self._rolling:
            for _ in range(ROLLING_DAYS - 1):
                starts_ms = self._cutters[window].span_at(starts_ms - 1).starts_ms
        return Period(window, span.name, max(starts_ms, self.starts_ms), ends_ms, ends_ms + self._grace_ms)
