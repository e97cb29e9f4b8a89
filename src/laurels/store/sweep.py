"""Deletes what nothing refers to any more, a bounded number of rows at a time."""

from laurels.domain.rankings import RankingName, Stage
from laurels.store.database import Reader, Transaction

ROWS_PER_STEP = 1000
CHUNKS_PER_STEP = 20


async def deleted_boards(db: Reader) -> list[int]:
    return [number for (number,) in await db.fetch("SELECT number FROM boards WHERE id IS NULL LIMIT 100")]


async def abandon_rankings(tx: Transaction, board: int) -> list[int]:
    """Stops any freeze or snapshot of the board's rankings from storing more, and returns their ids."""
    sql = "UPDATE rankings SET stage = $2, due_ms = NULL WHERE board = $1 RETURNING id"
    return [id_ for (id_,) in await tx.fetch(sql, board, Stage.PRUNED)]


async def drop_rankings(tx: Transaction, board: int) -> list[RankingName]:
    """For a board that has no entry and no final."""
    for ranking in await abandon_rankings(tx, board):
        while await empty_ranking(tx, ranking):
            pass
    sql = "DELETE FROM rankings WHERE board = $1 RETURNING board, window_name, period, segment"
    return list(await tx.fetch(sql, board))


async def _some(
    tx: Transaction, table: str, owner: str, value: int, by: str, limit: int = ROWS_PER_STEP
) -> bool:
    sql = f"""DELETE FROM {table} WHERE {owner} = $1 AND {by} IN (
                  SELECT {by} FROM {table} WHERE {owner} = $1 ORDER BY {by} LIMIT {limit}
              ) RETURNING 1"""
    return bool(await tx.fetch(sql, value))


async def empty_ranking(tx: Transaction, ranking: int) -> bool:
    """True while there is more to do."""
    await tx.execute("DELETE FROM frozen WHERE ranking = $1", ranking)
    if await _some(tx, "frozen_chunks", "ranking", ranking, "number", CHUNKS_PER_STEP):
        return True
    return await _some(tx, "entries", "ranking", ranking, "player")


async def empty_board(tx: Transaction, board: int) -> bool:
    """True while there is more to do. The board's rankings must be empty already."""
    if await _some(tx, "submissions", "board", board, "achieved_ms"):
        return True
    for table in ("imports", "prunings", "rankings"):
        await tx.execute(f"DELETE FROM {table} WHERE board = $1", board)
    await tx.execute("DELETE FROM boards WHERE number = $1", board)
    return False
