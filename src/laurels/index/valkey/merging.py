"""One order from several shards' keys.

A player lives in one shard, and each shard answers from one instant. So whatever is worked out from one
window of each shard agrees with itself: no player is missing or doubled, and places have no gap.
"""

import asyncio
from bisect import bisect_left, bisect_right
from collections.abc import Awaitable, Iterable, Sequence
from itertools import count, repeat
from typing import Any

from msgspec import Struct

from laurels.domain.errors import IndexBehind
from laurels.domain.keys import AFTER_EVERY_KEY
from laurels.domain.rankings import Ranking
from laurels.index.valkey.roster import Held
from laurels.index.valkey.shard import Shard

# Near enough to a wanted place to read from there.
NEAR_PLACES = 16
GUESSED_ROUNDS = 5
MAX_ATTEMPTS = 7


class Window(Struct, gc=False):
    """Consecutive keys of one shard, from its place `start`. The one asked about is at `anchor` among them.

    `better` entries of the shard outrank the first.
    """

    total: int
    version: int
    anchor: int
    start: int
    better: int
    keys: list[bytes]
    profiles: list[bytes | None] | None = None
    metadata: list[bytes | None] | None = None

    def outranking(self, tie: bytes) -> int:
        ahead = bisect_left(self.keys, tie)
        return self.start + ahead if ahead else self.better


def held(keys: Sequence[bytes], profiles: Any, metadata: Any) -> Iterable[Held]:
    return zip(keys, profiles or repeat(None), metadata or repeat(None), strict=False)


async def each[T](answers: Sequence[Awaitable[T]]) -> list[T]:
    return [await answers[0]] if len(answers) == 1 else await asyncio.gather(*answers)


class Merged:
    """The windows of all shards. Between the places `start` and `stop`, no key is missing from them."""

    def __init__(self, windows: Sequence[Window]) -> None:
        self._windows = windows
        self.total = self.version = self._base = self.anchor = 0
        low, high = b"", AFTER_EVERY_KEY
        for window in windows:
            self.total += window.total
            self.version += window.version
            self._base += window.start
            self.anchor += window.start + window.anchor
            if window.start and window.keys:
                low = max(low, window.keys[0])
            if window.start + len(window.keys) < window.total:
                high = min(high, window.keys[-1])
        self._keys = sorted([*window.keys for window in windows])
        self.start = self._base + bisect_left(self._keys, low)
        self.stop = self._base + bisect_right(self._keys, high)

    def covers(self, start: int, stop: int) -> bool:
        return start >= self.total or (self.start <= start and min(stop, self.total) <= self.stop)

    def keys(self, start: int, stop: int) -> list[bytes]:
        return self._keys[start - self._base : stop - self._base]

    def held(self, start: int, stop: int) -> list[Held]:
        merged = sorted([*held(w.keys, w.profiles, w.metadata) for w in self._windows])
        return merged[start - self._base : stop - self._base]

    def outranking(self, tie: bytes) -> int:
        """For the leading bytes of a key that is covered."""
        return sum(window.outranking(tie) for window in self._windows)


class Order:
    """One ranking across its shards. With `bare`, windows come without profiles and metadata."""

    def __init__(self, shards: Sequence[Shard], ranking: Ranking, bare: bool = False) -> None:
        self._shards, self._ranking = shards, ranking
        self._tie_bytes = 0 if bare else ranking.board.tie_bytes

    def window(self, shard: Shard, kind: bytes, anchor: Any, back: int, forward: int) -> Awaitable[Any]:
        # Bare keys cost a tenth of what shown ones do.
        entries = back + forward if self._tie_bytes else (back + forward) // 10 + 1
        return shard.ask(kind, self._ranking, entries, anchor, back, forward, self._tie_bytes)

    async def counts(self, keys: Sequence[bytes]) -> list[list[int]]:
        """For each shard, how many of its entries sort before each key."""
        return await each([shard.ask(b"counts", self._ranking, len(keys), *keys) for shard in self._shards])

    async def summaries(self) -> list[tuple[int, int]]:
        """Each shard's total and version."""
        return await each([shard.ask(b"summary", self._ranking, 1) for shard in self._shards])

    async def around(self, key: bytes, back: int, forward: int, own: dict[Shard, Window]) -> Merged:
        """Covers `back` places before the key and `forward` from it. `own` are windows already at hand."""
        for attempt in count():
            merged = await self._shares(key, back, forward, attempt, own)
            if merged.covers(max(merged.anchor - back, 0), merged.anchor + forward):
                break
        return merged

    async def between(self, start: int, stop: int) -> Merged:
        if len(self._shards) == 1:
            return Merged([Window(*await self.window(self._shards[0], b"at_place", start, 0, stop - start))])
        for attempt in range(MAX_ATTEMPTS):
            # Entries move between finding the key and reading around it.
            slack = NEAR_PLACES << attempt
            merged = await self._shares(await self._key_near(start), slack, stop - start + slack, attempt, {})
            if merged.covers(start, stop):
                return merged
        raise IndexBehind("The ranking is changing too fast to find this page. Use `cursor`, or try again.")

    async def _shares(
        self, key: bytes, back: int, forward: int, attempt: int, own: dict[Shard, Window]
    ) -> Merged:
        """Asks each shard for a little over its share at first, and then for all that could be its own."""
        # One key each side at least: it shows that nothing lies between it and the anchor.
        reach = [
            1 + (n if attempt else min(n, 12 + 5 * n // (4 * len(self._shards)))) for n in (back, forward)
        ]
        others = [self.window(shard, b"at_key", key, *reach) for shard in self._shards if shard not in own]
        return Merged([*own.values(), *(Window(*answer) for answer in await each(others))])

    async def _key_near(self, place: int) -> bytes:
        """Narrows a range of places in each shard. Shards are much alike, so a few guesses usually do."""
        if place <= NEAR_PLACES:
            return b""
        lows, highs = [0] * len(self._shards), [total for total, _ in await self.summaries()]
        key = AFTER_EVERY_KEY
        for rounds in count():
            widths = [high - low for low, high in zip(lows, highs, strict=True)]
            if not sum(lows) <= place < sum(highs):
                break
            widest = widths.index(max(widths))
            part = (place - sum(lows)) / sum(widths) if rounds < GUESSED_ROUNDS else 0.5
            guess = lows[widest] + int(widths[widest] * part)
            found = Window(
                *await self._shards[widest].ask(b"at_place", self._ranking, 1, guess, 0, 1, 0)
            ).keys
            if not found:
                break
            [key] = found
            counts = [before for (before,) in await self.counts(found)]
            if abs(sum(counts) - place) <= NEAR_PLACES:
                break
            # The guess itself bounds its shard, so the range shrinks even while entries move.
            if sum(counts) < place:
                counts[widest] = guess + 1
                lows = list(map(min, map(max, lows, counts, strict=True), highs, strict=True))
            else:
                counts[widest] = guess
                highs = list(map(max, map(min, highs, counts, strict=True), lows, strict=True))
        return key
