"""Finals and snapshots."""

from collections.abc import Sequence
from itertools import batched

from msgspec import structs

from laurels.domain.closing import Progress
from laurels.domain.frozen import CHUNK_KEYS, Frozen
from laurels.store import players
from laurels.store.database import Bulk, Database, Reader, Row, Transaction

ADD_CHUNKS = Bulk(
    "ranking BIGINT, final BOOLEAN, number BIGINT, keys BYTEA",
    "INSERT INTO frozen_chunks SELECT * FROM batch",
)
LARGER = Bulk(
    "id BIGINT",
    """SELECT id, board, window_name, period, segment FROM batch JOIN rankings USING (id)
       WHERE stage < $1 AND (
           SELECT player FROM entries WHERE ranking = rankings.id AND NOT hidden
           ORDER BY player LIMIT 1 OFFSET $2
       ) IS NOT NULL""",
)
STORED_KEYS = Bulk(
    "player BIGINT",
    "SELECT key FROM batch JOIN entries e ON e.ranking = $1 AND e.player = batch.player WHERE NOT hidden",
)
MODERATED = Bulk(
    "number BIGINT",
    """SELECT number FROM batch JOIN players USING (number)
       WHERE banned OR id IS NULL OR removed_from IS NOT NULL""",
)


async def find(db: Reader, ranking: int, *, final: bool) -> Frozen | None:
    sql = "SELECT total, version, at_ms, stride, samples FROM frozen WHERE ranking = $1 AND final = $2"
    rows = await db.fetch(sql, ranking, final)
    return Frozen(*rows[0]) if rows else None


async def keys(db: Reader, ranking: int, start: int, stop: int, *, final: bool) -> bytes:
    """The chunks numbered [`start`, `stop`), end to end."""
    rows = await db.fetch(
        """SELECT keys FROM frozen_chunks
           WHERE ranking = $1 AND final = $2 AND number >= $3 AND number < $4 ORDER BY number""",
        ranking, final, start, stop,
    )  # fmt: skip
    return b"".join(chunk for (chunk,) in rows)


async def save(
    tx: Transaction, ranking: int, first: int, keys: Sequence[bytes], whole: Frozen | None, *, final: bool
) -> None:
    """Stores sorted keys as the chunks from number `first` on. `whole` comes with the last of them."""
    chunks = [b"".join(chunk) for chunk in batched(keys, CHUNK_KEYS)]
    tx.write(ADD_CHUNKS, [(ranking, final, number, chunk) for number, chunk in enumerate(chunks, first)])
    if whole:
        sql = "INSERT INTO frozen VALUES ($1, $2, $3, $4, $5, $6, $7)"
        await tx.execute(sql, ranking, final, *structs.astuple(whole))


async def drop_snapshot(tx: Transaction, ranking: int) -> None:
    for table in ("frozen", "frozen_chunks"):
        await tx.execute(f"DELETE FROM {table} WHERE ranking = $1 AND final = $2", ranking, False)


async def unfrozen(db: Reader, period: Progress, limit: int) -> Sequence[Row]:
    """The ids and segments of the period's rankings that have no whole final yet."""
    return await db.fetch(
        """SELECT id, segment FROM rankings WHERE board = $1 AND window_name = $2 AND period = $3
           AND NOT EXISTS (SELECT 1 FROM frozen WHERE ranking = rankings.id AND final = $4) LIMIT $5""",
        period.board, period.window, period.period, True, limit,
    )  # fmt: skip


async def reached(db: Reader, ranking: int) -> tuple[int, bytes]:
    """How many chunks of the final are stored, and the last of them."""
    sql = """SELECT number + 1, keys FROM frozen_chunks WHERE ranking = $1 AND final = $2
             ORDER BY number DESC LIMIT 1"""
    rows = await db.fetch(sql, ranking, True)
    return rows[0] if rows else (0, b"")


async def first_keys(db: Database, ranking: int, width: int) -> bytes:
    """The first key of each of the final's chunks."""
    sql = "SELECT substr(keys, 1, $3) FROM frozen_chunks WHERE ranking = $1 AND final = $2 ORDER BY number"
    return b"".join(key for (key,) in await db.scan(sql, ranking, True, width))


async def larger_than(db: Reader, ids: Sequence[int], entries: int, before_stage: int) -> Sequence[Row]:
    """The ids and names of those of these rankings that show more entries than this."""
    return await db.fetch_bulk(LARGER, list(zip(ids, strict=True)), before_stage, entries)


async def stored_keys(db: Reader, ranking: int, numbers: Sequence[int]) -> list[bytes]:
    """These players' keys as they are now, unless they are hidden or gone."""
    return [key for (key,) in await db.fetch_bulk(STORED_KEYS, list(zip(numbers, strict=True)), ranking)]


async def gaps(db: Reader, board: int, numbers: Sequence[int]) -> set[int]:
    """Those of these players who are now erased, or hidden on the board."""
    moderated = await db.fetch_bulk(MODERATED, list(zip(numbers, strict=True)))
    if not moderated:
        return set()
    found = await players.by_number(db, [number for (number,) in moderated])
    return {number for number, player in found.items() if player.id is None or player.hidden_on(board)}
