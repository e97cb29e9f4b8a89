"""Reads final rankings from their chunks. The order never changes; only who is shown in it does."""

import math
from collections.abc import Sequence
from functools import partial

from laurels.domain.errors import UnknownPeriod
from laurels.domain.frozen import CHUNK_KEYS, Frozen, Run
from laurels.domain.keys import player_of
from laurels.domain.rankings import Ranking, Slice
from laurels.service.fresh import Fresh
from laurels.service.ranks import KeyedRanks
from laurels.store import frozen, profile_changes
from laurels.store.database import Database

# A chunk is 19 kB with one column, and 51 kB with five.
MAX_CACHED_CHUNKS = 2048
MAX_CACHED_FINALS = 4096
MAX_CACHED_GAMES = 100_000
# Finals do not change, but a database that is restored can freeze the same ranking again.
TRUST_FINAL_SECONDS = 60

# Ranking id, when it was frozen, chunk number.
type Chunks = Fresh[tuple[int, int, int], bytes]


class Final:
    def __init__(self, ranking: Ranking, whole: Frozen, version: int, chunks: Chunks) -> None:
        self.total, self.version = whole.total, version
        self._ranking, self._whole, self._chunks = ranking.id, whole, chunks
        self._width = ranking.board.keys.width

    async def count_before(self, key: bytes) -> int:
        number = Run(self._whole.samples, self._width).count_before(key) - 1
        return number * CHUNK_KEYS + (await self._chunk(number)).count_before(key) if number >= 0 else 0

    async def between(self, start: int, stop: int) -> Sequence[bytes]:
        keys: list[bytes] = []
        while (place := start + len(keys)) < min(stop, self.total):
            number, offset = divmod(place, CHUNK_KEYS)
            keys += (await self._chunk(number)).between(offset, offset + stop - place)
        return keys

    async def _chunk(self, number: int) -> Run:
        if packed := await self._chunks.get((self._ranking, self._whole.at_ms, number)):
            return Run(packed, self._width)
        raise _gone()


class Finals(KeyedRanks):
    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self._wholes = Fresh(partial(frozen.find, db, final=True), MAX_CACHED_FINALS, TRUST_FINAL_SECONDS)
        self._chunks: Chunks = Fresh(self._load_chunk, MAX_CACHED_CHUNKS, math.inf)
        self._profile_changes = Fresh(partial(profile_changes.count, db), MAX_CACHED_GAMES)

    async def order(self, ranking: Ranking) -> Final:
        whole = await self._wholes.get(ranking.id)
        if whole is None:
            raise _gone()
        version = whole.version + await self._profile_changes.get(ranking.board.game_id)
        return Final(ranking, whole, version, self._chunks)

    async def with_gaps(self, ranking: Ranking, part: Slice) -> Slice:
        """Moderation leaves these entries alone, so it is the players who say whether they are hidden."""
        numbers = [player_of(row[0]) for row in part.rows]
        if numbers and (gaps := await frozen.gaps(self._db.filed, ranking.board.number, numbers)):
            part.rows = [row for row, number in zip(part.rows, numbers, strict=True) if number not in gaps]
        return part

    async def _load_chunk(self, name: tuple[int, int, int]) -> bytes:
        ranking, _, number = name
        return await frozen.keys(self._db, ranking, number, number + 1, final=True)


def _gone() -> UnknownPeriod:
    return UnknownPeriod("The period has just been pruned, or its board deleted.")
