"""Turns a table's cells into rows to import. Whatever could be misread is refused."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache, partial
from hashlib import blake2b
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec

from laurels.cli.importing.destinations import Destinations
from laurels.cli.importing.layout import Layout
from laurels.cli.importing.options import Reading, Totals
from laurels.cli.importing.spellings import Moments, Numbers, quoted
from laurels.cli.importing.tables import Table
from laurels.cli.output import Failure
from laurels.domain.boards import Rules
from laurels.domain.errors import Invalid
from laurels.domain.sheets import unguarded
from laurels.wire.base import Score, decoder
from laurels.wire.files import ImportRow

MARKS = {"point": ".", "comma": ",", None: None}
ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d\d")

decode_object = decoder(dict[str, Any]).decode


class RowReader:
    """`skipped` counts the rows that `read` passed over, by reason."""

    def __init__(
        self, table: Table, layout: Layout, board: Rules, reading: Reading, asked: Totals, now_ms: int
    ) -> None:
        self._table, self._layout = table, layout
        self._width = len(layout.headings.cells)
        self.skipped: Counter[str] = Counter()
        zone = _zone(reading.time_zone or board.settings.time_zone)
        self.moments = Moments(reading.date_order, zone, partial(self._texts, [layout.achieved_at]))
        self._numbers = [
            Numbers(MARKS[reading.decimal], table.delimiter, c.decimals, partial(self._texts, layout.scores))
            for c in board.settings.columns
        ]
        lifetime = table.unit == "member"
        self.destinations = Destinations(board, layout, asked, lifetime, self.moments.read, now_ms)
        # Under one match id, a second total for a player cannot add to the first.
        self.one_each = self.destinations.totals and board.settings.rule == "sum" and layout.match is None
        self._leaderboard = self._pick_leaderboard(reading.leaderboard, board.id)
        # An export's padding is part of its names, unless something has padded its header too.
        self._verbatim = not table.delimiter or (
            layout.headings.is_export and list(table.columns) == layout.headings.cells
        )
        optional = (layout.match, layout.name, layout.avatar, layout.metadata, layout.segment_object)
        self._has_extras = bool(layout.segments) or any(place is not None for place in optional)

    def read(self, cells: list[Any], number: int) -> ImportRow | None:
        layout = self._layout
        if len(cells) != self._width:
            cells = self._fitted(cells)
        if layout.leaderboard is not None and self._text(cells[layout.leaderboard]) != self._leaderboard:
            self.skipped["of other leaderboards"] += 1
            return None
        if (score := self._score(cells)) is None:
            self.skipped["without a score"] += 1
            return None
        row = ImportRow(
            number, self._id(cells[layout.player], "player id"), score, self.destinations.of(cells)
        )
        if not row.player_id:
            raise Invalid("The row has a score and no player.")
        if layout.achieved_at is not None:
            row.achieved_at = self.moments.read(cells[layout.achieved_at])
        if self._has_extras:
            self._add_extras(row, cells)
        if self.one_each:
            row.match_id = _total_match(row.into)
        return row

    def _fitted(self, cells: list[str]) -> list[str]:
        if "".join(cells[self._width :]).strip():
            raise Invalid(
                f"The row has {len(cells)} cells under {self._width} columns. "
                f"Put quotation marks around a cell that holds `{self._table.delimiter}`."
            )
        if len(cells) == 1:
            raise Invalid(f"{quoted(cells[0])} is not a row of cells separated by `{self._table.delimiter}`.")
        return cells + [""] * (self._width - len(cells))

    def _score(self, cells: list[Any]) -> Score | None:
        layout, readers = self._layout, self._numbers
        if layout.subscore is not None and readers[0].read(cells[layout.subscore]):
            raise Invalid(
                "The record has a `subscore`. Give the board a second column, or drop it: --score score."
            )
        first = cells[layout.scores[0]]
        if type(first) is list:
            given = first
        elif len(readers) == 1:
            return readers[0].read(first)
        else:
            given = [cells[place] for place in layout.scores]
        numbers = [reader.read(cell) for reader, cell in zip(readers, given, strict=False)]
        present = [number for number in numbers if number is not None]
        if present and not len(present) == len(given) == len(readers):
            raise Invalid(f"The score needs {len(readers)} numbers, one for each of the board's columns.")
        return present or None

    def _add_extras(self, row: ImportRow, cells: list[Any]) -> None:
        layout = self._layout
        if layout.match is not None:
            row.match_id = self._id(cells[layout.match], "match id") or None
        if layout.name is not None:
            row.name = self._text(cells[layout.name]) or None
        if layout.avatar is not None:
            row.avatar = self._text(cells[layout.avatar]) or None
        if layout.metadata is not None:
            row.metadata = _object(cells[layout.metadata], "metadata")
        if layout.segment_object is not None:
            row.segments = _object(cells[layout.segment_object], "segments")
        for name, place in layout.segments.items():
            if value := self._text(cells[place]):
                row.segments = (row.segments or {}) | {name: value}

    def _id(self, cell: Any, what: str) -> str:
        text = self._text(cell)
        if "E+" in text and not self._verbatim and ROUNDED_ID.fullmatch(text):
            raise Invalid(f"The {what} {quoted(text)} has lost digits in a spreadsheet. Save ids as text.")
        return text

    def _text(self, cell: Any) -> str:
        if type(cell) is str:
            text = cell if self._verbatim else cell.strip()
            return unguarded(text) if self._table.delimiter else text
        if cell is None or type(cell) is int:
            return "" if cell is None else str(cell)
        raise Invalid(f"{quoted(cell)} stands where text should.")

    def _texts(self, places: list[Any]) -> Iterator[str]:
        for _, cells in self._table.rows():
            yield from (cells[n].strip() for n in places if n < len(cells) and type(cells[n]) is str)

    def _pick_leaderboard(self, asked: str | None, board_id: str) -> str | None:
        if self._layout.leaderboard is None:
            if asked:
                raise Failure(
                    "--leaderboard is for a dump of Nakama's `leaderboard_record`, with its header."
                )
            return None
        seen: set[str] = set()
        for leaderboard in self._texts([self._layout.leaderboard]):
            if leaderboard == (asked or board_id):
                return leaderboard
            if len(seen) < 20:
                seen.add(leaderboard)
        if asked or len(seen) > 1:
            raise Failure(
                f"Choose one of the dump's leaderboards with --leaderboard: {', '.join(sorted(seen))}."
            )
        return next(iter(seen), None)


@lru_cache(maxsize=4096)
def _total_match(into: str) -> str:
    return f"import:{into if len(into) <= 120 else blake2b(into.encode(), digest_size=16).hexdigest()}"


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise Failure("--time-zone must be an IANA name, such as Europe/Paris.") from None


def _object(cell: Any, what: str) -> dict[str, Any] | None:
    if cell is None or type(cell) is dict:
        return cell or None
    try:
        return decode_object(text) or None if (text := str(cell).strip()) else None
    except msgspec.DecodeError, RecursionError, ArithmeticError:
        raise Invalid(f"`{what}` must be a JSON object, not {quoted(cell)}.") from None
