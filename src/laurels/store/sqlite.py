"""SQLite in WAL mode, synced on every commit, for one process.

Short reads run on the event loop, where a cached page costs less than a hop to a thread. What they see moves
only as a transaction exits, so code that updates an index straight afterwards never lets a reader mix the new
rows with the old order. Commits, large writes, scans and checkpoints run in threads.
"""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from functools import cache
from pathlib import Path
from time import monotonic
from typing import Any

from laurels.domain.errors import DatabaseDown
from laurels.store.database import Bulk, Database, Row, Table, Writes
from laurels.store.folder import locked
from laurels.store.sqlite_connections import Connection, Reader, Writer, opening, statements, translated

FILE_NAME = "laurels.db"
# Fewer rows take less time to look up than to hand to a thread. In a large file each waits on memory.
ROWS_WORTH_A_THREAD, LARGE_FILE_ROWS_WORTH_A_THREAD = 512, 32
LARGE_FILE_BYTES = 256 * 2**20
# With this many waiting for the thread, the event loop takes a share of the short ones.
BUSY_LOOKUPS = 32
CHECKPOINT_PASSES = 3
QUIET_SECONDS = 3

log = logging.getLogger(__name__)


@cache
def _in_one_step(bulk: Bulk) -> Bulk:
    """Sorting makes SQLite do all the work in its first step, which a thread takes without the GIL."""
    return Bulk(bulk.declared, f"{bulk.sql} ORDER BY 1")


class Sqlite(Database):
    kind = "sqlite"

    def __init__(self, folder: Path) -> None:
        self._lock_file = locked(folder)
        self.path = folder / FILE_NAME
        # The file holds token secrets, and SQLite gives its WAL the same mode.
        # It stays open, because closing any descriptor of a file drops the process's locks on it.
        self._file = os.open(self.path, os.O_CREAT | os.O_RDWR, 0o600)
        with opening(self.path):
            self.writer = Writer(self.path)
        self._map()
        self._reader, self._looker = Reader(self.path, self.writer), Reader(self.path, self.writer)
        self._lookups = 0
        self._turn = asyncio.Lock()
        self._write_thread = ThreadPoolExecutor(1, "sqlite-write")
        self._lookup_thread = ThreadPoolExecutor(1, "sqlite-lookup")
        self._other_threads = ThreadPoolExecutor(3, "sqlite")
        self._checkpoint: asyncio.Task[None] | None = None
        self.pin()
        # A crash may have left a commit in the system's cache alone, and its retry writes nothing to sync.
        with Path(f"{self.path}-wal").open("rb") as wal:
            os.fsync(wal.fileno())

    def pin(self) -> None:
        """Moves the loop's reads to the latest commit, which stands even if the disk fails here."""
        with suppress(DatabaseDown):
            if self._reader.raw.in_transaction:
                self._reader.run("COMMIT")
            self._reader.run("BEGIN; PRAGMA schema_version")

    def _on_loop(self) -> Connection:
        """Both see the same. No commit empties the writer's cache, and the reader needs no lock."""
        is_quiet = monotonic() > self.writer.committed_at + QUIET_SECONDS
        return self._reader if is_quiet or self._turn.locked() else self.writer

    async def fetch(self, sql: str, *args: Any) -> Sequence[Row]:
        return await self._on_loop().fetch(sql, *args)

    async def fetch_bulk(self, bulk: Bulk, rows: Sequence[Row], *args: Any) -> Sequence[Row]:
        return await self._on_loop().fetch_bulk(bulk, rows, *args)

    async def find(self, table: Table, keys: Collection[Row]) -> dict[Row, Row]:
        return await self._on_loop().find(table, keys)

    async def scan(self, sql: str, *args: Any) -> Sequence[Row]:
        return await self._aside(lambda connection: connection.run(translated(sql), args))

    async def look_up(self, bulk: Bulk, rows: Sequence[Row], *args: Any) -> Sequence[Row]:
        is_short = len(rows) < ROWS_WORTH_A_THREAD
        if len(rows) < LARGE_FILE_ROWS_WORTH_A_THREAD or (
            is_short and (self._lookups >= BUSY_LOOKUPS or os.fstat(self._file).st_size < LARGE_FILE_BYTES)
        ):
            return await self.fetch_bulk(bulk, rows, *args)
        found, loop = [], asyncio.get_running_loop()
        self._lookups += 1
        try:
            for statement in statements(_in_one_step(bulk), rows, args):
                found += await loop.run_in_executor(self._lookup_thread, self._looker.run, *statement)
        finally:
            self._lookups -= 1
        return found

    async def _aside[T](self, work: Callable[[Connection], T]) -> T:
        def connected() -> T:
            connection = Connection(self.path)
            try:
                return work(connection)
            finally:
                connection.raw.close()

        return await asyncio.get_running_loop().run_in_executor(self._other_threads, connected)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Writer]:
        writer = self.writer
        async with self._turn:
            writer.run("BEGIN IMMEDIATE")
            try:
                yield writer
                await self._commit()
            finally:
                writer.pending = []
                if writer.raw.in_transaction:
                    writer.run("ROLLBACK")
                self.pin()
        if writer.wants_checkpoint and self._checkpoint is None:
            self._checkpoint = asyncio.create_task(self._empty_wal())

    async def commit_if(self, table: Table, expected: Row, writes: Writes) -> bool:
        async with self.transaction() as tx:
            if not await table.holds(tx, expected):
                return False
            for each, rows in writes.items():
                tx.write(each, rows)
        return True

    async def _commit(self) -> None:
        commit = asyncio.get_running_loop().run_in_executor(self._write_thread, self.writer.commit)
        try:
            await commit
        except asyncio.CancelledError:
            # The thread cannot be cancelled, and the connection is its own until it ends.
            self._write_thread.submit(int).result()
            raise

    async def _empty_wal(self) -> None:
        """Copies most of the WAL while writes go on, and holds them back only for what they added."""
        try:
            for _ in range(CHECKPOINT_PASSES):
                await self._aside(self._copy_wal)
            async with self._turn:
                await self._aside(self._copy_wal)
                await asyncio.get_running_loop().run_in_executor(self._write_thread, self._map)
                # A reader that began before the checkpoint would keep the WAL from starting over.
                self.pin()
                self.writer.wal_pages, self.writer.wants_checkpoint = 0, False
        except (DatabaseDown, OSError) as error:
            log.error("checkpoint failed", extra={"cause": str(error)})
        finally:
            self._checkpoint = None

    def _map(self) -> None:
        self.writer.map(os.fstat(self._file).st_size)

    def _copy_wal(self, connection: Connection) -> None:
        connection.run("PRAGMA wal_checkpoint(PASSIVE)")
        # SQLite syncs only in the pass that completes the copy, and that one holds writes back.
        os.fsync(self._file)

    async def leads(self, job: str) -> bool:
        return True

    async def close(self) -> None:
        if self._checkpoint:
            await self._checkpoint
        async with self._turn:
            self._other_threads.shutdown(cancel_futures=True)
            self._lookup_thread.shutdown(cancel_futures=True)
            self._write_thread.shutdown()
            self._looker.raw.close()
            self._reader.raw.close()
            self.writer.raw.close()
            os.close(self._file)
            self._lock_file.close()
