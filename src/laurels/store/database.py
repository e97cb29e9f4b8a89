"""What a database driver provides. It raises `DatabaseDown` when it cannot reach or write its data."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from itertools import filterfalse
from operator import itemgetter
from typing import Any, Protocol

type Row = tuple[Any, ...]


class Bulk:
    """A statement over many rows at once, which it reads from the table `batch`.

    A driver may split the rows over several runs, so each row's effect must stand alone.

    >>> Bulk("player BIGINT", "SELECT key FROM batch JOIN entries USING (player) WHERE ranking = $1")
    """

    def __init__(self, columns: str, sql: str) -> None:
        self.columns = dict(column.split() for column in columns.split(","))
        self.declared, self.sql = columns, sql

    def sent(self, rows: Sequence[Row]) -> Sequence[Row]:
        """What `batch` holds when these rows are written."""
        return rows


class Table(Bulk):
    """Rows that are found by `key`, a run of the columns. As a statement, it inserts them.

    A table that is written must list every column, in the schema's order.
    `steady` rows change only while every shard is locked.

    >>> Table("entries", "ranking BIGINT, player BIGINT, key BYTEA", "ranking, player").key
    slice(0, 2, None)
    """

    def __init__(
        self, name: str, columns: str, key: str, on_conflict: str = "", steady: bool = False
    ) -> None:
        upsert = on_conflict and f"WHERE true ON CONFLICT {on_conflict}"
        super().__init__(columns, f"INSERT INTO {name} SELECT * FROM batch {upsert}")
        self.name, self.steady, self.source = name, steady, self
        names, keys = list(self.columns), key.split(", ")
        self.key = slice(names.index(keys[0]), names.index(keys[-1]) + 1)
        self.finding = Bulk(
            ",".join(f"{each} {self.columns[each]}" for each in keys),
            f"SELECT {', '.join(names)} FROM batch JOIN {name} USING ({key})",
        )

    def by(self, key: str) -> Table:
        """The same rows, to be found by another key."""
        view = Table(self.name, self.declared, key)
        view.source = self
        return view

    async def holds(self, db: Reader, row: Row) -> bool:
        return await db.find(self, [key := row[self.key]]) == {key: row}

    def keyed(self, rows: Sequence[Row]) -> Iterable[tuple[Row, Row]]:
        return zip(map(itemgetter(self.key), rows), rows, strict=True)


class Patch(Bulk):
    """A cheaper way to write whole rows of a table, if they exist and differ in one column alone."""

    def __init__(self, source: Table, key: str, column: str) -> None:
        super().__init__(
            ",".join(f"{each} {source.columns[each]}" for each in (key, column)),
            f"UPDATE {source.name} AS t SET {column} = batch.{column} FROM batch WHERE t.{key} = batch.{key}",
        )
        self.source = source
        self._cut = itemgetter(*map(list(source.columns).index, self.columns))

    def sent(self, rows: Sequence[Row]) -> Sequence[Row]:
        return list(map(self._cut, rows))


# One commit's rows, by the statement that writes them. No two statements touch one row.
type Writes = dict[Table | Patch, list[Row]]


class Rows:
    """Rows that the database does not have yet, oldest first. They are indexed only when looked for."""

    def __init__(self) -> None:
        self.tables: dict[Table, list[Row]] = {}
        # Each with how many of its table's rows it covers.
        self._indexes: dict[Table, tuple[dict[Row, Row], int]] = {}

    def add(self, writes: Writes) -> None:
        for statement, rows in writes.items():
            self.tables.setdefault(statement.source, []).extend(rows)

    def after(self, first: Mapping[Table, Sequence[Row]]) -> Rows:
        """Those that came after these first ones."""
        later = Rows()
        for table, rows in self.tables.items():
            if rest := rows[len(first.get(table, ())) :]:
                later.tables[table] = rest
        return later

    def of(self, table: Table) -> Mapping[Row, Row]:
        """The latest row with each key."""
        rows = self.tables.get(table.source, ())
        index, covered = self._indexes.get(table) or ({}, 0)
        if covered < len(rows):
            index.update(table.keyed(rows[covered:]))
            self._indexes[table] = index, len(rows)
        return index

    async def find(self, table: Table, keys: Collection[Row], db: Reader) -> dict[Row, Row]:
        """As the database will answer once it has these rows."""
        if not keys:
            return {}
        own = self.of(table)
        if not (own and (found := {key: own[key] for key in filter(own.__contains__, keys)})):
            return await db.find(table, keys)
        return found | await db.find(table, [*filterfalse(found.__contains__, keys)])


class Reader(Protocol):
    async def find(self, table: Table, keys: Collection[Row]) -> dict[Row, Row]:
        """Those that exist, by key."""

    async def fetch(self, sql: str, *args: Any) -> Sequence[Row]: ...

    async def fetch_bulk(self, bulk: Bulk, rows: Sequence[Row], *args: Any) -> Sequence[Row]: ...


class Transaction(Reader, Protocol):
    async def execute(self, sql: str, *args: Any) -> None: ...

    async def script(self, sql: str) -> None:
        """Runs several statements, such as a migration."""

    async def lock_schema(self) -> None:
        """Waits until no other process is migrating."""

    def write(self, bulk: Bulk, rows: Sequence[Row], *args: Any) -> None:
        """Runs with the commit, so this transaction's reads do not see it. No two may touch one row."""


class Database(Reader, Protocol):
    """`fetch` is for a few indexed rows: it may run on the event loop.

    Only a driver with a journal has unfiled rows. The others inherit the next three methods.
    """

    kind: str

    @property
    def filed(self) -> Database:
        """The same, but it may lack the rows of the last seconds' `commit_if`s, and never waits for them."""
        return self

    async def file(self) -> None:
        """Returns once `filed` has every commit so far."""
        return

    def unfiled(self, table: Table) -> Mapping[Row, Row]:
        """The rows that `filed` lacks, by key."""
        return {}

    async def scan(self, sql: str, *args: Any) -> Sequence[Row]:
        """A read that may take long. It sees at least what has been committed so far."""

    async def look_up(self, bulk: Bulk, rows: Sequence[Row], *args: Any) -> Sequence[Row]:
        """As `fetch_bulk`, for a SELECT with no order. It may run in a thread, and see later commits."""

    def transaction(self) -> AbstractAsyncContextManager[Transaction]:
        """Durable once it exits. They do not nest."""

    async def commit_if(self, table: Table, expected: Row, writes: Writes) -> bool:
        """Commits the rows in one step, unless the table's row differs from `expected`. Durable once True."""

    async def leads(self, job: str) -> bool:
        """Whether this process is the one that runs the job. Ask before each run."""

    async def close(self) -> None: ...
