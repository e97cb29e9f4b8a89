"""Fills a ranking from SQL while writes go on. A half-loaded one never answers.

One process holds a lease and sends numbered chunks, which the shard counts. The shard keeps the changes that
arrive meanwhile and makes them at the end. Whatever breaks the count ends the load, and it starts again.
"""

import asyncio
import logging
import secrets
from collections.abc import Sequence
from contextlib import suppress
from time import monotonic
from typing import Any

import numpy

from laurels.domain.errors import TryLater
from laurels.domain.ids import shard_of_number
from laurels.domain.keys import PLAYER_BYTES
from laurels.domain.moments import Clock
from laurels.domain.rankings import Ranking
from laurels.index.packed import sort_in_place
from laurels.index.valkey.follower import Follower
from laurels.index.valkey.link import IndexFull
from laurels.index.valkey.shard import ENTRIES_PER_CALL, Shard
from laurels.store import entries, log, scans
from laurels.store.database import Database

# Callers wait for a ranking up to this size, rather than hear that it is loading.
SMALL_ENTRIES = 5000
SMALL_LOADS_AT_A_TIME = 16
LARGE_LOADS_AT_A_TIME = 2
KEYS_PER_CHUNK = 4000
LEASE_SECONDS = 3
REST_WHEN_FULL_SECONDS = 5

logger = logging.getLogger(__name__)


class Lost(Exception):
    """The shard no longer holds everything that this load has sent."""


class Loader:
    def __init__(self, db: Database, shards: Sequence[Shard], follower: Follower, clock: Clock) -> None:
        self._db, self._shards, self._follower, self._clock = db, shards, follower, clock
        self.loading: dict[int, tuple[asyncio.Task[None], asyncio.Event]] = {}
        self._small_slots = asyncio.Semaphore(SMALL_LOADS_AT_A_TIME)
        self._large_slots = asyncio.Semaphore(LARGE_LOADS_AT_A_TIME)

    def start(self, ranking: Ranking) -> asyncio.Event:
        """The event is set once waiting is pointless: the load has ended, or will take long."""
        if ranking.id not in self.loading:
            settled = asyncio.Event()
            self.loading[ranking.id] = asyncio.create_task(self._load(ranking, settled)), settled
        return self.loading[ranking.id][1]

    async def cancel(self, *rankings: int) -> None:
        tasks = [self.loading.pop(ranking)[0] for ranking in rankings if ranking in self.loading]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _load(self, ranking: Ranking, settled: asyncio.Event) -> None:
        try:
            async with self._small_slots:
                small = await scans.at_most(self._db, ranking.id, SMALL_ENTRIES)
            if not small:
                settled.set()
            while not await self._attempt(ranking, self._small_slots if small else self._large_slots):
                await asyncio.sleep(0.01 if small else 0.1)
        except IndexFull:
            settled.set()
            logger.error("ranking does not fit in Valkey", extra={"ranking": ranking.id})
            await asyncio.sleep(REST_WHEN_FULL_SECONDS)
        except TryLater:
            pass  # The next read starts it again.
        except Exception:
            logger.exception("ranking failed to load", extra={"ranking": ranking.id})
        finally:
            settled.set()
            if self.loading.get(ranking.id, (None,))[0] is asyncio.current_task():
                del self.loading[ranking.id]

    async def _attempt(self, ranking: Ranking, slots: asyncio.Semaphore) -> bool:
        """Whether every shard is now whole."""
        async with slots:
            load = _Load(self._db, self._shards, self._follower, ranking, self._clock())
            try:
                return await load.run()
            except Lost:
                return False
            finally:
                await load.abandon()


class _Load:
    """One generation of a ranking, on the shards that lack it and that no one else is loading."""

    def __init__(
        self, db: Database, shards: Sequence[Shard], follower: Follower, ranking: Ranking, now_ms: int
    ) -> None:
        self._db, self._shards, self._follower = db, shards, follower
        self._id, self._width = ranking.id, ranking.board.keys.width
        self._generation = secrets.token_urlsafe(6)
        self._lease = ranking.id, self._generation, LEASE_SECONDS * 1000, now_ms
        self._chunks: dict[Shard, int] = {}

    async def run(self) -> bool:
        began, state = monotonic(), b""
        for shard in self._shards:
            state = await shard.write("claim", *self._lease, 0)
            if state == b"claimed":
                self._chunks[shard] = 0
            elif state == b"busy":
                # Whoever holds this shard goes on to claim the rest, and scans once for all.
                break
        if self._chunks:
            renewing = asyncio.create_task(self._renew())
            try:
                count = await self._copy()
                await self._finish()
            finally:
                renewing.cancel()
            facts = {"ranking": self._id, "entries": count, "seconds": round(monotonic() - began, 3)}
            logger.log(
                logging.INFO if count > SMALL_ENTRIES else logging.DEBUG, "ranking loaded", extra=facts
            )
        return state != b"busy"

    async def abandon(self) -> None:
        """Frees what is unfinished, which may be what filled the server."""
        with suppress(TryLater):
            for shard in self._chunks:
                await shard.tidy("release", self._id, self._generation)
                await shard.sweep()

    async def _renew(self) -> None:
        while True:
            await asyncio.sleep(LEASE_SECONDS / 4)
            with suppress(TryLater):
                for shard in list(self._chunks):
                    await shard.write("claim", *self._lease, 1)

    async def _fill(self, shard: Shard, *part: Any) -> None:
        if await shard.write("fill", self._id, self._generation, self._chunks[shard], *part) == b"lost":
            raise Lost
        self._chunks[shard] += 1

    async def _copy(self) -> int:
        count, with_metadata = await scans.count(self._db, self._id)
        for shard in self._chunks:
            await self._fill(shard, "size", count // len(self._shards))
        async for run in entries.scan_keys(self._db, self._id):
            sent = [self._send_keys(shard, run) for shard in self._chunks]
            for outcome in await asyncio.gather(*sent, return_exceptions=True):
                if outcome:
                    raise outcome
        if with_metadata:
            async for rows in scans.metadata(self._db, self._id, ENTRIES_PER_CALL):
                for shard in self._chunks:
                    own = [row for row in rows if shard_of_number(row[0], len(self._shards)) == shard.number]
                    pairs = [*(player.to_bytes(PLAYER_BYTES), data) for player, data in own]
                    await self._fill(shard, "meta", len(pairs), *pairs)
        return count

    async def _send_keys(self, shard: Shard, run: bytes) -> None:
        """Buckets fill fastest in the scan's order, by player, and a sorted set in its own."""
        width, size = self._width, self._width * KEYS_PER_CHUNK
        table = numpy.frombuffer(run, numpy.uint8).reshape(-1, width)
        shard_numbers: Any = shard_of_number(table[:, -1].astype(int), len(self._shards))  # type: ignore[arg-type]
        keys = bytearray(table[shard_numbers == shard.number].tobytes())
        for part in ("buckets", "order"):
            if part == "order":
                await asyncio.to_thread(sort_in_place, keys, width)
            for start in range(0, len(keys), size):
                await self._fill(shard, part, bytes(keys[start : start + size]), width)

    async def _finish(self) -> None:
        # The scan may have seen commits that the index has not, up to the heads as they are now.
        for head in await log.heads(self._db):
            shard = self._shards[head.shard]
            while shard in self._chunks:
                state = await shard.write("finish", self._id, self._generation, self._chunks[shard], head.seq)
                if state == b"done":
                    del self._chunks[shard]
                elif state == b"lost":
                    raise Lost
                elif state == b"behind":
                    await self._follower.catch_up()
