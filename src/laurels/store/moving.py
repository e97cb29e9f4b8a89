"""Copies every table of an SQLite file into PostgreSQL, whatever tables the migrations have made.

It is one transaction, which commits only once every table reads back the same.
"""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

import apsw
from msgspec import msgpack

from laurels.domain.errors import CannotStart
from laurels.store.database import Bulk, Database, Row, Transaction

# Small enough for tables whose rows are tens of kilobytes.
ROWS_PER_STEP = 1000

TABLES = """SELECT name FROM sqlite_schema
            WHERE type = 'table' AND name NOT GLOB 'sqlite_*' AND name <> 'migrations' ORDER BY name"""
COLUMNS = """SELECT CAST(attname AS TEXT), CAST(typname AS TEXT), attidentity <> ''
             FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
             WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""

# Hears how many more rows have been copied or checked.
type Progress = Callable[[int], None]


async def move(path: Path, target: Database, progress: Progress) -> dict[str, int]:
    """Both must be migrated, and nothing may be writing to the file. Returns each table's row count."""
    with closing(apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READONLY)) as source:
        tables = [str(name) for (name,) in source.execute(TABLES).fetchall()]
        async with target.transaction() as tx:
            await tx.lock_schema()
            if await tx.fetch("SELECT 1 FROM installation"):
                raise CannotStart(
                    "The database already holds an installation. Give an empty one as --database."
                )
            return {table: await _move_table(source, tx, table, progress) for table in tables}


async def _move_table(source: apsw.Connection, tx: Transaction, table: str, progress: Progress) -> int:
    columns = await tx.fetch(COLUMNS, table)
    names = ", ".join(f'"{name}"' for name, _, _ in columns)
    insert = Bulk(
        ",".join(f'"{name}" {kind}' for name, kind, _ in columns),
        f'INSERT INTO "{table}" ({names}) SELECT * FROM batch',
    )
    flags = [n for n, (_, kind, _) in enumerate(columns) if kind == "bool"]
    # A migration may have laid down rows of its own.
    await tx.execute(f'DELETE FROM "{table}"')
    sent, stored = _Sum(), _Sum()
    cursor = source.execute(f'SELECT {names} FROM "{table}"')
    while rows := _with_booleans(list(islice(cursor, ROWS_PER_STEP)), flags):
        await tx.fetch_bulk(insert, rows)
        progress(sent.add(rows))

    await tx.execute(f'DECLARE "all_{table}" NO SCROLL CURSOR FOR SELECT {names} FROM "{table}"')
    while read := await tx.fetch(f'FETCH {ROWS_PER_STEP} FROM "all_{table}"'):
        progress(stored.add(read))
    await tx.execute(f'CLOSE "all_{table}"')
    if (sent.count, sent.total) != (stored.count, stored.total):
        raise CannotStart(f"Table {table} reads back differently from PostgreSQL, so nothing was kept.")

    for name in (name for name, _, is_identity in columns if is_identity):
        # SQLite's own counter, since the highest number may have been deleted, and must not be used again.
        for (last,) in source.execute("SELECT seq FROM sqlite_sequence WHERE name = ? AND seq > 0", (table,)):
            await tx.fetch("SELECT setval(pg_get_serial_sequence($1, $2), $3)", table, name, last)
    return sent.count


def _with_booleans(rows: list[Row], flags: Sequence[int]) -> list[Row]:
    if not (rows and flags):
        return rows
    columns = list(zip(*rows, strict=True))
    for n in flags:
        columns[n] = tuple(None if value is None else bool(value) for value in columns[n])
    return list(zip(*columns, strict=True))


class _Sum:
    """A checksum of rows that ignores their order."""

    def __init__(self) -> None:
        self.count = self.total = 0

    def add(self, rows: Sequence[Row]) -> int:
        self.count += len(rows)
        self.total += sum(int.from_bytes(hashlib.blake2b(msgpack.encode(row)).digest()) for row in rows)
        return len(rows)
