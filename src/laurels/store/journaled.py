"""SQLite behind a journal: a draft is durable after one short append, and its rows are filed later.

Filing many commits at once writes each page once, on another core. Until then their rows are held in memory.
`find` looks there; every other statement that names their table waits for them, and so does a transaction.
"""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import lru_cache
from pathlib import Path
from time import monotonic
from typing import Any

from laurels.domain.errors import DatabaseDown
from laurels.store.database import Bulk, Row, Rows, Table, Transaction, Writes
from laurels.store.journal import Journal, record_of
from laurels.store.sqlite import Sqlite

# Filing rests this many times as long as it took, so its batches grow with the load.
REST_PER_WORK = 9
MIN_REST_SECONDS, MAX_REST_SECONDS = 0.1, 2.0
# About 20,000 plain scores. Commits wait while twice as much is unfiled.
FILE_AFTER_BYTES = 5 * 2**20
ROWS_FREED_PER_TURN = 1000

log = logging.getLogger(__name__)


@lru_cache(maxsize=1024)
def _words(sql: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", sql))


class Journaled:
    kind = Sqlite.kind

    def __init__(self, folder: Path) -> None:
        self.filed = Sqlite(folder)
        self._journal = Journal(self.filed.path)
        self._journal.empty_into(self.filed.writer)
        self.filed.pin()
        self._turn = asyncio.Lock()
        self._held = Rows()
        self._filed_to = self._filing_from = 0
        self._filing: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._rest_seconds = MIN_REST_SECONDS

    async def file(self) -> None:
        await self._file_up_to(self._journal.end)

    def unfiled(self, table: Table) -> Mapping[Row, Row]:
        return self._held.of(table)

    async def find(self, table: Table, keys: Collection[Row]) -> dict[Row, Row]:
        return await self._held.find(table, keys, self.filed)

    async def fetch(self, sql: str, *args: Any) -> Sequence[Row]:
        await self._file_for(sql)
        return await self.filed.fetch(sql, *args)

    async def fetch_bulk(self, bulk: Bulk, rows: Sequence[Row], *args: Any) -> Sequence[Row]:
        await self._file_for(bulk.sql if rows else "")
        return await self.filed.fetch_bulk(bulk, rows, *args)

    async def look_up(self, bulk: Bulk, rows: Sequence[Row], *args: Any) -> Sequence[Row]:
        await self._file_for(bulk.sql)
        return await self.filed.look_up(bulk, rows, *args)

    async def scan(self, sql: str, *args: Any) -> Sequence[Row]:
        await self._file_for(sql)
        return await self.filed.scan(sql, *args)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        # Most of the filing happens while scores go on, and they are held back only for what they added.
        await self.file()
        async with self._turn:
            await self.file()
            async with self.filed.transaction() as tx:
                yield tx

    async def commit_if(self, table: Table, expected: Row, writes: Writes) -> bool:
        await self._file_up_to(self._journal.end - 2 * FILE_AFTER_BYTES)
        async with self._turn:
            # A crash could bring back the commit that failed, and a record would not find what it expects.
            if self.filed.writer.in_doubt:
                await self.file()
                return await self.filed.commit_if(table, expected, writes)
            if not await table.holds(self, expected):
                return False
            if writes:
                await self._journal.append(record_of(table, expected, writes))
                self._held.add(writes)
                self._plan_filing()
        return True

    async def leads(self, job: str) -> bool:
        return True

    async def close(self) -> None:
        async with self._turn:
            with suppress(DatabaseDown):
                await self.file()
            if self._timer:
                self._timer.cancel()
            self._journal.close()
            await self.filed.close()

    async def _file_for(self, sql: str) -> None:
        if any(table.name in _words(sql) for table in self._held.tables):
            await self.file()

    async def _file_up_to(self, position: int) -> None:
        while self._filed_to < position:
            await asyncio.shield(self._begin_filing())

    def _plan_filing(self) -> None:
        if self._filing or not self._held.tables:
            return
        if self._journal.end - self._filing_from > FILE_AFTER_BYTES:
            self._begin_filing()
        elif self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(self._rest_seconds, self._begin_filing)

    def _begin_filing(self) -> asyncio.Task[None]:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if self._filing is None:
            self._filing = asyncio.create_task(self._file())
            self._filing.add_done_callback(_report)
        return self._filing

    async def _file(self) -> None:
        began, self._filing_from, self._rest_seconds = monotonic(), self._journal.end, MAX_REST_SECONDS
        try:
            async with self.filed.transaction() as tx:
                end = self._journal.end
                taken = {table: rows.copy() for table, rows in self._held.tables.items()}
                for table, rows in taken.items():
                    tx.write(table, rows)
            # In the same step as the readers' snapshot moves.
            self._held, self._filed_to = self._held.after(taken), end
            self._journal.trim(self._filed_to)
            rest_seconds = REST_PER_WORK * (monotonic() - began)
            self._rest_seconds = min(max(rest_seconds, MIN_REST_SECONDS), MAX_REST_SECONDS)
            for rows in taken.values():
                _free(rows)
        finally:
            self._filing = None
            self._plan_filing()


def _free(rows: list[Row]) -> None:
    """A few at a time, or every request would wait for it."""
    del rows[-ROWS_FREED_PER_TURN:]
    if rows:
        asyncio.get_running_loop().call_soon(_free, rows)


def _report(filing: asyncio.Task[None]) -> None:
    if not filing.cancelled() and (error := filing.exception()):
        log.error("scores could not be filed, and stay in the journal", extra={"cause": repr(error)})
