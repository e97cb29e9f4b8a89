"""Submissions: the history, and the receipts that make a retry harmless."""

from collections.abc import Collection, Iterable

from msgspec import Struct, structs

from laurels.domain.submissions import CARRIED
from laurels.store.database import Database, Reader, Table, Transaction


class Stored(Struct, gc=False):
    """One board's row. `rankings` is a MessagePack list of ids; `segments` are separated by spaces."""

    id: int
    player: int
    match_digest: bytes
    board: int
    lead_board: int
    key: bytes
    achieved_ms: int
    accepted_ms: int
    marks: int
    rankings: bytes
    match: str
    segments: str
    metadata: bytes | None


# Player number, match digest, board number.
type Match = tuple[int, bytes, int]

SUBMISSIONS = Table(
    "submissions",
    """id BIGINT, player BIGINT, match_digest BYTEA, board BIGINT, lead_board BIGINT, key BYTEA,
       achieved_ms BIGINT, accepted_ms BIGINT, marks BIGINT, rankings BYTEA,
       match_id TEXT, segments TEXT, metadata BYTEA""",
    "player, match_digest, board",
)
BY_ID, BY_PLAYER = SUBMISSIONS.by("id"), SUBMISSIONS.by("player")


async def receipts(db: Reader, matches: Collection[Match]) -> dict[Match, Stored]:
    return {match: Stored(*row) for match, row in (await db.find(SUBMISSIONS, matches)).items()}


def add(tx: Transaction, rows: Iterable[Stored]) -> None:
    tx.write(SUBMISSIONS, list(map(structs.astuple, rows)))


async def by_id(db: Reader, ids: Iterable[int]) -> list[Stored]:
    return [Stored(*row) for row in (await db.find(BY_ID, [*zip(ids, strict=True)])).values()]


def _with_all_of(db: Database, player: int) -> Database:
    """Spares a player's reads the wait for other players' rows to be filed."""
    return db if (player,) in db.unfiled(BY_PLAYER) else db.filed


async def sent_together(db: Database, player: int, match_digest: bytes, board: int) -> list[Stored]:
    """The rows of the submission that went to this board, among others."""
    rows = await _with_all_of(db, player).fetch(
        """SELECT * FROM submissions WHERE player = $1 AND match_digest = $2 AND lead_board = (
               SELECT lead_board FROM submissions WHERE player = $1 AND match_digest = $2 AND board = $3
           ) ORDER BY id""",
        player, match_digest, board,
    )  # fmt: skip
    return [Stored(*row) for row in rows]


async def history(db: Database, player: int, board: int, before: int, limit: int) -> list[Stored]:
    """The rows of the player's latest submissions whose first row is below `before`. Board 0 is any."""
    # Every page sorts the player's whole history.
    is_long = await db.filed.fetch("SELECT 1 FROM submissions WHERE player = $1 LIMIT 1 OFFSET 1000", player)
    db = _with_all_of(db, player)
    rows = await (db.scan if is_long else db.fetch)(
        f"""SELECT s.* FROM (
                SELECT match_digest, lead_board, min(id) AS first FROM submissions
                WHERE player = $1 AND marks & {CARRIED} = 0 GROUP BY match_digest, lead_board
                HAVING min(id) < $3 AND ($2 = 0 OR sum(CASE WHEN board = $2 THEN 1 ELSE 0 END) > 0)
                ORDER BY first DESC LIMIT $4
            ) AS sent JOIN submissions s
            ON s.player = $1 AND s.match_digest = sent.match_digest AND s.lead_board = sent.lead_board
            ORDER BY sent.first DESC, s.id""",
        player, board, before, limit,
    )  # fmt: skip
    return [Stored(*row) for row in rows]


async def time_span(db: Reader, board: int) -> tuple[int, int] | None:
    """When the board's first and last stored scores were achieved."""
    [(first, last)] = await db.fetch(
        """SELECT (SELECT min(achieved_ms) FROM submissions WHERE board = $1),
                  (SELECT max(achieved_ms) FROM submissions WHERE board = $1)""",
        board,
    )
    return None if first is None else (first, last)
