"""Fails any test in which SQLite's event loop or writer runs a statement that scans a table that grows.

Such a statement is instant on a test's few rows, and stops a real server. Long reads belong in `db.scan`.
"""

import inspect
import re
from pathlib import Path

import pytest

from laurels.store import journaled, schema, sqlite, sqlite_connections

TABLES = set(re.findall(r"CREATE TABLE (\w+)", "".join(schema.migrations().values()))) - {"paces"}
# Tables and partial indexes with a row for each shard, each admin's session, or each job under way.
SMALL = {"installation", "shards", "webhook_positions", "queue_offsets", "passes"}
SMALL |= {"erasures", "running_voids", "deleted_boards"}
DRIVER_FILES = {__file__, journaled.__file__, sqlite.__file__, sqlite_connections.__file__}

_explained = set()


def scanned(connection, sql, args):
    """The tables that grow, and that the statement walks from one end."""
    plan = [row[-1] for row in connection.raw.execute(f"EXPLAIN QUERY PLAN {sql}", args)]
    aliases = {
        alias: table for table, alias in re.findall(r"(?=\b(\w+) (?:AS )?(\w+))", sql) if table in TABLES
    }
    scans = [step for step in map(str.split, plan) if step[0] == "SCAN" or "AUTOMATIC" in step]
    return {aliases.get(step[1], step[1]) for step in scans if step[-1] not in SMALL} & (TABLES - SMALL)


def _is_the_tests_own():
    frame = inspect.currentframe()
    while frame.f_code.co_filename in DRIVER_FILES:
        frame = frame.f_back
    return Path(frame.f_code.co_filename).is_relative_to(Path(__file__).parent)


@pytest.fixture(autouse=True)
def no_scans_on_the_event_loop(monkeypatch):
    run, found = sqlite_connections.Connection.run, []

    def explaining(connection, sql, args=()):
        is_new = sql not in _explained and type(connection) is not sqlite_connections.Connection
        if is_new and re.match(r"\s*(WITH|SELECT|INSERT|UPDATE|DELETE)\b", sql) and not _is_the_tests_own():
            _explained.add(sql)
            if tables := scanned(connection, sql, args):
                found.append(f"scans {tables}: {sql[-400:]}")
        return run(connection, sql, args)

    monkeypatch.setattr(sqlite_connections.Connection, "run", explaining)
    yield
    assert not found, found
