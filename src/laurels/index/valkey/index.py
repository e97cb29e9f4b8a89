"""Answers the service's questions from Valkey alone, so reads go on while PostgreSQL is down.

An answer reflects every record that this process has committed or seen committed, or there is none.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from itertools import batched
from typing import Any

from laurels.domain.changes import Record
from laurels.domain.errors import CannotStart, IndexBehind, TryLater
from laurels.domain.ids import shard_of
from laurels.domain.moments import DAY_MS, Clock
from laurels.domain.rankings import Ranking, Slice
from laurels.index.valkey.cutoffs import Cutoffs
from laurels.index.valkey.follower import Follower
from laurels.index.valkey.link import Link
from laurels.index.valkey.loader import Loader
from laurels.index.valkey.merging import Merged, Order, Window, each, held
from laurels.index.valkey.roster import Held, Roster
from laurels.index.valkey.shard import ENTRIES_PER_CALL, WHOLE, NotLoaded, Shard
from laurels.service.installation import Installed
from laurels.store import log
from laurels.store.database import Database
from laurels.wire.status import IndexStatus

WAIT_FOR_SMALL_LOAD_SECONDS = 2
WAIT_FOR_GAP_SECONDS = 1
RETRY_SECONDS = 0.05
UNLOAD_AFTER_IDLE_MS = DAY_MS
PLAYERS_PER_QUESTION = 250
PLACES_AT_A_TIME = 100
UNKNOWN = b"unknown"


class ValkeyIndex:
    def __init__(self, url: str, db: Database, installed: Installed, clock: Clock) -> None:
        self._db, self._installed, self._clock = db, installed, clock
        self._link = Link(url)
        count = installed.shards
        self._shards = [Shard(self._link, self._prefix(count), number, count) for number in range(count)]
        self._follower = Follower(db, self._link, self._shards, clock)
        self._loader = Loader(db, self._shards, self._follower, clock)
        self._roster = Roster(db, self._shards)
        self._cutoffs = Cutoffs(self.keys_at)
        self._summaries: dict[int, asyncio.Task[tuple[int, int]]] = {}
        self._used: set[int] = set()
        self._tasks: list[asyncio.Task[None]] = []

    def _prefix(self, shards: int) -> str:
        return f"{self._installed.id}/{shards}/"

    async def start(self) -> None:
        """Only an empty installation insists on Valkey: one in use must take scores during its outage."""
        try:
            await self._link.connect()
            await self._drop_other_shard_count()
        except IndexBehind as error:
            if not any(head.seq for head in await log.heads(self._db)):
                raise CannotStart(f"Cannot reach Valkey: {error.__cause__}. Check --valkey.") from None
        self._tasks = [
            asyncio.create_task(self._follower.run()),
            asyncio.create_task(self._roster.run(self._follower, self._loader.loading)),
        ]
        await self._follower.catch_up()

    async def _drop_other_shard_count(self) -> None:
        name, count = f"{self._installed.id}/shards", self._installed.shards
        before = int(await self._link.call("GET", name) or 0)
        if before != count:
            if before:
                await self._link.delete_all(self._prefix(before))
            await self._link.call("SET", name, count)

    async def apply(self, record: Record) -> None:
        shard = self._shards[record.shard]
        try:
            with suppress(IndexBehind, TimeoutError):
                # Another writer's record is late. A shard that is far behind must not hold up the reply.
                if not await shard.apply(record) and self._follower.level:
                    async with asyncio.timeout(WAIT_FOR_GAP_SECONDS):
                        await self._follower.catch_up()
        finally:
            shard.floor = max(shard.floor, record.seq)
            self._cutoffs.notice(record)

    async def summary(self, ranking: Ranking) -> Slice:
        """Readers who arrive together share one question, so a popular page costs Valkey next to nothing."""
        asking = self._summaries.get(ranking.id)
        if asking is None:
            asking = self._summaries[ranking.id] = asyncio.create_task(self._summarise(ranking))
            # If every reader has given up, a refusal would otherwise be logged as an error.
            asking.add_done_callback(lambda done: done.cancelled() or done.exception())
        return Slice(*await asyncio.shield(asking), snapshot_ms=self._follower.unconfirmed_since_ms)

    async def _summarise(self, ranking: Ranking) -> tuple[int, int]:
        await asyncio.sleep(0)
        del self._summaries[ranking.id]
        by_shard = await self._loaded(ranking, Order(self._shards, ranking).summaries)
        return sum(total for total, _ in by_shard), sum(version for _, version in by_shard)

    async def page(self, ranking: Ranking, offset: int, limit: int) -> Slice:
        merged = await self._loaded(ranking, Order(self._shards, ranking).between, offset, offset + limit)
        return await self._slice(ranking, merged, offset, offset + limit)

    async def after(self, ranking: Ranking, key: bytes, limit: int) -> Slice:
        merged = await self._loaded(ranking, Order(self._shards, ranking).around, key + b"\0", 0, limit, {})
        return await self._slice(ranking, merged, merged.anchor, merged.anchor + limit)

    async def around(self, ranking: Ranking, player: bytes, reach: int) -> Slice:
        merged = await self._loaded(ranking, self._around, ranking, player, reach)
        if merged is None:
            return await self.summary(ranking)
        return await self._slice(ranking, merged, max(merged.anchor - reach, 0), merged.anchor + reach + 1)

    async def _around(self, ranking: Ranking, player: bytes, reach: int) -> Merged | None:
        order, home = Order(self._shards, ranking), self._shards[shard_of(player, len(self._shards))]
        answer = await order.window(home, b"at_player", player, reach, reach + 1)
        if answer == UNKNOWN:
            numbers = await self._roster.numbers([player])
            answer = numbers and await order.window(home, b"at_player", numbers[0], reach, reach + 1)
        if not answer:
            return None
        own = Window(*answer)
        if len(self._shards) == 1:
            return Merged([own])
        return await order.around(own.keys[own.anchor], reach, reach + 1, {home: own})

    async def among(self, ranking: Ranking, players: Sequence[bytes]) -> Slice:
        found = await self._loaded(ranking, self._among, ranking, players)
        return Slice(
            0, 0, rows=await self._roster.rows(found), snapshot_ms=self._follower.unconfirmed_since_ms
        )

    async def _among(self, ranking: Ranking, players: Sequence[bytes]) -> list[Held]:
        async def ask(shard: Shard, some: Sequence[bytes]) -> Any:
            if not some:
                return [], None, None
            answer = await shard.ask(b"among", ranking, len(some), b"".join(some), len(some[0]))
            return await ask(shard, await self._roster.numbers(some)) if answer == UNKNOWN else answer

        by_shard: list[list[bytes]] = [[] for _ in self._shards]
        for player in players:
            by_shard[shard_of(player, len(by_shard))].append(player)
        questions = [
            ask(shard, some)
            for shard, own in zip(self._shards, by_shard, strict=True)
            for some in batched(own, PLAYERS_PER_QUESTION)
        ]
        return sorted([*held(*answer) for answer in await each(questions)])

    async def count_before(self, ranking: Ranking, keys: Sequence[bytes]) -> Sequence[int]:
        order = Order(self._shards, ranking)
        counts: list[int] = []
        for some in batched(keys, ENTRIES_PER_CALL):
            counts += map(sum, zip(*await self._loaded(ranking, order.counts, some), strict=True))
        return counts

    async def cutoffs(self, rankings: Sequence[Ranking]) -> Sequence[bytes]:
        return await self._cutoffs.of(rankings)

    async def keys_after(self, ranking: Ranking, key: bytes, limit: int) -> Sequence[bytes]:
        if not await self._follower.catch_up():
            raise IndexBehind("The index is catching up. Try again in a moment.")
        order = Order(self._shards, ranking, bare=True)
        merged = await self._loaded(ranking, order.around, key + b"\0", 0, limit, {})
        return merged.keys(merged.anchor, merged.anchor + limit)

    async def keys_at(self, ranking: Ranking, places: Sequence[int]) -> Sequence[bytes]:
        order = Order(self._shards, ranking, bare=True)

        async def at(place: int) -> list[bytes]:
            return (await self._loaded(ranking, order.between, place, place + 1)).keys(place, place + 1)

        keys = []
        for some in batched(places, PLACES_AT_A_TIME):
            keys += [key for found in await each([at(place) for place in some]) for key in found]
        # Each is from an instant of its own, and entries move between those.
        return sorted(keys)

    async def wait(self, ranking: Ranking, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while True:
                    with suppress(IndexBehind):
                        await self.summary(ranking)
                        return
                    await asyncio.sleep(RETRY_SECONDS)

    async def release(self, ranking: int) -> None:
        await self._loader.cancel(ranking)
        for shard in self._shards:
            await shard.tidy("release", ranking)
            await shard.sweep()

    async def upkeep(self) -> None:
        used, self._used, now_ms = list(self._used), set(), self._clock()
        for shard in self._shards:
            for some in batched(used, ENTRIES_PER_CALL):
                await shard.tidy("mark_used", now_ms, *some)
            await shard.sweep(now_ms - UNLOAD_AFTER_IDLE_MS)

    async def status(self) -> IndexStatus:
        try:
            contents = await each([shard.contents() for shard in self._shards])
            used_bytes = await self._link.used_bytes()
        except TryLater:
            return IndexStatus("valkey", reachable=False)
        return IndexStatus(
            kind="valkey",
            rankings=max(at.rankings for at in contents),
            entries=sum(at.entries for at in contents),
            bytes=used_bytes,
            loading=max(len(self._loader.loading), *(at.loading for at in contents)),
            loaded_entries=sum(at.loaded for at in contents),
            expected_entries=sum(at.expected for at in contents),
            profiles_loading=any(at.roster != WHOLE for at in contents),
            lag_records=sum(max(s.floor - at.seq, 0) for s, at in zip(self._shards, contents, strict=True)),
        )

    async def close(self) -> None:
        await self._loader.cancel(*self._loader.loading)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._link.close()

    async def _loaded[T](self, ranking: Ranking, question: Callable[..., Awaitable[T]], *args: Any) -> T:
        """Starts loading a ranking that is missing, and waits for it if it is small."""
        self._used.add(ranking.id)
        try:
            return await question(*args)
        except NotLoaded:
            settled = self._loader.start(ranking)
            if settled.is_set():
                raise
        with suppress(TimeoutError):
            async with asyncio.timeout(WAIT_FOR_SMALL_LOAD_SECONDS):
                await settled.wait()
        return await question(*args)

    async def _slice(self, ranking: Ranking, merged: Merged, start: int, stop: int) -> Slice:
        keys, tie_bytes = merged.keys(start, stop), ranking.board.tie_bytes
        better = merged.outranking(keys[0][:tie_bytes]) if keys and tie_bytes < len(keys[0]) else start
        rows = await self._roster.rows(merged.held(start, stop))
        return Slice(
            merged.total, merged.version, start, better, keys, rows, self._follower.unconfirmed_since_ms
        )
