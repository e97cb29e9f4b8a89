"""Boards' settings."""

from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate

from laurels.domain.boards import Rules
from laurels.store.database import Reader, Table, Transaction
from laurels.wire.base import decoder, encode
from laurels.wire.boards import Board

decode_board = decoder(Board).decode

# One board's settings can reach a megabyte.
LARGE_BYTES = 4096
PAGE_BYTES = 2**20

SELECT = "SELECT game, number, revision, settings FROM boards"
BOARDS = Table(
    "boards", "id TEXT, game TEXT, number BIGINT, revision BIGINT, settings BYTEA", "number", steady=True
)


def _built(game_id: str, number: int, revision: int, settings: bytes) -> Rules:
    return Rules(game_id, number, revision, decode_board(settings))


_small, _large = lru_cache(maxsize=8192)(_built), lru_cache(maxsize=64)(_built)


def _rules(game_id: str, number: int, revision: int, settings: bytes) -> Rules:
    return (_small if len(settings) < LARGE_BYTES else _large)(game_id, number, revision, settings)


async def named(db: Reader, game_id: str, board_id: str) -> Rules | None:
    rows = await db.fetch(f"{SELECT} WHERE game = $1 AND id = $2", game_id, board_id)
    return _rules(*rows[0]) if rows else None


async def numbered(db: Reader, numbers: set[int]) -> dict[int, Rules]:
    """Leaves out boards that have been deleted."""
    rows = await db.find(BOARDS, [(number,) for number in numbers])
    return {number: _rules(*row[1:]) for (number,), row in rows.items() if row[0] is not None}


async def page(db: Reader, game_id: str, after: str, limit: int) -> tuple[list[Rules], int]:
    """The next boards, and how many of them make a page: `limit`, or fewer if they are large."""
    following = "WHERE game = $1 AND id > $2 ORDER BY id LIMIT $3"
    sizes = await db.fetch(f"SELECT length(settings) FROM boards {following}", game_id, after, limit)
    limit = min(limit, 1 + bisect_right([*accumulate(size for (size,) in sizes)], PAGE_BYTES))
    rows = await db.fetch(f"{SELECT} {following}", game_id, after, limit + 1)
    return [_rules(*row) for row in rows], limit


async def add(tx: Transaction, game_id: str, board: Board) -> None:
    sql = "INSERT INTO boards (game, id, revision, settings) VALUES ($1, $2, 1, $3)"
    await tx.execute(sql, game_id, board.id, encode(board))


async def update(tx: Transaction, number: int, board: Board) -> None:
    sql = "UPDATE boards SET revision = revision + 1, settings = $2 WHERE number = $1"
    await tx.execute(sql, number, encode(board))


async def delete(tx: Transaction, number: int) -> None:
    await tx.execute("UPDATE boards SET id = NULL WHERE number = $1", number)
