"""PostgreSQL 14 or later, shared by any number of processes.

Reads have a pool of their own, so they never queue behind transactions that wait for a lock. Once the server
stops answering, calls fail at once until a probe gets through. A process that stalls loses its locks.
"""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import lru_cache, partial
from time import monotonic
from typing import Any

import asyncpg

from laurels.domain.errors import CannotStart, DatabaseDown, Invalid
from laurels.store.database import Bulk, Database, Row, Table, Writes
from laurels.store.postgres_pool import Pool

CONNECTIONS_PER_POOL = 8
READ_SECONDS = 5
WRITE_SECONDS = 30
SCAN_SECONDS = 3600
STALLED_SECONDS = 5
PROBE_EVERY_SECONDS = 0.2
# A plan made while a table was small must not outlive its growth.
REPLAN_AFTER_SECONDS = 5
SESSION = {
    "application_name": "laurels",
    "default_transaction_isolation": "read committed",
    "idle_in_transaction_session_timeout": f"{STALLED_SECONDS}s",
    "tcp_user_timeout": "10s",
    # Every statement is written to walk an index, whatever the statistics say.
    "plan_cache_mode": "force_generic_plan",
    "random_page_cost": "1",
    **dict.fromkeys(["jit", "enable_seqscan", "enable_hashjoin", "enable_mergejoin"], "off"),
}
LEADER_SESSION = SESSION | {"idle_session_timeout": "20s"}
DURABLE = (
    "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
)
# The server's timeout misses a client that stalls after preparing a statement, or amid its rows.
END_STALLED = f"""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = 'laurels' AND usename = current_user AND wait_event_type = 'Client'
      AND state_change < now() - interval '{STALLED_SECONDS} s' AND pid IN (
          SELECT unnest(pg_blocking_pids(pid)) FROM pg_stat_activity WHERE wait_event_type = 'Lock'
      )"""
# SQLSTATEs: connection, read-only, idle too long, login, no database, deadlock, resources, shutdown, disk.
PASSING_STATES = ("08", "25006", "25P", "28", "3D", "40", "53", "55P03", "57", "58")
DRIVER_ERRORS = (
    OSError,
    asyncpg.PostgresError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    AttributeError,  # from a connection that is terminated between preparing a statement and running it
)
DOWN = "PostgreSQL is unavailable. Send the same request again."

log = logging.getLogger(__name__)


def _array_types(bulk: Bulk) -> Collection[str]:
    """A table's rows travel whole, in one array, which costs both ends less than one for each column."""
    return [bulk.name] if isinstance(bulk, Table) else bulk.columns.values()


def _arrays(bulk: Bulk, rows: Sequence[Row]) -> Iterable[Sequence[Any]]:
    return [rows] if isinstance(bulk, Table) else zip(*bulk.sent(rows), strict=True)


def _with_batch(bulk: Bulk, arg_count: int, taken: int = 0, where: str = "") -> str:
    """Parameters follow the `taken` ones: the statement's own, then its arrays."""
    sql = re.sub(r"\$(\d+)", lambda number: f"${int(number[1]) + taken}", bulk.sql)
    arrays = [f"${n}::{kind}[]" for n, kind in enumerate(_array_types(bulk), taken + arg_count + 1)]
    source = f"SELECT * FROM unnest({', '.join(arrays)}) {where}"
    return f"WITH batch({', '.join(bulk.columns)}) AS ({source}) {sql}"


_bulk_sql = lru_cache(maxsize=1024)(_with_batch)


@lru_cache(maxsize=1024)
def _one_statement(writes: tuple[tuple[Bulk, int], ...], guard: Table | None = None) -> str:
    """With a `guard`, the first parameters are a row of it, and nothing happens unless it has that row."""
    parts, taken, where = [], 0, ""
    if guard:
        same = " AND ".join(f"{name} = ${n}" for n, name in enumerate(guard.columns, 1))
        parts.append(f"guard AS (SELECT FROM {guard.name} WHERE {same} {'FOR UPDATE' if writes else ''})")
        taken, where = len(guard.columns), "WHERE EXISTS (SELECT FROM guard)"
    for n, (bulk, arg_count) in enumerate(writes):
        parts.append(f"write_{n} AS ({_with_batch(bulk, arg_count, taken, where)})")
        taken += arg_count + len(_array_types(bulk))
    return f"WITH {', '.join(parts)} SELECT {where}"


class _Reads:
    def __init__(self, source: Any, guarded: Callable[..., Awaitable[Any]]) -> None:
        self._source, self._guarded = source, guarded

    async def fetch(self, sql: str, *args: Any) -> Sequence[Row]:
        return list(map(tuple, await self._guarded(self._source.fetch, sql, *args)))

    async def fetch_bulk(self, bulk: Bulk, rows: Sequence[Row], *args: Any) -> Sequence[Row]:
        return await self.fetch(_bulk_sql(bulk, len(args)), *args, *_arrays(bulk, rows)) if rows else []

    async def find(self, table: Table, keys: Collection[Row]) -> dict[Row, Row]:
        return dict(table.keyed(await self.fetch_bulk(table.finding, list(keys))))


class _Transaction(_Reads):
    def __init__(self, connection: Any, guarded: Callable[..., Awaitable[Any]]) -> None:
        super().__init__(connection, guarded)
        self._pending: dict[tuple[Bulk, Row], list[Row]] = {}

    async def execute(self, sql: str, *args: Any) -> None:
        await self._guarded(self._source.execute, sql, *args)

    async def script(self, sql: str) -> None:
        await self._guarded(partial(self._source.execute, timeout=SCAN_SECONDS), sql)

    async def lock_schema(self) -> None:
        await self.script("SELECT pg_advisory_xact_lock(hashtext('laurels'), hashtext(current_schema()))")

    def write(self, bulk: Bulk, rows: Sequence[Row], *args: Any) -> None:
        if rows:
            self._pending.setdefault((bulk, args), []).extend(rows)

    async def commit(self) -> None:
        if pending := self._pending:
            sql = _one_statement(tuple((bulk, len(args)) for bulk, args in pending))
            values = [v for (bulk, args), rows in pending.items() for v in (*args, *_arrays(bulk, rows))]
            await self.execute(sql, *values)
        await self.execute("COMMIT")


class Postgres(_Reads, Database):
    kind = "postgresql"

    def __init__(self, url: str) -> None:
        self._connecting: dict[str, Any] = {
            "dsn": url,
            "timeout": READ_SECONDS,
            "target_session_attrs": "primary",
        }
        self._readers, self._writers = self._pool(READ_SECONDS), self._pool(WRITE_SECONDS)
        super().__init__(self._readers, self._translated)
        self._leader: asyncpg.Connection[asyncpg.Record] | None = None
        self._asking_to_lead = asyncio.Lock()
        self._probe: asyncio.Task[None] | None = None
        self._watch: asyncio.Task[None] | None = None
        self._began: dict[Any, float] = {}

    def _pool(self, seconds: float) -> Pool:
        async def keep_session(_: object) -> None:
            """The pool's own reset would cost a round trip on every use."""

        pool = asyncpg.create_pool(
            **self._connecting,
            min_size=0,
            max_size=CONNECTIONS_PER_POOL,
            command_timeout=seconds,
            statement_cache_size=512,
            max_cached_statement_lifetime=REPLAN_AFTER_SECONDS,
            server_settings=SESSION,
            init=lambda connection: connection.execute(DURABLE),
            reset=keep_session,
        )
        return Pool(pool)

    async def start(self) -> None:
        await self._readers.raw
        await self._writers.raw
        try:
            encoding = await self._readers.raw.fetchval("SHOW server_encoding")
        except ValueError:
            # Its text may quote the password.
            raise CannotStart("--database must be like postgresql://user:password@host:5432/name.") from None
        except DRIVER_ERRORS as error:
            raise CannotStart(f"Cannot use PostgreSQL: {error!r}. Check --database.") from None
        if encoding != "UTF8":
            raise CannotStart(f"The database's encoding is {encoding}. Create it with ENCODING 'UTF8'.")
        self._watch = asyncio.create_task(self._look_after())

    async def _look_after(self) -> None:
        while True:
            await asyncio.sleep(1)
            with suppress(DatabaseDown, *DRIVER_ERRORS):
                await self._readers.put_back()
                await self._writers.put_back()
                if any(monotonic() - began > 1 for began in self._began.values()):
                    await self.fetch(END_STALLED)

    async def scan(self, sql: str, *args: Any) -> Sequence[Row]:
        rows = await self._translated(partial(self._readers.fetch, timeout=SCAN_SECONDS), sql, *args)
        return list(map(tuple, rows))

    async def look_up(self, bulk: Bulk, rows: Sequence[Row], *args: Any) -> Sequence[Row]:
        return await self.fetch_bulk(bulk, rows, *args)

    @asynccontextmanager
    async def _writer(self) -> AsyncIterator[_Transaction]:
        connection = await self._translated(self._writers.acquire)
        self._began[connection] = monotonic()
        sound = False
        try:
            yield _Transaction(connection, self._translated)
            sound = True
        finally:
            del self._began[connection]
            # A connection that cannot roll back is closed by the pool, which rolls back as well.
            with suppress(*DRIVER_ERRORS):
                try:
                    if connection.is_in_transaction():
                        await connection.execute("ROLLBACK", timeout=READ_SECONDS)
                finally:
                    await self._writers.release(connection, sound)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[_Transaction]:
        async with self._writer() as tx:
            await tx.execute("BEGIN")
            yield tx
            await tx.commit()

    async def commit_if(self, table: Table, expected: Row, writes: Writes) -> bool:
        sql = _one_statement(tuple((each, 0) for each in writes), table)
        arrays = [*_arrays(each, rows) for each, rows in writes.items()]
        async with self._writer() as connection:
            return bool(await connection.fetch(sql, *expected, *arrays))

    async def leads(self, job: str) -> bool:
        async with self._asking_to_lead:
            return await self._translated(self._try_to_lead, job)

    async def _try_to_lead(self, job: str) -> bool:
        """The lock lasts as long as its connection, which is therefore in no pool."""
        if self._leader is None or self._leader.is_closed():
            self._leader = await asyncpg.connect(
                **self._connecting, server_settings=LEADER_SESSION, max_cached_statement_lifetime=0
            )
        sql = "SELECT pg_try_advisory_lock(hashtextextended(current_schema() || ' laurels ' || $1, 0))"
        try:
            return bool(await self._leader.fetchval(sql, job, timeout=READ_SECONDS))
        except DRIVER_ERRORS:
            # Most likely the server has just ended the session, and its locks with it.
            self._stop_leading()
            return False

    async def _translated[T](self, call: Callable[..., Awaitable[T]], *args: Any) -> T:
        if self._probe:
            raise DatabaseDown(DOWN)
        try:
            return await call(*args)
        except asyncpg.CharacterNotInRepertoireError:
            raise Invalid("Text must not contain the character U+0000. Remove it.") from None
        except DRIVER_ERRORS as error:
            state = getattr(error, "sqlstate", None)
            if isinstance(error, ValueError) or (state and not state.startswith(PASSING_STATES)):
                raise
            if not self._probe:
                log.warning("PostgreSQL failed", extra={"cause": repr(error)})
                if isinstance(error, OSError | asyncpg.ReadOnlySQLTransactionError):
                    self._probe = asyncio.create_task(self._await_return())
            raise DatabaseDown(DOWN) from error

    async def _await_return(self) -> None:
        while True:
            try:
                (await asyncpg.connect(**self._connecting)).terminate()
                break
            except asyncpg.TooManyConnectionsError:
                break
            except DRIVER_ERRORS:
                # Their callers would wait out a long timeout.
                for connection in self._began:
                    with suppress(asyncpg.InterfaceError):
                        connection.terminate()
            await asyncio.sleep(PROBE_EVERY_SECONDS)
        # After a failover the old connections lead nowhere, or to a standby.
        await self._readers.expire()
        await self._writers.expire()
        self._stop_leading()
        self._probe = None
        log.info("PostgreSQL answers again")

    def _stop_leading(self) -> None:
        if self._leader:
            self._leader.terminate()

    async def close(self) -> None:
        for task in filter(None, (self._probe, self._watch)):
            task.cancel()
        self._stop_leading()
        self._readers.raw.terminate()
        self._writers.raw.terminate()
