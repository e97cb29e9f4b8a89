"""Checked rows on disk, ready to send. What is sent is what was checked, even if the source changes.

Rows whose order of arrival does not matter are sent grouped by their player's digest. Each transaction then
touches a few pages of the players' index, where in the file's order it would touch one for every row.
"""

import os
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import IO

from laurels.domain.imports import Last
from laurels.domain.submissions import Submission

ROWS_PER_CALL = 5000
MAX_CALL_BYTES = 3 * 2**20
FRAME_BYTES = 2**14
IN_ORDER = 256


class _Lane:
    """A frame is a run of line numbers, then their rows. `frames` has the offset and both sizes of each."""

    def __init__(self) -> None:
        self.lines, self.rows, self.frames = array("q"), bytearray(), array("q")


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._lanes: dict[int, _Lane] = defaultdict(_Lane)
        self._last = Last((), 0, 0, None)
        self._held: tuple[int, int, bytes] | None = None

    def add(self, lane: int, line: int, row: bytes) -> None:
        """`lane` is the first byte of the player's digest, or `IN_ORDER`."""
        filling = self._lanes[lane]
        filling.lines.append(line)
        filling.rows += row
        filling.rows += b","
        if len(filling.rows) > FRAME_BYTES or len(filling.lines) == ROWS_PER_CALL:
            self._flush(filling)

    def add_dated_total(self, total: Submission, line: int, row: bytes) -> None:
        """Keeps in order the totals that tie, and those that breaking a tie could run into."""
        last, values = self._last, total.targets[0].values
        ties = last.reaches(values, total.ranked_ms)
        self._last = Last(values, total.ranked_ms, last.ranked_ms + 1 if ties else total.ranked_ms, None)
        if self._held:
            self.add(IN_ORDER if ties else self._held[0], *self._held[1:])
        self._held = IN_ORDER if ties else total.player[0], line, row

    def calls(self, *, in_order: bool) -> Iterator[tuple[list[int], bytes]]:
        """Each call's line numbers, and its rows as JSON: those that must arrive in order, or the others."""
        if self._held:
            self.add(*self._held)
            self._held = None
        lines: list[int] = []
        rows = b""
        for more_lines, more_rows in self._frames([IN_ORDER] if in_order else range(IN_ORDER)):
            if lines and (len(lines) + len(more_lines) > ROWS_PER_CALL or len(rows) > MAX_CALL_BYTES):
                yield lines, b"[%b]" % rows[:-1]
                lines, rows = [], b""
            lines += more_lines
            rows += more_rows
        if lines:
            yield lines, b"[%b]" % rows[:-1]

    def _flush(self, lane: _Lane) -> None:
        lane.frames.extend((self._file.tell(), self._file.write(lane.lines), self._file.write(lane.rows)))
        del lane.lines[:], lane.rows[:]

    def _frames(self, lanes: Iterable[int]) -> Iterator[tuple[array[int], bytes]]:
        for lane in filter(None, map(self._lanes.get, lanes)):
            self._flush(lane)
            self._file.flush()
            for at in range(0, len(lane.frames), 3):
                offset, lines_size, rows_size = lane.frames[at : at + 3]
                frame = os.pread(self._file.fileno(), lines_size + rows_size, offset)
                yield array("q", frame[:lines_size]), frame[lines_size:]
