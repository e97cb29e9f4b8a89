"""A bounded cache whose values are at most a moment old, unless their source is down."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from time import monotonic

from laurels.domain.errors import TryLater

MAX_ARCHIVED_BYTES = 96 * 2**20


class Fresh[K: Hashable, V]:
    """Concurrent misses share one load. `None` is never trusted, so a new thing shows at once everywhere.

    `max_size` bounds the sum of the values' weights.
    """

    def __init__(
        self,
        load: Callable[[K], Awaitable[V]],
        max_size: int,
        seconds: float = 1.0,
        weigh: Callable[[V], int] = lambda _: 1,
    ) -> None:
        self._load, self._room, self._seconds, self._weigh = load, max_size, seconds, weigh
        self._held: OrderedDict[K, tuple[float, V]] = OrderedDict()
        self._loading: dict[K, asyncio.Event] = {}

    async def get(self, key: K) -> V:
        held = self._held.get(key)
        if held is not None and held[1] is not None and monotonic() - held[0] < self._seconds:
            return held[1]
        return await self._since(key, self._seconds)

    async def reload(self, key: K) -> V:
        """A value whose load began after this call did."""
        return await self._since(key, 0)

    async def _since(self, key: K, seconds: float) -> V:
        asked = monotonic()
        while loading := self._loading.get(key):
            await loading.wait()
            held = self._held.get(key)
            if held and asked - held[0] <= (0 if held[1] is None else seconds):
                return held[1]
        loading = self._loading[key] = asyncio.Event()
        try:
            loaded = await self._loaded(key)
            if self._loading.get(key) is loading:
                self._drop(key)
                self._held[key] = loaded
                self._room -= self._weigh(loaded[1])
                while self._room < 0:
                    self._evict(next(iter(self._held)))
            return loaded[1]
        finally:
            if self._loading.get(key) is loading:
                del self._loading[key]
            loading.set()

    async def _loaded(self, key: K) -> tuple[float, V]:
        began = monotonic()
        try:
            return began, await self._load(key)
        except TryLater:
            if (last := self._last(key)) is None:
                raise
            return monotonic(), last

    def forget(self, key: K) -> None:
        """Also disowns a load under way, which may have read the old value."""
        self._drop(key)
        self._loading.pop(key, None)

    def _last(self, key: K) -> V | None:
        return self._held[key][1] if key in self._held else None

    def _evict(self, key: K) -> None:
        self._drop(key)

    def _drop(self, key: K) -> None:
        if held := self._held.pop(key, None):
            self._room += self._weigh(held[1])


class Archived[K: Hashable, V](Fresh[K, V | None]):
    """Keeps what it evicts as bytes, against an outage.

    A full garbage collection pauses the process for every object that it holds, and bytes count as none.
    """

    def __init__(
        self,
        load: Callable[[K], Awaitable[V | None]],
        max_size: int,
        weigh: Callable[[V], int],
        pack: Callable[[V], bytes],
        unpack: Callable[[bytes], V],
    ) -> None:
        super().__init__(load, max_size, weigh=lambda value: 1 if value is None else weigh(value))
        self._pack, self._unpack = pack, unpack
        self._archive: OrderedDict[K, bytes] = OrderedDict()
        self._archived_bytes = 0

    def _last(self, key: K) -> V | None:
        return self._unpack(self._archive[key]) if key in self._archive else super()._last(key)

    def _evict(self, key: K) -> None:
        _, value = self._held[key]
        self._drop(key)
        if value is not None:
            self._archive[key] = packed = self._pack(value)
            self._archived_bytes += len(packed)
        while self._archived_bytes > MAX_ARCHIVED_BYTES:
            self._drop(next(iter(self._archive)))

    def _drop(self, key: K) -> None:
        super()._drop(key)
        self._archived_bytes -= len(self._archive.pop(key, b""))
