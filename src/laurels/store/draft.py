"""A transaction that takes no lock: it reads rows by key, and only notes what it would write.

Its reads are sound if its shard's head has not moved, which `Database.commit_if` checks.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NoReturn

from laurels.store.database import Bulk, Patch, Reader, Row, Rows, Table, Writes

MAX_STEADY_ROWS = 1024


class NeedsLock(Exception):
    """The work asked for more than a draft can do."""


class Draft:
    """It reads as if the draft `before` it had committed, which may still be under way."""

    def __init__(self, db: Reader, before: Draft | None = None) -> None:
        self._db = db
        self.writes: Writes = {}
        self._earlier = Rows()
        if before:
            self._earlier.add(before.writes)
        self._steady: dict[Table, dict[Row, Row]] = before._steady if before else defaultdict(dict)

    async def find(self, table: Table, keys: Collection[Row]) -> dict[Row, Row]:
        if not table.steady:
            return await self._earlier.find(table, keys, self._db)
        known = self._steady[table]
        if len(known) > MAX_STEADY_ROWS:
            known.clear()
        if missing := [key for key in keys if key not in known]:
            known |= await self._db.find(table, missing)
        return {key: known[key] for key in keys if key in known}

    def write(self, bulk: Bulk, rows: Sequence[Row], *args: Any) -> None:
        if not isinstance(bulk, Table | Patch):
            raise NeedsLock
        if rows:
            self.writes.setdefault(bulk, []).extend(rows)

    async def fetch_bulk(self, bulk: Bulk, rows: Sequence[Row], *args: Any) -> Sequence[Row]:
        if rows:
            raise NeedsLock
        return []

    async def _refuse(self, *_: Any) -> NoReturn:
        raise NeedsLock

    fetch = execute = script = lock_schema = _refuse
