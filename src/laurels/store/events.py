"""Reading and pruning events. Every statement is a seek, however many rows of other types lie between."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import product

from msgspec import Struct

from laurels.store import games
from laurels.store.database import Bulk, Reader, Transaction
from laurels.store.log import SEQ_BITS
from laurels.wire.events import EventType

POSITION = f"(shard << {SEQ_BITS} | seq)"
BYTES_PER_READ = 16_384

# An event type and a shard. Within a game, its rows are in order of seq.
type Lane = tuple[EventType, int]

LAST_SEQS = Bulk(
    "type TEXT, shard BIGINT",
    """SELECT type, shard, (
           SELECT seq FROM events e WHERE e.game = $1 AND e.type = batch.type AND e.shard = batch.shard
           ORDER BY seq DESC LIMIT 1
       ) FROM batch""",
)
TIMES = Bulk(
    "type TEXT, shard BIGINT, seq BIGINT",
    """SELECT e.shard, e.at_ms FROM batch JOIN events e
       ON e.game = $1 AND e.type = batch.type AND e.shard = batch.shard AND e.seq = batch.seq""",
)
ROW = "game TEXT, type TEXT, shard BIGINT, seq BIGINT"
# From a batch, because with a subquery on the table itself SQLite scans all of it.
DELETE = Bulk(ROW, "DELETE FROM events WHERE (game, type, shard, seq) IN (SELECT * FROM batch)")
NOTE_PRUNED = Bulk(
    ROW,
    """INSERT INTO pruned_events SELECT game, type, shard, seq, (
           SELECT coalesce(max(step), 0) + 1 FROM pruned_events p WHERE p.game = batch.game
       ) FROM batch WHERE true ON CONFLICT (game, type, shard) DO UPDATE SET step = excluded.step,
           seq = CASE WHEN excluded.seq > pruned_events.seq THEN excluded.seq ELSE pruned_events.seq END""",
)


class EventRow(Struct, gc=False):
    """`items` is a MessagePack list."""

    type: EventType
    shard: int
    seq: int
    at_ms: int
    items: bytes


async def shards(db: Reader) -> range:
    """Every shard that may have events, even one that a reshard has done away with."""
    [(last,)] = await db.fetch(f"SELECT max({POSITION}) FROM events")
    return range(0 if last is None else (last >> SEQ_BITS) + 1)


async def last_seqs(db: Reader, game_id: str, types: Sequence[EventType], among: range) -> dict[Lane, int]:
    found = await db.fetch_bulk(LAST_SEQS, list(product(types, among)), game_id)
    return {(kind, shard): seq for kind, shard, seq in found if seq}


async def between(db: Reader, game_id: str, lane: Lane, first: int, last: int, limit: int) -> list[EventRow]:
    """Stops short of `limit` once the rows are large, as those of full batches are."""
    rows = await db.fetch(
        f"""SELECT type, shard, seq, at_ms, items FROM events
            WHERE game = $1 AND type = $2 AND shard = $3 AND seq BETWEEN $4 AND (
                SELECT max(seq) FROM (
                    SELECT seq, sum(size) OVER (ORDER BY seq) - size AS ahead FROM (
                        SELECT seq, length(items) AS size FROM events
                        WHERE game = $1 AND type = $2 AND shard = $3 AND seq BETWEEN $4 AND $5
                        ORDER BY seq LIMIT $6
                    ) AS sized
                ) AS summed WHERE ahead < {BYTES_PER_READ}
            ) ORDER BY seq""",
        game_id, *lane, first, last, limit,
    )  # fmt: skip
    return [EventRow(*row) for row in rows]


async def times(db: Reader, game_id: str, rows: Iterable[tuple[EventType, int, int]]) -> dict[int, int]:
    """When these rows, one in each shard, were written."""
    return {shard: at_ms for shard, at_ms in await db.fetch_bulk(TIMES, list(rows), game_id)}  # noqa: C416


async def pruned(db: Reader, game_id: str) -> dict[Lane, tuple[int, int]]:
    """Each lane's latest pruned seq, and the step that last pruned it."""
    rows = await db.fetch("SELECT type, shard, seq, step FROM pruned_events WHERE game = $1", game_id)
    return {(kind, shard): (seq, step) for kind, shard, seq, step in rows}


async def any_before(db: Reader, kind: EventType, before_ms: int) -> bool:
    sql = "SELECT 1 FROM events WHERE type = $1 AND at_ms < $2 ORDER BY at_ms LIMIT 1"
    return bool(await db.fetch(sql, kind, before_ms))


async def prune(tx: Transaction, kind: EventType, before_ms: int, limit: int) -> None:
    sql = "SELECT game, type, shard, seq FROM events WHERE type = $1 AND at_ms < $2 ORDER BY at_ms LIMIT $3"
    rows = await tx.fetch(sql, kind, before_ms, limit)
    latest: defaultdict[tuple[str, int], int] = defaultdict(int)
    for game_id, _, shard, seq in rows:
        latest[game_id, shard] = max(latest[game_id, shard], seq)
    # Two pruners at once would otherwise give out one step twice.
    for game_id in sorted({game_id for game_id, _ in latest}):
        await games.lock(tx, game_id)
    tx.write(DELETE, rows)
    tx.write(NOTE_PRUNED, [(game_id, kind, shard, seq) for (game_id, shard), seq in latest.items()])
