"""Time inside Laurels is whole milliseconds since 1970, in UTC."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from laurels.domain.errors import Invalid

type Clock = Callable[[], int]

SECOND_MS = 1000
MINUTE_MS = 60 * SECOND_MS
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)


def to_ms(moment: datetime) -> int:
    return (moment - EPOCH) // MILLISECOND


def from_ms(ms: int) -> datetime:
    return EPOCH + MILLISECOND * ms


# Well inside what `datetime` and a sort key hold, so that no time zone or period arithmetic can overflow.
DAWN_MS = to_ms(datetime(1000, 1, 1, tzinfo=UTC))
DUSK_MS = to_ms(datetime(6000, 1, 1, tzinfo=UTC))


def checked_ms(moment: datetime, field: str) -> int:
    ms = to_ms(moment)
    if not DAWN_MS < ms < DUSK_MS:
        raise Invalid(f"`{field}` must lie between the years 1000 and 6000.")
    return ms


def bound(ms: int) -> datetime | None:
    """A start or an end as a reply gives it: none where time is unbounded."""
    return from_ms(ms) if DAWN_MS < ms < DUSK_MS else None


def shown(ms: int) -> str:
    return f"{from_ms(ms):%Y-%m-%dT%H:%M:%SZ}"
