"""The sort key: bytes that compare in rank order, and the only definition of that order.

    each column (8 bytes, flipped so that better is smaller) | milliseconds (6) | player number (5)

SQL stores it, every index orders by it, and cursors carry it.
"""

import struct
from collections.abc import Sequence
from operator import add, sub, xor

from laurels.domain.errors import ScoreOutOfRange
from laurels.domain.scores import HIGHEST, LOWEST, Values
from laurels.wire.boards import Column

PLAYER_BYTES = 5
TAIL_BYTES = 6 + PLAYER_BYTES
TIME = slice(-TAIL_BYTES, -PLAYER_BYTES)
TIME_OFFSET_MS = 2**47  # so that dates before 1970 fit
AFTER_EVERY_KEY = b"\xff" * 64
PAST_64_BITS = "`score` would take the player's total past 64 bits."


def player_of(key: bytes) -> int:
    return int.from_bytes(key[-PLAYER_BYTES:])


def time_of(key: bytes) -> int:
    return int.from_bytes(key[TIME]) - TIME_OFFSET_MS


class KeyFormat:
    def __init__(self, columns: Sequence[Column]) -> None:
        self.score_bytes = 8 * len(columns)
        self.width = self.score_bytes + TAIL_BYTES
        self._columns = struct.Struct(f">{len(columns)}q")
        # Flipping the sign bit makes signed numbers ascend as bytes; flipping the rest makes them descend.
        self._flips = [HIGHEST if column.order == "desc" else LOWEST for column in columns]
        self._unsigned = struct.Struct(f">{len(columns)}Q")
        self._zeros = self._unsigned.unpack(self.score_prefix((0,) * len(columns)))

    def score_prefix(self, values: Values) -> bytes:
        try:
            if len(values) == 1:
                return self._columns.pack(values[0] ^ self._flips[0])
            return self._columns.pack(*map(xor, values, self._flips))
        except struct.error:
            raise ScoreOutOfRange(PAST_64_BITS) from None

    def summed(self, one: bytes, other: bytes) -> bytes:
        """The prefix of two keys' total. Unsigned, a column lies as far from zero's as its value does."""
        read = self._unsigned.unpack_from
        try:
            return self._unsigned.pack(*map(sub, map(add, read(one), read(other)), self._zeros))
        except struct.error:
            raise ScoreOutOfRange(PAST_64_BITS) from None

    def pack(self, values: Values, ms: int, player: int) -> bytes:
        tail = (ms + TIME_OFFSET_MS) << 8 * PLAYER_BYTES | player
        return self.score_prefix(values) + tail.to_bytes(TAIL_BYTES)

    def values_of(self, key: bytes) -> Values:
        return tuple(map(xor, self._columns.unpack_from(key), self._flips))

    def first_value(self, key: bytes) -> int:
        value: int = self._columns.unpack_from(key)[0] ^ self._flips[0]
        return value
