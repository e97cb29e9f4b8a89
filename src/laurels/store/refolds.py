"""Reads a player's whole history, and rewrites the entries that follow from it."""

from collections.abc import Collection, Iterable, Sequence

from laurels.domain.fold import Tally
from laurels.domain.submissions import VOIDED
from laurels.store.database import Bulk, Reader, Transaction
from laurels.store.entries import ENTRIES, Place
from laurels.store.submissions import Stored

AFTER_EVERY_MATCH = b"\xff" * 32

PLACE = "ranking BIGINT, player BIGINT"
OF_PLAYERS = Bulk("player BIGINT", "SELECT submissions.* FROM batch JOIN submissions USING (player)")
STAGES = Bulk("id BIGINT", "SELECT id, stage FROM batch JOIN rankings USING (id)")
DELETE_ENTRIES = Bulk(PLACE, "DELETE FROM entries WHERE (ranking, player) IN (SELECT * FROM batch)")
VOID = Bulk(
    "id BIGINT", f"UPDATE submissions SET marks = marks | {VOIDED} WHERE id IN (SELECT id FROM batch)"
)
SPOIL = Bulk("player BIGINT", "DELETE FROM refolds WHERE player IN (SELECT player FROM batch)")


async def has_more_rows(db: Reader, digest: bytes, count: int) -> bool:
    sql = """SELECT 1 FROM submissions WHERE player = (SELECT number FROM players WHERE digest = $1)
             LIMIT 1 OFFSET $2"""
    return bool(await db.fetch(sql, digest, count))


async def rows_of(db: Reader, players: Iterable[int]) -> list[Stored]:
    return [Stored(*row) for row in await db.fetch_bulk(OF_PLAYERS, list(zip(players, strict=True)))]


async def page_of(db: Reader, player: int, after: bytes, about: int) -> list[Stored]:
    """In order of match digest, never splitting a match. A last page has no more than `about` rows."""
    rows = await db.fetch(
        """SELECT * FROM submissions WHERE player = $1 AND match_digest > $2 AND match_digest <= coalesce((
               SELECT match_digest FROM submissions WHERE player = $1 AND match_digest > $2
               ORDER BY match_digest LIMIT 1 OFFSET $3
           ), $4) ORDER BY match_digest""",
        player, after, about, AFTER_EVERY_MATCH,
    )  # fmt: skip
    return [Stored(*row) for row in rows]


async def rows_between(db: Reader, player: int, after_id: int, last_id: int) -> list[Stored]:
    # `+ 0` has both databases walk the few recent ids, and not the player's long history.
    sql = "SELECT * FROM submissions WHERE id > $2 AND id <= $3 AND player + 0 = $1"
    return [Stored(*row) for row in await db.fetch(sql, player, after_id, last_id)]


async def stages(db: Reader, rankings: Collection[int]) -> dict[int, int]:
    return dict(await db.fetch_bulk(STAGES, list(zip(rankings, strict=True))))


async def held(db: Reader, places: Sequence[Place]) -> dict[Place, tuple[Tally, bool]]:
    """Each entry that exists, with whether it is hidden."""
    found = await db.find(ENTRIES, places)
    return {
        place: (Tally(key, match, submission, metadata, bool(nonzero)), bool(hidden))
        for place, (_, _, key, hidden, nonzero, submission, match, metadata) in found.items()
    }


def delete_entries(tx: Transaction, places: Sequence[Place]) -> None:
    tx.write(DELETE_ENTRIES, places)


def void(tx: Transaction, rows: Collection[Stored]) -> None:
    tx.write(VOID, [(row.id,) for row in rows])
    spoil_claims(tx, {row.player for row in rows})


async def claim(tx: Transaction, player: int, token: int) -> None:
    await tx.execute("INSERT INTO refolds VALUES ($1, $2)", player, token)


async def redeem(tx: Transaction, player: int, token: int) -> bool:
    """Whether the player's rows have only been added to since the claim."""
    sql = "DELETE FROM refolds WHERE player = $1 AND claim = $2 RETURNING 1"
    return bool(await tx.fetch(sql, player, token))


def spoil_claims(tx: Transaction, players: set[int]) -> None:
    """Whatever changes or deletes these players' rows must call this."""
    tx.write(SPOIL, list(zip(players, strict=True)))
