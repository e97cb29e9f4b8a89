"""Keeps every shard at the head of its log, whatever became of a writer, of Valkey or of PostgreSQL.

Writers apply their own records, so a round usually finds nothing to do. A shard that is behind gets the
records that it lacks. One that the log cannot lead to the head starts over, and its rankings load again.
"""

import asyncio
import logging
import secrets
from collections.abc import Sequence
from contextlib import suppress

from laurels.domain.errors import CannotStart, DatabaseDown, TryLater
from laurels.domain.moments import Clock
from laurels.index.valkey.link import Link
from laurels.index.valkey.shard import WHOLE, Position, Shard
from laurels.service.change import new_tag
from laurels.store import log
from laurels.store.database import Database

POLL_SECONDS = 0.2
RECORDS_PER_ROUND = 100

logger = logging.getLogger(__name__)


class Follower:
    """`unconfirmed_since_ms` is set while the database cannot say whether the index is up to date."""

    def __init__(self, db: Database, link: Link, shards: Sequence[Shard], clock: Clock) -> None:
        self._db, self._link, self._shards, self._clock = db, link, shards, clock
        self.positions: list[Position] = []
        self.level = False
        self.unconfirmed_since_ms: int | None = None
        self._confirmed_ms = clock()
        self._wanted = asyncio.Event()
        self._next_round = asyncio.Event()
        self._trouble = ""

    async def catch_up(self) -> bool:
        """Waits for a round that starts after this call. True if it left every shard at its head."""
        self._wanted.set()
        await self._next_round.wait()
        return self.level

    async def run(self) -> None:
        while True:
            this_round, self._next_round = self._next_round, asyncio.Event()
            self._wanted.clear()
            try:
                self.level = await self._round()
                self._trouble = ""
            except Exception as error:
                self.level = False
                self._report(error)
            this_round.set()
            if self._trouble:
                await asyncio.sleep(POLL_SECONDS)
            elif self.level:
                with suppress(TimeoutError):
                    async with asyncio.timeout(POLL_SECONDS):
                        await self._wanted.wait()

    def _report(self, error: Exception) -> None:
        if isinstance(error, DatabaseDown):
            self.unconfirmed_since_ms = self._confirmed_ms
        if self._trouble != repr(error):
            self._trouble = repr(error)
            expected = isinstance(error, TryLater | CannotStart)
            cause = {"cause": repr(error.__cause__ or error)}
            logger.warning("index cannot follow the log", extra=cause, exc_info=not expected)

    async def _round(self) -> bool:
        if not self._link.up:
            await self._link.connect()
        floors = [shard.floor for shard in self._shards]
        # The index is asked first, so it can be ahead of the log only if the database has gone back.
        self.positions = await asyncio.gather(*(shard.position() for shard in self._shards))
        heads = await log.heads(self._db)
        if len(heads) != len(self._shards):
            raise DatabaseDown("The number of shards has changed. Restart this server.")
        self._confirmed_ms, self.unconfirmed_since_ms = self._clock(), None
        work = map(self._follow, self._shards, self.positions, heads, floors, strict=True)
        outcomes = await asyncio.gather(*work, return_exceptions=True)
        for outcome in outcomes:
            if isinstance(outcome, BaseException):
                raise outcome
        return all(outcomes)

    async def _follow(self, shard: Shard, position: Position, head: log.Head, floor: int) -> bool:
        try:
            same = position.tag == b"%d" % head.tag
            if max(position.seq, floor) > head.seq or (position.seq == head.seq and not same):
                head = await self._leap(shard, max(position.seq, floor))
            elif position.seq == head.seq:
                return True
            elif position.seq >= 0:
                limit = min(head.seq - position.seq, RECORDS_PER_ROUND)
                records = await log.records(self._db, shard.number, position.seq, limit)
                follows = position.seq + 1, int(position.tag)
                if records and (records[0].seq, records[0].previous_tag) == follows:
                    for record in records:
                        await shard.apply(record)
                    return records[-1].seq >= head.seq
            return await self._start_over(shard, position, head)
        finally:
            # Only now, so that reads are not refused for a record whose writer is about to apply it.
            shard.floor = max(shard.floor, head.seq)

    async def _leap(self, shard: Shard, lost_seq: int) -> log.Head:
        """Moves a restored log past the records that it lost. Versions and event cursors are made of their
        numbers, so using those again would pass old pages off as new, and hide new events."""
        async with self._db.transaction() as tx:
            head = await log.lock(tx, shard.number, len(self._shards))
            if head.seq <= lost_seq:
                logger.warning(
                    "database has gone back", extra={"shard": head.shard, "lost": lost_seq - head.seq}
                )
                head.seq, head.tag = lost_seq + 1, new_tag(48)
                log.advance(tx, head)
        return head

    async def _start_over(self, shard: Shard, position: Position, head: log.Head) -> bool:
        if position.seq >= 0 or head.seq:
            places = {"shard": shard.number, "index_at": position.seq, "log_at": head.seq}
            logger.warning("index starts over", extra=places)
        roster = 0 if head.player_serial else WHOLE
        new = secrets.token_hex(4), head.seq, head.tag, roster
        return bool(await shard.tidy("reset", position.epoch, position.seq, *new))
