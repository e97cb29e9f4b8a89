"""The index of a single process: packed keys here, and everything else from SQL's cached pages.

A ranking loads when it is first read and unloads when idle. A half-loaded one never answers.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Sequence

from laurels.domain.changes import Move, Record
from laurels.domain.errors import IndexBehind
from laurels.domain.keys import AFTER_EVERY_KEY
from laurels.domain.moments import HOUR_MS, Clock
from laurels.domain.rankings import VERSIONED_DEPTH, Ranking
from laurels.index.packed import PackedKeys, cut_blocks, sort_in_place
from laurels.service.ranks import KeyedRanks
from laurels.store import entries, log
from laurels.store.database import Database
from laurels.wire.status import IndexStatus

LOAD_AT_ONCE_UP_TO = 5000
LOADS_AT_A_TIME = 2
UNLOAD_AFTER_IDLE_MS = 6 * HOUR_MS
STEP = 1000

logger = logging.getLogger(__name__)


class Loaded:
    """One ranking's keys. `edge` is the last key that its version covers."""

    def __init__(self, keys: PackedKeys, version: int) -> None:
        self.keys, self.version = keys, version
        self.edge: bytes | None = None
        self.read = True
        self.idle_since_ms = 0

    @property
    def total(self) -> int:
        return self.keys.total

    async def count_before(self, key: bytes) -> int:
        return self.keys.count_before(key)

    async def between(self, start: int, stop: int) -> Sequence[bytes]:
        return self.keys.between(start, stop)

    def key_at(self, rank: int) -> bytes:
        return self.keys.between(rank - 1, rank)[0] if self.keys.total >= rank else AFTER_EVERY_KEY

    def move(self, old: bytes | None, new: bytes | None, seq: int) -> None:
        if self.version != seq:
            edge = self.edge = self.edge or self.key_at(VERSIONED_DEPTH)
            if (old and old <= edge) or (new and new <= edge):
                self.version, self.edge = seq, None
        if old:
            self.keys.discard(old)
        if new:
            self.keys.add(new)


class MemoryIndex(KeyedRanks):
    def __init__(self, db: Database, clock: Clock) -> None:
        super().__init__(db)
        self._clock = clock
        self._seq = 0
        self._unapplied: deque[Record] = deque()
        self._loaded: dict[int, Loaded] = {}
        self._loading: dict[int, tuple[asyncio.Task[None], list[Move]]] = {}
        self._load_slots = asyncio.Semaphore(LOADS_AT_A_TIME)
        self._renamed_at: dict[str, int] = {}

    async def start(self) -> None:
        [head] = await log.heads(self._db)
        self._seq = head.seq

    async def order(self, ranking: Ranking) -> Loaded:
        if self._unapplied:
            self._catch_up()
        loaded = self._loaded.get(ranking.id) or await self._begin_loading(ranking)
        loaded.read = True
        renamed_at = self._renamed_at.get(ranking.board.game_id, 0)
        if renamed_at > loaded.version:
            loaded.version = renamed_at
        return loaded

    async def apply(self, record: Record) -> None:
        """Waits for the next read or the loop's next turn, by when the writer's next commit is under way."""
        self._unapplied.append(record)
        asyncio.get_running_loop().call_soon(self._catch_up)

    def _catch_up(self) -> None:
        while self._unapplied:
            self._apply(self._unapplied.popleft())

    def _apply(self, record: Record) -> None:
        if record.seq != self._seq + 1:
            # A writer was cancelled between its commit and telling the index.
            self._forget(*self._loaded, *self._loading)
        seq = self._seq = record.seq
        for move in record.moves:
            if loaded := self._loaded.get(move[0]):
                loaded.move(move[1], move[2], seq)
            elif loading := self._loading.get(move[0]):
                loading[1].append(move)
        for profile in record.profiles:
            if not profile.new:
                self._renamed_at[profile.game_id] = seq

    async def cutoffs(self, rankings: Sequence[Ranking]) -> Sequence[bytes]:
        return [await self._cutoff(ranking) for ranking in rankings]

    async def _cutoff(self, ranking: Ranking) -> bytes:
        try:
            loaded = self._loaded.get(ranking.id) or await self.order(ranking)
            loaded.read = True
            return loaded.key_at(ranking.board.settings.top_size)
        except IndexBehind:
            return b""

    async def keys_after(self, ranking: Ranking, key: bytes, limit: int) -> Sequence[bytes]:
        keys = (await self.order(ranking)).keys
        start = keys.count_before(key + b"\0")
        return keys.between(start, start + limit)

    async def keys_at(self, ranking: Ranking, places: Sequence[int]) -> Sequence[bytes]:
        keys = (await self.order(ranking)).keys
        return [*keys.between(place, place + 1) for place in places]

    async def wait(self, ranking: Ranking, seconds: float) -> None:
        if loading := self._loading.get(ranking.id):
            await asyncio.wait([loading[0]], timeout=seconds)

    async def release(self, ranking: int) -> None:
        self._forget(ranking)

    def _forget(self, *rankings: int) -> None:
        for ranking in rankings:
            self._loaded.pop(ranking, None)
            if loading := self._loading.pop(ranking, None):
                loading[0].cancel()

    async def upkeep(self) -> None:
        now_ms = self._clock()
        for ranking, loaded in list(self._loaded.items()):
            if loaded.read:
                loaded.read, loaded.idle_since_ms = False, now_ms
            elif now_ms - loaded.idle_since_ms > UNLOAD_AFTER_IDLE_MS:
                del self._loaded[ranking]

    async def status(self) -> IndexStatus:
        held = [loaded.keys for loaded in self._loaded.values()]
        return IndexStatus(
            kind="memory",
            rankings=len(held),
            entries=sum(keys.total for keys in held),
            bytes=sum(keys.size_bytes() for keys in held),
            loading=len(self._loading),
        )

    async def close(self) -> None:
        self._forget(*self._loading)

    async def _begin_loading(self, ranking: Ranking) -> Loaded:
        width = ranking.board.keys.width
        if ranking.id not in self._loading:
            few = await entries.few_keys(self._db, ranking.id, LOAD_AT_ONCE_UP_TO)
            if few is not None:
                sort_in_place(packed := bytearray(few), width)
                keys = PackedKeys(width, list(cut_blocks(packed, width))[::-1])
                self._loaded[ranking.id] = Loaded(keys, self._seq)
                return self._loaded[ranking.id]
            missed: list[Move] = []
            self._loading[ranking.id] = asyncio.create_task(self._load(ranking.id, width, missed)), missed
        raise IndexBehind(f"Board `{ranking.board.id}` is loading. Try again in a moment.")

    async def _load(self, ranking: int, width: int, missed: list[Move]) -> None:
        """Scans while writes go on, then replays every move made since before the scan began."""
        try:
            async with self._load_slots:
                loaded = Loaded(await self._scanned(ranking, width), 0)
            while len(missed) > STEP:
                for _, old, new, _ in missed[:STEP]:
                    loaded.move(old, new, 0)
                del missed[:STEP]
                await asyncio.sleep(0)
            # Between transactions, because the scan may have seen a commit that readers cannot see yet.
            async with self._db.filed.transaction():
                self._catch_up()
                for _, old, new, _ in missed:
                    loaded.move(old, new, 0)
                loaded.version = self._seq
                self._loaded[ranking] = loaded
        except Exception:
            logger.exception("ranking failed to load", extra={"ranking": ranking})
        finally:
            # Once cancelled, it may have been replaced by a later load.
            if self._loading.get(ranking, [None])[0] is asyncio.current_task():
                del self._loading[ranking]

    async def _scanned(self, ranking: int, width: int) -> PackedKeys:
        packed = bytearray()
        async for run in entries.scan_keys(self._db, ranking):
            packed += run
        await asyncio.to_thread(sort_in_place, packed, width)
        blocks = []
        for block in cut_blocks(packed, width):
            blocks.append(block)
            if len(blocks) % STEP == 0:
                await asyncio.sleep(0)
        return PackedKeys(width, blocks[::-1])
