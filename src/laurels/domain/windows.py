"""Ways of cutting time. Each tiles it: every instant lies in exactly one span."""

from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple, Protocol
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from laurels.domain.errors import Invalid
from laurels.domain.moments import DAWN_MS, DUSK_MS, from_ms, shown, to_ms
from laurels.wire.boards import CronWindow, Window


class Span(NamedTuple):
    name: str
    starts_ms: int
    ends_ms: int


class Cutter(Protocol):
    def span_at(self, ms: int) -> Span: ...

    def start_of(self, name: str) -> int:
        """Raises `ValueError` unless `name` is spelt like a span's."""


class AllTime:
    def span_at(self, ms: int) -> Span:
        return Span("all", DAWN_MS, DUSK_MS)

    def start_of(self, name: str) -> int:
        return 0


class Unit(NamedTuple):
    """A run of whole local days."""

    first_day: Callable[[date], date]
    longest_days: int
    spelling: str
    first_day_suffix: str


DAY = Unit(lambda day: day, 1, "%Y-%m-%d", "")
UNITS = {
    "daily": DAY,
    "rolling_7d": DAY,
    "weekly": Unit(lambda day: day - timedelta(day.weekday()), 7, "%G-W%V", "-1"),
    "monthly": Unit(lambda day: day.replace(day=1), 31, "%Y-%m", "-01"),
}


class Days:
    def __init__(self, unit: Unit, zone: ZoneInfo) -> None:
        self._unit, self._zone = unit, zone

    def span_at(self, ms: int) -> Span:
        day = from_ms(ms).astimezone(self._zone).date()
        # Where clocks go back across midnight, yesterday's date shows again after today has begun.
        if ms >= self._midnight(day + timedelta(1)):
            day += timedelta(1)
        first = self._unit.first_day(day)
        following = self._unit.first_day(first + timedelta(self._unit.longest_days))
        return Span(first.strftime(self._unit.spelling), self._midnight(first), self._midnight(following))

    def start_of(self, name: str) -> int:
        return self._midnight(date.fromisoformat(name + self._unit.first_day_suffix))

    def _midnight(self, day: date) -> int:
        return to_ms(datetime.combine(day, time(), self._zone))


class Cron:
    def __init__(self, window: CronWindow, zone: ZoneInfo) -> None:
        self._cron, self._zone = window.cron, zone
        try:
            if len(window.cron.split()) != 5:
                raise CronSimError("Wrong number of fields")
            self.span_at(0)
        except (CronSimError, StopIteration) as error:
            raise Invalid(
                f"`cron` of window `{window.name}` must be a five-field schedule that fires, "
                f"such as `0 */4 * * *`. {error}"
            ) from None

    def span_at(self, ms: int) -> Span:
        # cronsim gets wall-clock times only: given a zone, it can loop for ever around a clock change.
        wall = from_ms(ms).astimezone(self._zone).replace(tzinfo=None, microsecond=0)
        # Ask from one second later: cronsim skips the instant it starts on.
        starts = self._instant(next(CronSim(self._cron, wall + timedelta(seconds=1), reverse=True)))
        later = CronSim(self._cron, wall)
        while (ends := self._instant(next(later))) <= ms:
            starts = ends
        return Span(shown(starts), starts, ends)

    def _instant(self, wall: datetime) -> int:
        """A time that the clocks repeat fires once. One that they skip fires as they jump."""
        local = wall.replace(tzinfo=self._zone)
        while local.astimezone(UTC).astimezone(self._zone) != local:
            local += timedelta(minutes=1)
        return to_ms(local)

    def start_of(self, name: str) -> int:
        return to_ms(datetime.strptime(name, "%Y-%m-%dT%H:%M:%SZ").replace(tzinfo=UTC))


def name_of(window: Window) -> str:
    return window if isinstance(window, str) else window.name


def cutter_for(window: Window, zone: ZoneInfo) -> Cutter:
    if isinstance(window, CronWindow):
        return Cron(window, zone)
    return AllTime() if window == "all_time" else Days(UNITS[window], zone)
