"""The one way to change players and entries: write and log as a shard's only writer, then tell the index.

A change locks its shard first. Scores take a shorter way while no other process is writing to theirs: they
are drafted with no lock, beside the commit before them, and commit only if the shard's head is still where
they began. So whatever alters a row that scores read must move the head.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from copy import copy
from typing import NamedTuple

from laurels.domain.changes import Record
from laurels.domain.ids import shard_of
from laurels.domain.moments import Clock
from laurels.service.change import Change
from laurels.service.ranks import Index
from laurels.store import log
from laurels.store.database import Database, Transaction
from laurels.store.draft import Draft, NeedsLock

type Work[T] = Callable[[Change], Awaitable[T]]


class Tip(NamedTuple):
    """Where this process's latest change leaves a shard. It is `shared` if another wrote just before."""

    head: log.Head
    shared: bool = False
    draft: Draft | None = None


class Lane:
    """One shard's changes pass its three locks in the same order."""

    def __init__(self) -> None:
        self.tip: Tip | None = None
        self.drafting, self.committing, self.indexing = asyncio.Lock(), asyncio.Lock(), asyncio.Lock()


class Ledger:
    def __init__(self, db: Database, index: Index, shards: int, clock: Clock) -> None:
        self._db, self._index, self._clock = db, index, clock
        self.shards = shards
        self._lanes = [Lane() for _ in range(shards)]

    def change_of(self, digest: bytes) -> AbstractAsyncContextManager[Change]:
        """A change on the shard of the player with this digest."""
        return self.change(shard_of(digest, self.shards))

    @asynccontextmanager
    async def change(self, shard: int) -> AsyncIterator[Change]:
        lane = self._lanes[shard]
        async with self._db.transaction() as tx:
            found = await log.lock(tx, shard, self.shards)
            shared = lane.tip is not None and lane.tip.head != found
            change = Change(tx, copy(found), self._clock())
            yield change
            record = change.finish()
        lane.tip = Tip(change.head if record else found, shared)
        await self._tell_index(record)

    @asynccontextmanager
    async def exclusive(self) -> AsyncIterator[Transaction]:
        """A transaction that no change overlaps, on any shard."""
        async with self._db.transaction() as tx:
            heads = await log.lock_all(tx)
            yield tx
            # Skipping a serial moves the heads without a record.
            for head in heads:
                head.submission_serial += 1
            log.advance(tx, *heads)
        for lane in self._lanes:
            lane.tip = None

    async def run[T](self, shard: int, work: Work[T]) -> T:
        """Commits `work` as a draft if it can, or else runs it again under the lock. Calls keep order."""
        lane = self._lanes[shard]
        async with lane.drafting:
            base, drafted = lane.tip, None
            if base and not base.shared:
                with suppress(NeedsLock):
                    change = Change(draft := Draft(self._db, base.draft), copy(base.head), self._clock())
                    drafted = await work(change), change.finish()
            await lane.committing.acquire()
            if not (base and drafted and lane.tip is base):
                try:
                    return await self._locked(shard, work)
                finally:
                    lane.committing.release()
            result, record = drafted
            lane.tip = Tip(change.head if record else base.head, False, draft)
        try:
            committed = False
            try:
                committed = await log.commit_at(self._db, base.head, draft.writes)
            finally:
                if not committed:
                    lane.tip = Tip(base.head)
            if not committed:
                return await self._locked(shard, work)
        finally:
            lane.committing.release()
        # The next draft finds them in the database.
        draft.writes = {}
        await self._tell_index(record)
        return result

    async def settled(self, shard: int) -> None:
        """Waits for the commits of the shard's `run`s, but not for the index."""
        lane = self._lanes[shard]
        async with lane.drafting, lane.committing:
            pass

    async def _locked[T](self, shard: int, work: Work[T]) -> T:
        async with self.change(shard) as change:
            return await work(change)

    async def _tell_index(self, record: Record | None) -> None:
        if record:
            async with self._lanes[record.shard].indexing:
                await self._index.apply(record)
