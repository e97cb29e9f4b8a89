"""A number that grows with each rename, ban, removal and erasure: all that can change a page of a final."""

from laurels.domain.changes import Record
from laurels.store.database import Reader, Table, Transaction

COUNTS = Table(
    "profile_changes",
    "game TEXT, shard BIGINT, commits BIGINT",
    "game, shard",
    "(game, shard) DO UPDATE SET commits = excluded.commits",
)


def note(tx: Transaction, record: Record) -> None:
    if games := {profile.game_id for profile in record.profiles if not profile.new}:
        tx.write(COUNTS, [(game_id, record.shard, record.seq) for game_id in games])


async def count(db: Reader, game_id: str) -> int:
    rows = await db.fetch("SELECT commits FROM profile_changes WHERE game = $1", game_id)
    return sum(commits for (commits,) in rows)
