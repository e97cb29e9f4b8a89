"""What a player's stored submissions add up to, worked out from nothing."""

from collections.abc import Iterator
from operator import add
from typing import Protocol

from msgspec import msgpack, structs

from laurels.domain.boards import Rules
from laurels.domain.errors import ScoreOutOfRange
from laurels.domain.fold import Tally, fold
from laurels.domain.submissions import BALANCED, VOIDED

ranking_ids = msgpack.Decoder(tuple[int, ...]).decode


class Counted(Protocol):
    """A stored submission. `rankings` is a MessagePack list of ids."""

    id: int
    key: bytes
    marks: int
    rankings: bytes
    match: str
    metadata: bytes | None


class Folding:
    """One player's rows on one board, added in any order.

    Rows that count in the same rankings fold together first, so a row costs one fold however many it is in.
    A sum that would overflow midway goes on in a new part, and only the whole must fit.
    """

    def __init__(self, board: Rules) -> None:
        self.board = board
        self._parts: dict[bytes, list[Tally]] = {}

    def add(self, row: Counted) -> None:
        parts = self._parts.setdefault(row.rankings, [])
        if not row.marks & VOIDED:
            nonzero = bool(row.marks & BALANCED) or any(self.board.keys.values_of(row.key))
            self._fold_into(parts, Tally(row.key, row.match, row.id, row.metadata, nonzero))

    def parts(self) -> Iterator[tuple[bytes, Tally]]:
        """The fewest tallies that can stand in for the rows, each with its `rankings`."""
        return ((rankings, part) for rankings, parts in self._parts.items() for part in parts)

    def rankings(self) -> set[int]:
        """Every ranking that a row names, voided or not."""
        return {*ranking_ids(rankings) for rankings in self._parts}

    def surviving(self) -> set[int]:
        """The rankings in which some row still counts."""
        return {*ranking_ids(rankings) for rankings, _ in self.parts()}

    def tallies(self, among: set[int] | None = None) -> dict[int, Tally | None]:
        """By ranking: the entry, or None where every row is voided. Raises `ScoreOutOfRange`."""
        merged: dict[int, list[Tally]] = {ranking: [] for ranking in self.rankings()}
        for rankings, part in self.parts():
            for ranking in ranking_ids(rankings):
                self._fold_into(merged[ranking], part)
        return {
            ranking: self._whole(parts)
            for ranking, parts in merged.items()
            if among is None or ranking in among
        }

    def _fold_into(self, parts: list[Tally], new: Tally) -> None:
        try:
            parts[-1:] = [fold(self.board.settings.rule, self.board.keys, parts[-1] if parts else None, new)]
        except ScoreOutOfRange:
            parts.append(new)

    def _whole(self, parts: list[Tally]) -> Tally | None:
        if len(parts) < 2:
            return parts[0] if parts else None
        keys = self.board.keys
        zeros = total = (0,) * len(self.board.settings.columns)
        source: list[Tally] = []
        for part in parts:
            total = tuple(map(add, total, keys.values_of(part.key), strict=True))
            self._fold_into(source, self._scored(part, zeros))
        return self._scored(source[0], total)

    def _scored(self, tally: Tally, values: tuple[int, ...]) -> Tally:
        keys = self.board.keys
        return structs.replace(tally, key=keys.score_prefix(values) + tally.key[keys.score_bytes :])
