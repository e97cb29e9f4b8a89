"""A small SQLite file of commits that the database may not have yet.

A record holds its own statements, so any later version can replay it. It also holds the row that it expects,
so replaying skips whatever the database has already.
"""

import asyncio
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import apsw
from msgspec import Struct, msgpack

from laurels.domain.errors import CannotStart
from laurels.store.database import Bulk, Row, Table, Writes
from laurels.store.sqlite_connections import DISK_ERRORS, Connection, opening, statements

SUFFIX = "-unfiled"
SETUP = """PRAGMA wal_autocheckpoint = 1000;
           CREATE TABLE IF NOT EXISTS journal (position INTEGER PRIMARY KEY, record BLOB NOT NULL)"""
RECORDS = "SELECT record FROM journal ORDER BY position"


class Step(Struct, array_like=True, gc=False):
    """A bulk statement and its rows."""

    columns: str
    sql: str
    rows: Sequence[Row]


class Record(Struct, array_like=True, gc=False):
    """The `writes` count only if `check` finds exactly the `expected` row."""

    check: Step
    expected: Row
    writes: list[Step]


decode_record = msgpack.Decoder(Record).decode
_bulk = cache(Bulk)


def journal_of(database: Path) -> Path:
    return database.with_name(database.name + SUFFIX)


def record_of(table: Table, expected: Row, writes: Writes) -> bytes:
    check = Step(table.finding.declared, table.finding.sql, [expected[table.key]])
    steps = [Step(each.declared, each.sql, each.sent(rows)) for each, rows in writes.items()]
    return msgpack.encode(Record(check, expected, steps))


def replay(records: Iterable[Row], database: apsw.Connection) -> None:
    def run(step: Step) -> list[Row]:
        parts = statements(_bulk(step.columns, step.sql), step.rows, ())
        return [*database.execute(*part) for part in parts]

    with database:
        for (encoded,) in records:
            record = decode_record(encoded)
            if run(record.check) == [record.expected]:
                for step in record.writes:
                    run(step)


class Journal:
    """A record's position is how many bytes have come before it. `end` is where the next one goes."""

    def __init__(self, database: Path) -> None:
        self._path = journal_of(database)
        # It holds players' data, and SQLite gives its WAL the same mode.
        self._path.touch(0o600)
        with opening(self._path):
            self._connection = Connection(self._path, SETUP)
        self._thread = ThreadPoolExecutor(1, "sqlite-journal")
        self.end = 0

    def empty_into(self, database: Connection) -> None:
        with opening(self._path):
            records = self._connection.run(RECORDS)
        if not records:
            return
        if not database.run("SELECT 1 FROM sqlite_schema"):
            raise CannotStart(f"{self._path} holds scores for a database that is gone. Delete it.")
        try:
            replay(records, database.raw)
        except DISK_ERRORS as error:
            raise CannotStart(f"Cannot file the scores in {self._path} ({error}). Check its disk.") from None
        self._connection.run("DELETE FROM journal")

    async def append(self, record: bytes) -> None:
        # A record whose caller never heard of its commit must not stand beside the one that took its place.
        sql = "INSERT OR REPLACE INTO journal VALUES (?, ?)"
        await asyncio.get_running_loop().run_in_executor(
            self._thread, self._connection.run, sql, (self.end, record)
        )
        self.end += len(record)

    def trim(self, before: int) -> None:
        """Nothing waits for it, and the next one makes up for a failure."""
        self._thread.submit(self._connection.run, "DELETE FROM journal WHERE position < ?", (before,))

    def close(self) -> None:
        self._thread.shutdown()
        self._connection.raw.close()
