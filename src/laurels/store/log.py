"""Each shard's head, its gap-free log of records, and the events that games may hear of them."""

from typing import Any

from msgspec import Struct, msgpack, structs

from laurels.domain.changes import Record
from laurels.domain.errors import DatabaseDown
from laurels.store.database import Database, Reader, Table, Transaction, Writes

SEQ_BITS = 48

SHARDS = Table(
    "shards",
    "shard BIGINT, seq BIGINT, tag BIGINT, player_serial BIGINT, submission_serial BIGINT",
    "shard",
    """(shard) DO UPDATE SET seq = excluded.seq, tag = excluded.tag,
       player_serial = excluded.player_serial, submission_serial = excluded.submission_serial""",
)
LOG = Table("log", "position BIGINT, at_ms BIGINT, record BYTEA", "position")
EVENTS = Table(
    "events",
    "game TEXT, shard BIGINT, seq BIGINT, type TEXT, at_ms BIGINT, items BYTEA",
    "game, shard, seq, type",
)

decode_record = msgpack.Decoder(Record).decode


class Head(Struct):
    """Where a shard stands: its last record, and the last serials that it gave out."""

    shard: int
    seq: int = 0
    tag: int = 0
    player_serial: int = 0
    submission_serial: int = 0


async def heads(db: Reader) -> list[Head]:
    return [Head(*row) for row in await db.fetch("SELECT * FROM shards ORDER BY shard")]


async def positions(db: Database) -> list[int]:
    """Each shard's last record. Unlike `heads`, it never waits for rows to be filed."""
    unfiled = {row[0]: Head(*row) for row in db.unfiled(SHARDS).values()}
    return [unfiled.get(head.shard, head).seq for head in await heads(db.filed)]


async def lock(tx: Transaction, shard: int, shards: int) -> Head:
    """A process that missed a reshard would take the wrong lock for a player, so it gets none."""
    sql = "SELECT * FROM shards WHERE shard = $1 AND (SELECT count(*) FROM shards) = $2 FOR UPDATE"
    rows = await tx.fetch(sql, shard, shards)
    if not rows:
        raise DatabaseDown("The number of shards has changed. Restart this server.")
    return Head(*rows[0])


async def lock_all(tx: Transaction) -> list[Head]:
    return [Head(*row) for row in await tx.fetch("SELECT * FROM shards ORDER BY shard FOR UPDATE")]


async def commit_at(db: Database, head: Head, writes: Writes) -> bool:
    """Commits the rows, unless the shard has moved from this head."""
    return await db.commit_if(SHARDS, structs.astuple(head), writes)


def advance(tx: Transaction, *moved: Head) -> None:
    tx.write(SHARDS, [structs.astuple(head) for head in moved])


def append(tx: Transaction, record: Record, events: dict[tuple[str, str], list[Any]], now_ms: int) -> None:
    """`events` holds each game and type's items."""
    tx.write(LOG, [(record.shard << SEQ_BITS | record.seq, now_ms, msgpack.encode(record))])
    rows = [
        (game_id, record.shard, record.seq, kind, now_ms, msgpack.encode(items))
        for (game_id, kind), items in events.items()
    ]
    tx.write(EVENTS, rows)


async def records(db: Reader, shard: int, after: int, limit: int) -> list[Record]:
    """The first may be later than `after + 1`, if the log has been trimmed."""
    rows = await db.fetch(
        "SELECT record FROM log WHERE position > $1 AND position < $2 ORDER BY position LIMIT $3",
        shard << SEQ_BITS | after, shard + 1 << SEQ_BITS, limit,
    )  # fmt: skip
    return [decode_record(record) for (record,) in rows]


async def trim(tx: Transaction, head: Head, older_than_ms: int, keep_records: int, limit: int) -> int:
    """Deletes those of the shard's `limit` oldest records that are too old or too many. Returns how many."""
    rows = await tx.fetch(
        """DELETE FROM log WHERE position IN (
               SELECT position FROM log WHERE position > $1 AND position <= $2 ORDER BY position LIMIT $5
           ) AND (at_ms < $3 OR position <= $2 - $4) RETURNING position""",
        head.shard << SEQ_BITS, head.shard << SEQ_BITS | head.seq, older_than_ms, keep_records, limit,
    )  # fmt: skip
    return len(rows)
