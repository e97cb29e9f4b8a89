"""Numbers and dates as people write them.

A spelling with two meanings takes the one that the rest of its column shows, and is otherwise refused.
"""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from dateutil import parser

from laurels.cli.importing.options import DateOrder
from laurels.domain.errors import Invalid
from laurels.domain.moments import EPOCH
from laurels.wire.base import Number

# Streams a column's text again from the top.
type Column = Callable[[], Iterator[str]]

MAX_SPELLING_CHARS = 100
SPACES = " \u00a0\u202f\u2009'\u2019"
DECIMAL_MARKS = {
    mark: re.compile(
        rf"[-+]?(?:[1-9]\d{{0,2}}(?:([{other}{SPACES}])\d{{3}})(?:\1\d{{3}})*|\d+|(?=[{mark}]))(?:[{mark}]\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
SCIENTIFIC = re.compile(r"[-+]?\d(?:[.,](\d+))?[eE]([-+]?\d{1,3})", re.ASCII)
SHORT_DATE = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)\.?", re.ASCII)
UNIX_TIME = re.compile(r"(\d{9,10}(?:\.\d+)?)|\d{12,13}", re.ASCII)
NO_DATE = datetime(2000, 1, 1), datetime(2004, 3, 3)  # noqa: DTZ001


def quoted(cell: object) -> str:
    text = str(cell)
    return f"`{text[:40]}{'…' * (len(text) > 40)}`"


def _readings(text: str) -> dict[str, Decimal]:
    """By decimal mark."""
    return {
        mark: Decimal(re.sub(rf"[^-\d{mark}]", "", text).replace(",", "."))
        for mark, pattern in DECIMAL_MARKS.items()
        if pattern.fullmatch(text)
    }


class Numbers:
    def __init__(self, mark: str | None, delimiter: str, decimals: int, column: Column) -> None:
        self._given, self._delimiter, self._decimals, self._column = mark, delimiter, decimals, column

    def read(self, cell: Any) -> Number | None:
        """None for a blank."""
        if type(cell) is not str:
            if cell is None or type(cell) in (int, Decimal):
                return cell  # type: ignore[no-any-return]
            raise Invalid(f"The score {quoted(cell)} is not a number.")
        if cell.isdecimal() and len(cell) < 19:
            return int(cell)
        if not (text := cell.strip().replace("\u2212", "-")):
            return None
        if scientific := SCIENTIFIC.fullmatch(text):
            if int(scientific[2]) > len(scientific[1] or ""):
                raise Invalid(
                    f"The score {quoted(text)} may have lost digits in a spreadsheet. Write it out."
                )
            return Decimal(text.replace(",", "."))
        readings = _readings(text) if len(text) < MAX_SPELLING_CHARS else {}
        if len(set(readings.values())) > 1 or self._given:
            return self._chosen(text, readings)
        if not readings:
            raise Invalid(f"The score {quoted(text)} is not a number.")
        return readings.popitem()[1]

    def _chosen(self, text: str, readings: dict[str, Decimal]) -> Decimal:
        written = "," if "," in text else "."
        mark = self._given or self._shown or self._customary(written)
        if mark is None:
            raise Invalid(
                f"The score {quoted(text)} could be {readings[written]} or {text.replace(written, '')}. "
                "Name the decimal mark: --decimal point, or --decimal comma."
            )
        if mark not in readings:
            raise Invalid(f"The score {quoted(text)} is not a number with the decimal mark `{mark}`.")
        return readings[mark]

    @cached_property
    def _shown(self) -> str | None:
        marks = {next(iter(found)) for text in self._column() if len(found := _readings(text[:100])) == 1}
        return marks.pop() if len(marks) == 1 else None

    def _customary(self, written: str) -> str | None:
        """Commas between cells go with decimal points. A column of three decimals expects a fraction."""
        commas = self._delimiter in ("", ",")
        if self._decimals >= 3:
            return None if commas and written == "," else written
        return "." if commas else None


class Moments:
    """`used_zone` says that some time came without an offset."""

    def __init__(self, order: DateOrder | None, zone: ZoneInfo, column: Column) -> None:
        self._given, self.zone, self._column = order, zone, column
        self.used_zone = False
        self._spelt = lru_cache(maxsize=4096)(self._parsed)

    def read(self, cell: Any) -> datetime | None:
        if cell is None or not (text := str(cell).strip()):
            return None
        try:
            if unix := UNIX_TIME.fullmatch(text):
                return EPOCH + timedelta(milliseconds=int(Decimal(text) * (1000 if unix[1] else 1)))
            try:
                moment = datetime.fromisoformat(text)
            except ValueError:
                moment = self._spelt(text)
            return (moment if moment.tzinfo else self._local(moment, text)).astimezone(UTC)
        except ValueError, ArithmeticError:
            raise Invalid(
                f"The time {quoted(text)} is not a date. Write it like 2026-10-12 19:03:11."
            ) from None

    def _local(self, moment: datetime, text: str) -> datetime:
        self.used_zone = True
        moment = moment.replace(tzinfo=self.zone)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise Invalid(f"The time {quoted(text)} falls in a clock change of {self.zone}. Add its offset.")
        return moment

    def _parsed(self, text: str) -> datetime:
        if len(text) > MAX_SPELLING_CHARS or re.fullmatch(r"[\d]+([.,]\d+)?", text):
            raise ValueError
        plain = SHORT_DATE.sub(self._year_first, text, count=1)
        # dateutil reads GMT+1 as an hour behind, and fills in whatever part of a date is missing.
        plain = re.sub(r"(GMT|UTC)(?=[+-])| \(.*\)$", "", plain)
        one, other = (parser.parse(plain, default=default, tzinfos=_offset) for default in NO_DATE)
        if one != other:
            raise ValueError
        return one

    def _year_first(self, date: re.Match[str]) -> str:
        order = self._given or _only_order(date) or self._shown
        if order is None and date[2] == ".":
            order = "dmy"
        # 11-08-13 may start with its year, whatever the other dates show.
        may_be_ymd = len(date[4]) == 2 and date[2] == "-" and not self._given
        if may_be_ymd or (order is None and int(date[1]) != int(date[3])):
            raise Invalid(
                f"The date {quoted(date[0])} can be read in two ways. "
                "Name the order of its parts: --date-order dmy, mdy or ymd."
            )
        parts = dict(zip(order or "dmy", map(int, date.group(1, 3, 4)), strict=True))
        return f"{parser.parserinfo().convertyear(parts['y']):04}-{parts['m']:02}-{parts['d']:02} "

    @cached_property
    def _shown(self) -> DateOrder | None:
        dates = filter(None, map(SHORT_DATE.search, self._column()))
        orders = set(filter(None, map(_only_order, dates)))
        return orders.pop() if len(orders) == 1 else None


def _only_order(date: re.Match[str]) -> DateOrder | None:
    return "dmy" if int(date[1]) > 12 else "mdy" if int(date[3]) > 12 else None


def _offset(name: str | None, seconds: int | None) -> int | None:
    if name and seconds is None:
        raise Invalid(f"The zone `{name}` means different things in different places. Write it like +01:00.")
    return seconds
