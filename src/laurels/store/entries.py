"""Entries. SQL finds them by player; only an index knows their order."""

from collections.abc import AsyncIterator, Collection, Iterable, Sequence

from laurels.domain.fold import Tally
from laurels.domain.keys import player_of
from laurels.domain.rankings import Row
from laurels.store import players
from laurels.store.database import Bulk, Database, Reader, Table, Transaction

KEYS_PER_SCAN = 500_000

# Ranking id and player number.
type Place = tuple[int, int]

ENTRIES = Table(
    "entries",
    """ranking BIGINT, player BIGINT, key BYTEA, hidden BOOLEAN, nonzero BOOLEAN,
       submission BIGINT, match_id TEXT, metadata BYTEA""",
    "ranking, player",
    """(ranking, player) DO UPDATE
       SET key = excluded.key, hidden = excluded.hidden, nonzero = excluded.nonzero,
           submission = excluded.submission, match_id = excluded.match_id, metadata = excluded.metadata""",
)
ROWS_OF_PLAYERS = Bulk(
    "digest BYTEA",
    """SELECT e.key, p.id, p.name, p.avatar, e.metadata, p.number FROM batch JOIN players p USING (digest)
       LEFT JOIN entries e ON e.ranking = $1 AND e.player = p.number AND NOT e.hidden""",
)
ROWS_AT_KEYS = Bulk(
    "player BIGINT, key BYTEA",
    """SELECT batch.key, p.id, p.name, p.avatar, e.metadata
       FROM batch JOIN entries e ON e.ranking = $1 AND e.player = batch.player
       JOIN players p ON p.number = batch.player
       WHERE NOT e.hidden""",
)
PACKED_KEYS = """
    SELECT CAST(string_agg(key, '') AS BYTEA), max(player), count(*) FROM (
        SELECT key, player FROM entries WHERE ranking = $1 AND player > $2 AND NOT hidden
        ORDER BY player LIMIT $3
    ) AS part"""


async def tallies(db: Reader, places: Collection[Place]) -> dict[Place, Tally]:
    return {
        place: Tally(key, match, submission, metadata, nonzero)
        for place, (_, _, key, _, nonzero, submission, match, metadata) in (
            await db.find(ENTRIES, places)
        ).items()
    }


def save(tx: Transaction, changed: Iterable[tuple[Place, Tally, bool]]) -> None:
    """Each with whether it is hidden."""
    rows = [
        (ranking, player, t.key, bool(hidden), bool(t.nonzero), t.submission, t.match, t.metadata)
        for (ranking, player), t, hidden in changed
    ]
    tx.write(ENTRIES, rows)


async def rows_of_players(db: Database, ranking: int, digests: Sequence[bytes]) -> list[Row]:
    """In rank order."""
    # Taken first, since rows that are filed during the lookup may not show in it.
    scored, named = db.unfiled(ENTRIES), db.unfiled(players.PLAYERS)
    wanted = list(zip(digests, strict=True))
    rows = await db.filed.look_up(ROWS_OF_PLAYERS, wanted, ranking)
    newer = set()
    if scored:
        newer |= {row[5] for row in rows if (ranking, row[5]) in scored}
    if named:
        newer |= {named[digest][0] for digest in wanted if digest in named}
    filed = [row[:5] for row in rows if row[0] and row[5] not in newer]
    return sorted(filed + await _rows_of_numbers(db, ranking, newer) if newer else filed)


async def rows_at_keys(db: Database, ranking: int, keys: Sequence[bytes]) -> list[Row]:
    """In rank order, without players who are hidden or gone."""
    scored, named = db.unfiled(ENTRIES), db.unfiled(players.BY_NUMBER)
    wanted = [(player_of(key), key) for key in keys]
    rows = []
    if (scored or named) and (
        newer := {n: key for n, key in wanted if (ranking, n) in scored or (n,) in named}
    ):
        rows = [(newer[player_of(row[0])], *row[1:]) for row in await _rows_of_numbers(db, ranking, newer)]
        wanted = [each for each in wanted if each[0] not in newer]
    return sorted([*rows, *await db.filed.fetch_bulk(ROWS_AT_KEYS, wanted, ranking)])


async def _rows_of_numbers(db: Reader, ranking: int, numbers: Collection[int]) -> list[Row]:
    """What the joins give, for players whose rows may be unfiled."""
    profiles = await db.find(players.BY_NUMBER, [(number,) for number in numbers])
    found = await db.find(ENTRIES, [(ranking, number) for number in numbers])
    return [
        (key, *profiles[number,][3:6], metadata)
        for _, number, key, hidden, *_, metadata in found.values()
        if not hidden
    ]


async def few_keys(db: Database, ranking: int, limit: int) -> bytes | None:
    """A small ranking's keys, end to end and unsorted. None if it has more than `limit`."""
    [(packed, _, count)] = await db.filed.fetch(PACKED_KEYS, ranking, -1, limit + 1)
    if count > limit:
        return None
    packed = packed or b""
    if newer := {row[1]: row for row in db.unfiled(ENTRIES).values() if row[0] == ranking}:
        width = len(next(iter(newer.values()))[2])
        filed = (packed[at : at + width] for at in range(0, len(packed), width))
        keys = [key for key in filed if player_of(key) not in newer]
        keys += [key for _, _, key, hidden, *_ in newer.values() if not hidden]
        return None if len(keys) > limit else b"".join(keys)
    return bytes(packed)


async def scan_keys(db: Database, ranking: int) -> AsyncIterator[bytes]:
    """Any ranking's keys, in unsorted runs. Each player's is from some moment during the scan."""
    after, count = -1, KEYS_PER_SCAN
    while count == KEYS_PER_SCAN:
        [(packed, after, count)] = await db.scan(PACKED_KEYS, ranking, after, KEYS_PER_SCAN)
        yield packed or b""
