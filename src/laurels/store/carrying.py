"""The parts of migrations that SQL cannot say. Like the scripts, they never change once released."""

from msgspec import msgpack

from laurels.store.database import Bulk, Transaction

ROWS_PER_STEP = 1000
# Of the second, and of the hour.
BUCKET_MS = 50, 180_000

PACES = f"""SELECT board, player, paces.pace, (SELECT pace FROM players WHERE number = player) FROM paces
            WHERE (board, player) > ($1, $2) ORDER BY board, player LIMIT {ROWS_PER_STEP}"""
SET_PACES = Bulk(
    "player BIGINT, pace BYTEA", "UPDATE players SET pace = batch.pace FROM batch WHERE number = batch.player"
)


async def paces_into_players(tx: Transaction) -> None:
    """Leaves out what had stopped counting by the time of the last score."""
    last = await tx.fetch("SELECT accepted_ms FROM submissions WHERE id = (SELECT max(id) FROM submissions)")
    last_ms, after = last[0][0] if last else 0, (0, 0)
    while rows := await tx.fetch(PACES, *after):
        merged: dict[int, dict[int, tuple[int, list[int]]]] = {}
        for board, player, windows, so_far in rows:
            for n, buckets in enumerate(msgpack.decode(windows)):
                if (until_ms := max(buckets, default=0)) > last_ms:
                    counts = [buckets.get(ms, 0) for ms in range(min(buckets), until_ms + 1, BUCKET_MS[n])]
                    pace = merged.setdefault(player, msgpack.decode(so_far) if so_far else {})
                    pace[2 * board + n] = until_ms, counts
        await tx.fetch_bulk(SET_PACES, [(player, msgpack.encode(pace)) for player, pace in merged.items()])
        after = rows[-1][:2]
    await tx.script("DROP TABLE paces")


AFTER_SCRIPT = {10: paces_into_players}
