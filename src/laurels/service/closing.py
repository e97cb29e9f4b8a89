"""Takes periods from open to sealed to final, and announces each final exactly once.

All progress is in SQL, and each move checks under a lock that the period is where it was planned from. So any
step may be cut short or run twice at once. A period costs nothing until its `due_ms`.
"""

import asyncio
import logging
from collections.abc import Collection, Iterable, Sequence

from msgspec import to_builtins

from laurels.domain.boards import Rules
from laurels.domain.callers import Caller
from laurels.domain.closing import Progress, Step, final_id, next_step, period_of
from laurels.domain.errors import BoardChanged, IndexBehind, PeriodOpen, TryLater
from laurels.domain.moments import DUSK_MS, SECOND_MS, Clock, bound, shown
from laurels.domain.periods import Period
from laurels.domain.rankings import Ranking, RankingName, Stage, state_of
from laurels.domain.submissions import check_writable
from laurels.service.boards import period_info
from laurels.service.catalog import Catalog
from laurels.service.change import Change
from laurels.service.freezing import Freezer
from laurels.service.intake import Intake
from laurels.service.ledger import Ledger
from laurels.service.ranks import Index
from laurels.store import boards, frozen, rankings, voids
from laurels.store.database import Database, Reader
from laurels.wire.boards import PeriodInfo

FINAL_EVENT = "period.final"
PERIODS_PER_STEP = 50
MAX_VOIDS_AWAITED = 1000
RELEASE_AGAIN_MS = 60 * SECOND_MS
UNPRUNED = range(Stage.PRUNED)
# What a stage read from outlives it by this long, since other processes hear of the next one a second late.
LINGER_MS = 5 * SECOND_MS

log = logging.getLogger(__name__)


class Closing:
    def __init__(
        self, db: Database, catalog: Catalog, ledger: Ledger, index: Index, intake: Intake, clock: Clock
    ) -> None:
        self._db, self._catalog, self._ledger = db, catalog, ledger
        self._index, self._intake, self._clock = index, intake, clock
        self._freezer = Freezer(db, index, clock)

    async def close_due(self) -> None:
        """One pass. A period that waits for the queue or the index, or is very large, stays due."""
        now_ms, last = self._clock(), None
        while due := await rankings.due(self._db, UNPRUNED, now_ms, last, PERIODS_PER_STEP):
            last = due[-1]
            await self._move_on(due, now_ms)
            await self._finish([period.id for period in due])
            await asyncio.sleep(0)

    async def finalize(self, caller: Caller, board_id: str, window: str | None, name: str) -> PeriodInfo:
        """Ends the period's review for good. What does not freeze in one turn is left to `close_due`."""
        check_writable(caller.game)
        self._catalog.boards.forget((caller.game.id, board_id))
        board, now_ms = await self._catalog.board(caller.game.id, board_id), self._clock()
        period = board.calendar.find(window, name, now_ms)
        ranking = await self._stored(board, period)
        state = state_of(ranking, now_ms)
        if state == "live":
            raise _still_open(period)
        if ranking.stage == Stage.OPEN and not await self._intake.drained(period.closes_ms):
            raise TryLater(f"Scores for `{period.name}` are still in the queue. Try again in a moment.")
        if state == "final":
            return period_info(ranking, now_ms)
        if ranking.stage < Stage.FREEZING and await voids.any_running(self._db, board.number):
            raise TryLater(f"A void on board `{board.id}` is still running. Try again once it is done.")
        async with self._ledger.exclusive() as tx:
            if not await _unchanged(tx, {board.number: board}):
                raise BoardChanged(f"Board `{board.id}` has just changed. Send the same request again.")
            await rankings.add(tx, names := [(board.number, period.window, period.name, "")])
            [(ranking_id, stage)] = (await rankings.find(tx, names)).values()
            if stage < Stage.FREEZING:
                [progress] = await rankings.progress(tx, [ranking_id])
                await rankings.advance(tx, progress, Stage.FREEZING, 0)
                await rankings.note_finalized_by(tx, progress, caller.actor)
        await self._finish([ranking_id])
        return period_info(await self._stored(board, period), now_ms)

    async def _stored(self, board: Rules, period: Period) -> Ranking:
        self._catalog.rankings.forget((board.number, period.window, period.name, ""))
        return await self._catalog.ranking_of(board, period)

    async def _move_on(self, due: Sequence[Progress], now_ms: int) -> None:
        """Plans freely, then holds every shard once for all the periods that move."""
        known = await boards.numbered(self._db, {period.board for period in due})
        running = await voids.running(self._db, MAX_VOIDS_AWAITED)
        voiding = {void.board: void.selection.asked_ms for void in reversed(running)}
        drained: dict[int, bool] = {}
        steps: dict[Progress, Step] = {}
        for period in due:
            voiding_ms = voiding.get(period.board, DUSK_MS)
            step = await self._plan(period, known.get(period.board), now_ms, voiding_ms, drained)
            if step != (period.stage, period.due_ms):
                steps[period] = step
        if not steps:
            return
        moved, pruned = [], []
        async with self._ledger.exclusive() as tx:
            unchanged = await _unchanged(tx, known)
            for period in await rankings.progress(tx, [period.id for period in steps]):
                if period in steps and (period.board in unchanged or period.board not in known):
                    await rankings.advance(tx, period, *steps[period])
                    moved.append(period)
            for number, window in {(p.board, p.window) for p in moved if p.stage == Stage.FINAL}:
                if number in known and (keep := known[number].settings.keep_periods):
                    pruned += await rankings.prune(tx, number, window, keep, self._clock() + LINGER_MS)
        self._forget([period.name for period in moved] + pruned)

    async def _plan(
        self, progress: Progress, board: Rules | None, now_ms: int, voiding_ms: int, drained: dict[int, bool]
    ) -> Step:
        period = period_of(progress, board) if board else None
        if board is None or period is None:
            return progress.stage, None
        if progress.stage == Stage.FREEZING:
            return progress.stage, progress.due_ms
        if progress.stage == Stage.FINAL:
            return progress.stage, None if await self._let_go(progress) else now_ms + RELEASE_AGAIN_MS
        step = next_step(progress, board, period, now_ms, voiding_ms)
        if progress.stage == Stage.OPEN and step[0] != Stage.OPEN:
            if period.closes_ms not in drained:
                drained[period.closes_ms] = await self._intake.drained(period.closes_ms)
            if not drained[period.closes_ms]:
                return progress.stage, progress.due_ms
        return step

    async def _let_go(self, period: Progress) -> bool:
        """False while the index cannot be reached."""
        for ranking in await rankings.ids_of(self._db, period):
            try:
                await self._index.release(ranking)
            except IndexBehind:
                return False
            if await frozen.find(self._db, ranking, final=False):
                async with self._db.transaction() as tx:
                    await frozen.drop_snapshot(tx, ranking)
        return True

    async def _finish(self, ids: Collection[int]) -> None:
        freezing = [p for p in await rankings.progress(self._db, ids) if p.stage == Stage.FREEZING]
        if not freezing:
            return
        known = await boards.numbered(self._db, {period.board for period in freezing})
        self._forget(period.name for period in freezing)
        ready = [period.id for period in freezing if await self._frozen(period, known.get(period.board))]
        if ready:
            async with self._ledger.change(0) as change:
                await self._make_final(change, ready)
            self._forget(period.name for period in freezing)

    async def _frozen(self, progress: Progress, board: Rules | None) -> bool:
        try:
            period = period_of(progress, board) if board else None
            return bool(board and period and await self._freezer.freeze(progress, board, period))
        except TryLater:
            raise
        except Exception:
            # One period that cannot freeze must not hold up every period that is due after it.
            log.exception("period failed to freeze", extra={"ranking": progress.id})
            return False

    async def _make_final(self, change: Change, ids: Collection[int]) -> None:
        """Shard 0's lock lets only one process find a period still freezing."""
        tx = change.tx
        freezing = [period for period in await rankings.progress(tx, ids) if period.stage == Stage.FREEZING]
        known = await boards.numbered(tx, {period.board for period in freezing})
        for progress in sorted(freezing, key=lambda period: period.name):
            board, final = known.get(progress.board), await frozen.find(tx, progress.id, final=True)
            if board and final and (period := period_of(progress, board)):
                await rankings.advance(tx, progress, Stage.FINAL, change.now_ms + LINGER_MS)
                if not progress.imported:
                    item = _event(board, period, final.total, progress.finalized_by)
                    change.announce(board.game_id, FINAL_EVENT, item)

    def _forget(self, names: Iterable[RankingName]) -> None:
        for name in names:
            self._catalog.rankings.forget(name)


async def _unchanged(db: Reader, known: dict[int, Rules]) -> set[int]:
    current = await boards.numbered(db, set(known))
    return {number for number, board in current.items() if board.revision == known[number].revision}


def _event(board: Rules, period: Period, total: int, actor: str | None) -> dict[str, object]:
    return {
        "id": final_id(board, period),
        "board_id": board.id,
        "window": period.window,
        "period": period.name,
        "starts_at": to_builtins(bound(period.starts_ms)),
        "ends_at": to_builtins(bound(period.ends_ms)),
        "total": total,
        "actor": actor,
    }


def _still_open(period: Period) -> PeriodOpen:
    if period.ends_ms >= DUSK_MS:
        return PeriodOpen(
            f"Period `{period.name}` never ends. Give the board an `ends_at`, or name a `window`."
        )
    return PeriodOpen(
        f"Period `{period.name}` takes scores until {shown(period.closes_ms)}. Finalize it then."
    )
