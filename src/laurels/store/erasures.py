"""Finds and deletes everything that is held about a player."""

from collections.abc import Sequence

from laurels.domain.players import Player
from laurels.store import queue
from laurels.store.database import Bulk, Database, Reader, Row, Transaction

ROWS_PER_STEP = 1000

ENTRIES = Bulk(
    "ranking BIGINT",
    """SELECT r.board, r.window_name, r.period, r.segment, e.key, e.metadata
       FROM batch JOIN entries e ON e.ranking = batch.ranking AND e.player = $1
       JOIN rankings r ON r.id = e.ranking""",
)


async def ranking_lists(db: Database, player: int) -> list[bytes]:
    rows = await db.scan("SELECT DISTINCT rankings FROM submissions WHERE player = $1", player)
    return [rankings for (rankings,) in rows]


async def entries_in(db: Reader, player: int, rankings: Sequence[int]) -> Sequence[Row]:
    """Board number, window, period, segment, key and metadata."""
    return await db.fetch_bulk(ENTRIES, list(zip(rankings, strict=True)), player)


async def disown(tx: Transaction, player: Player, alias: bytes) -> None:
    """Frees the player's digest, and deletes all but their entries and submissions."""
    number = player.number
    await tx.execute("UPDATE players SET digest = $2 WHERE number = $1", number, alias)
    await tx.execute("DELETE FROM friends WHERE player = $1", player.digest)
    await queue.forget_player(tx, player.digest)
    await tx.execute("DELETE FROM flags WHERE player = $1", number)
    await tx.execute("DELETE FROM refolds WHERE player = $1", number)
    await tx.execute("UPDATE actions SET reason = NULL, details = $2 WHERE player = $1", number, b"{}")
    await tx.execute("INSERT INTO erasures VALUES ($1)", number)


async def pending(db: Reader) -> list[int]:
    return [player for (player,) in await db.fetch("SELECT player FROM erasures LIMIT 100")]


async def delete_submissions(tx: Transaction, player: int) -> bool:
    """True while there is more to do."""
    deleted = await tx.fetch(
        f"""DELETE FROM submissions WHERE id IN (
                SELECT id FROM submissions WHERE player = $1 LIMIT {ROWS_PER_STEP}
            ) RETURNING 1""",
        player,
    )
    if not deleted:
        await tx.execute("DELETE FROM erasures WHERE player = $1", player)
    return bool(deleted)
