"""Which rankings exist, and how far each has closed."""

from collections.abc import Collection, Sequence

from laurels.domain.closing import Progress
from laurels.domain.rankings import RankingName, Stage
from laurels.store.database import Bulk, Reader, Row, Table, Transaction

NAME = "board BIGINT, window_name TEXT, period TEXT, segment TEXT"
RANKINGS = Table(
    "rankings", f"{NAME}, id BIGINT, stage BIGINT", "board, window_name, period, segment", steady=True
)
ADD = Bulk(
    NAME,
    """INSERT INTO rankings (board, window_name, period, segment, due_ms)
       SELECT board, window_name, period, segment, CASE WHEN segment = '' THEN 0 END FROM batch WHERE true
       ON CONFLICT DO NOTHING""",
)
PROGRESS = "id, board, window_name, period, stage, due_ms, imported, finalized_by"
PROGRESS_BY_ID = Bulk("id BIGINT", f"SELECT {PROGRESS} FROM batch JOIN rankings USING (id)")
OF_PERIOD = "board = $1 AND window_name = $2 AND period = $3"


async def find(db: Reader, names: Collection[RankingName]) -> dict[RankingName, tuple[int, int]]:
    """The id and stage of each that exists."""
    return {name: row[4:] for name, row in (await db.find(RANKINGS, names)).items()}


async def add(tx: Transaction, names: Collection[RankingName]) -> None:
    # Sorted, so that two shards that open the same rankings cannot deadlock.
    await tx.fetch_bulk(ADD, sorted(names))


async def periods(db: Reader, board: int, window: str, before: str, limit: int) -> Sequence[Row]:
    """Ids, names and stages, newest first: a window's period names sort by time."""
    return await db.fetch(
        """SELECT id, period, stage FROM rankings
           WHERE board = $1 AND window_name = $2 AND period < $3 AND segment = '' AND stage < $4
           ORDER BY period DESC LIMIT $5""",
        board, window, before, Stage.PRUNED, limit,
    )  # fmt: skip


async def any_at(db: Reader, board: int, stage: Stage) -> bool:
    """Whether any of the board's rankings has come this far."""
    return bool(
        await db.fetch("SELECT 1 FROM rankings WHERE board = $1 AND stage >= $2 LIMIT 1", board, stage)
    )


async def reschedule(tx: Transaction, board: int) -> None:
    """Has closing look at the board's periods again: their deadlines or `keep_periods` may differ."""
    await tx.execute(
        """UPDATE rankings SET due_ms = 0 WHERE board = $1 AND segment = ''
           AND ((stage < $2 AND NOT imported) OR (stage = $3 AND due_ms IS NULL))""",
        board, Stage.FREEZING, Stage.FINAL,
    )  # fmt: skip


async def due(db: Reader, stages: range, now_ms: int, after: Progress | None, limit: int) -> list[Progress]:
    """The periods whose time has come, the longest due first."""
    rows = await db.fetch(
        f"""SELECT {PROGRESS} FROM rankings
            WHERE (due_ms, id) > ($1, $2) AND due_ms <= $3 AND stage >= $4 AND stage < $5
            ORDER BY due_ms, id LIMIT $6""",
        *((after.due_ms, after.id) if after else (-1, 0)), now_ms, stages.start, stages.stop, limit,
    )  # fmt: skip
    return [Progress(*row) for row in rows]


async def progress(db: Reader, ids: Collection[int]) -> list[Progress]:
    return [Progress(*row) for row in await db.fetch_bulk(PROGRESS_BY_ID, list(zip(ids, strict=True)))]


async def ids_of(db: Reader, period: Progress) -> list[int]:
    """The period's overall ranking and its segments'."""
    return [id_ for (id_,) in await db.fetch(f"SELECT id FROM rankings WHERE {OF_PERIOD}", *period.name[:3])]


async def advance(tx: Transaction, period: Progress, stage: int, due_ms: int | None) -> None:
    """Every ranking of the period takes the stage. Stages never go back."""
    await tx.execute(
        f"""UPDATE rankings SET stage = $4, due_ms = CASE WHEN segment = '' THEN CAST($5 AS BIGINT) END
            WHERE {OF_PERIOD} AND (stage < $4 OR (stage = $4 AND segment = ''))""",
        *period.name[:3], stage, due_ms,
    )  # fmt: skip


async def note_finalized_by(tx: Transaction, period: Progress, actor: str) -> None:
    await tx.execute("UPDATE rankings SET finalized_by = $2 WHERE id = $1", period.id, actor)


async def lock_stage(tx: Transaction, ranking: int) -> int:
    """Holds the ranking at this stage until the transaction ends."""
    rows = await tx.fetch("SELECT stage FROM rankings WHERE id = $1 FOR UPDATE", ranking)
    return rows[0][0] if rows else Stage.PRUNED


async def prune(tx: Transaction, board: int, window: str, keep: int, due_ms: int) -> list[RankingName]:
    """Marks the window's final periods as pruned, but for the `keep` latest."""
    finals = f"board = $1 AND window_name = $2 AND stage = {Stage.FINAL:d}"
    rows = await tx.fetch(
        f"""UPDATE rankings SET stage = $5, due_ms = CASE WHEN segment = '' THEN CAST($4 AS BIGINT) END
            WHERE {finals} AND period <= (
                SELECT period FROM rankings WHERE {finals} AND segment = ''
                ORDER BY period DESC LIMIT 1 OFFSET $3
            ) RETURNING board, window_name, period, segment""",
        board, window, keep, due_ms, Stage.PRUNED,
    )  # fmt: skip
    return list(rows)
