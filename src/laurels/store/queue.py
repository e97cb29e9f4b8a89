"""How far the queue has been written, and what became of the queued submissions that left no row."""

from collections.abc import Mapping

from msgspec import Struct

from laurels.store.database import Bulk, Reader, Transaction
from laurels.wire.base import ProblemDetails, decoder, encode

# A submission id taken apart: player digest, match digest, board number.
type Promise = tuple[bytes, bytes, int]

ADVANCE = Bulk(
    "topic TEXT, shard BIGINT, next_offset BIGINT",
    """INSERT INTO queue_offsets SELECT * FROM batch WHERE true
       ON CONFLICT (topic, shard) DO UPDATE SET next_offset = excluded.next_offset""",
)
SAVE_OUTCOMES = Bulk(
    "player BYTEA, match_digest BYTEA, board BIGINT, game TEXT, at_ms BIGINT, lead_board BIGINT, error BYTEA",
    """INSERT INTO queue_outcomes SELECT * FROM batch WHERE true ON CONFLICT (player, match_digest, board)
       DO UPDATE SET at_ms = excluded.at_ms, lead_board = excluded.lead_board, error = excluded.error""",
)

decode_error = decoder(ProblemDetails).decode


class Outcome(Struct, gc=False):
    """It failed with `error`, was stored under `lead_board` instead, or with neither was ignored."""

    game_id: str
    lead_board: int | None = None
    error: ProblemDetails | None = None


async def offsets(db: Reader, topic: str, shards: int) -> list[int]:
    """The next record to write, for each shard."""
    rows = await db.fetch("SELECT shard, next_offset FROM queue_offsets WHERE topic = $1", topic)
    stored = {row[0]: row[1] for row in rows}
    return [stored.get(shard, 0) for shard in range(shards)]


def advance(tx: Transaction, topic: str, shard: int, next_offset: int) -> None:
    tx.write(ADVANCE, [(topic, shard, next_offset)])


async def ever_used(db: Reader) -> bool:
    return bool(await db.fetch("SELECT 1 FROM queue_offsets LIMIT 1"))


def save_outcomes(tx: Transaction, outcomes: Mapping[Promise, Outcome], now_ms: int) -> None:
    rows = [
        (*promise, each.game_id, now_ms, each.lead_board, encode(each.error) if each.error else None)
        for promise, each in outcomes.items()
    ]
    tx.write(SAVE_OUTCOMES, rows)


async def outcome(db: Reader, game_id: str, promise: Promise) -> Outcome | None:
    for lead_board, error in await db.fetch(
        """SELECT lead_board, error FROM queue_outcomes
           WHERE player = $1 AND match_digest = $2 AND board = $3 AND game = $4""",
        *promise, game_id,
    ):  # fmt: skip
        return Outcome(game_id, lead_board, decode_error(error) if error else None)
    return None


async def trim_outcomes(tx: Transaction, older_than_ms: int, limit: int) -> int:
    """Returns how many it deleted."""
    rows = await tx.fetch(
        """DELETE FROM queue_outcomes WHERE (player, match_digest, board) IN (
               SELECT player, match_digest, board FROM queue_outcomes WHERE at_ms < $1 ORDER BY at_ms LIMIT $2
           ) AND at_ms < $1 RETURNING 1""",
        older_than_ms, limit,
    )  # fmt: skip
    return len(rows)


async def forget_player(tx: Transaction, player: bytes) -> None:
    await tx.execute("DELETE FROM queue_outcomes WHERE player = $1", player)
