"""The sort keys of recent submissions, read newest first in the order of the table itself."""

from collections.abc import AsyncIterator

from laurels.domain.submissions import CARRIED, VOIDED
from laurels.store import log
from laurels.store.database import Database

# SQLite sorts this many in memory.
SERIALS_PER_SCAN = 20_000

KEYS = f"""
    SELECT board, max(accepted_ms), CAST(string_agg(
        CASE WHEN accepted_ms >= $3 AND marks & {VOIDED | CARRIED} = 0 THEN key END, ''
    ) AS BYTEA)
    FROM (SELECT board + 0 AS board, accepted_ms, marks, key FROM submissions WHERE id >= $1 AND id < $2) AS s
    GROUP BY board"""


async def keys(db: Database, since_ms: int) -> AsyncIterator[dict[int, bytes]]:
    """In runs: each board's keys, end to end."""
    serials = [head.submission_serial for head in await log.heads(db)]
    step = max(SERIALS_PER_SCAN // len(serials), 1)
    for end in range(max(serials) + 1, 0, -step):
        rows = await db.scan(KEYS, end - step << 8, end << 8, since_ms)
        yield {board: packed for board, _, packed in rows if packed}
        # Ids follow time within a shard, so a run that is all old ends the search once it spans every shard.
        if rows and end <= min(serials) + 1 and all(latest_ms < since_ms for _, latest_ms, _ in rows):
            return
