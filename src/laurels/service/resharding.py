"""Changes the number of shards, in one transaction, while no server runs.

Rows are keyed by player, so none moves. Every new shard counts on from the highest of the old, so numbers and
row ids stay unique and event cursors keep their meaning. The log starts afresh, which has the index rebuild.
"""

import asyncio
from collections.abc import Awaitable, Callable

from laurels.domain.errors import CannotStart
from laurels.domain.ids import MAX_SHARDS
from laurels.service.change import new_tag
from laurels.store import games, log, maintenance, schema
from laurels.store.database import Database, Transaction

LOOKS_FOR_SERVERS = 10

# Given the installation's id and its old number of shards, raises unless its queue is empty.
type QueueCheck = Callable[[str, int], Awaitable[None]]


async def reshard(db: Database, shards: int, check_queue: QueueCheck) -> int:
    """Returns the old number."""
    if not 1 <= shards <= MAX_SHARDS:
        raise CannotStart(f"The number of shards must be 1 to {MAX_SHARDS}.")
    async with db.transaction() as tx:
        await _check_alone(db, tx)
    await schema.migrate(db)
    installation, heads = await games.installation(db), await log.heads(db)
    if installation is None:
        raise CannotStart(f"This database holds no Laurels yet. Start one with --shards {shards}.")
    if len(heads) == shards:
        return shards
    await check_queue(installation.id, len(heads))
    async with db.transaction() as tx:
        # A server that starts from here on waits at this lock, and then reads the new number.
        await tx.lock_schema()
        await _check_alone(db, tx)
        heads = await log.lock_all(tx)
        seq = max(head.seq for head in heads) + 1
        players = max(head.player_serial for head in heads)
        rows = max(head.submission_serial for head in heads)
        await maintenance.drop_shards(tx)
        log.advance(tx, *(log.Head(shard, seq, new_tag(48), players, rows) for shard in range(shards)))
    return len(heads)


async def _check_alone(db: Database, tx: Transaction) -> None:
    """The connections of a server that has just stopped take a moment to go."""
    for _ in range(LOOKS_FOR_SERVERS):
        if not await maintenance.other_connections(db, tx):
            return
        await asyncio.sleep(0.1)
    raise CannotStart("Laurels is still connected to this database. Stop every server and worker first.")
