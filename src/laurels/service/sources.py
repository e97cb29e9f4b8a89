"""Chooses what answers for a ranking: its final, the index, or a snapshot while the index cannot."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from time import monotonic

from laurels.domain.errors import IndexBehind
from laurels.domain.moments import Clock
from laurels.domain.rankings import Ranking, Slice, Stage
from laurels.service.finals import Finals
from laurels.service.ranks import Index, Ranks
from laurels.service.snapshots import Snapshots
from laurels.store.database import Database

type Question = Callable[[Ranks], Awaitable[Slice]]

# Most loads are over this soon, and an exact answer is worth the wait.
WAIT_BEFORE_SNAPSHOT_SECONDS = 0.5
WAIT_WITHOUT_SNAPSHOT_SECONDS = 3.0
# Once a wait has been in vain, readers are spared it for as long as they keep coming this often.
SAME_OUTAGE_SECONDS = 2.0
MAX_OUTAGES = 100_000


class Sources:
    def __init__(self, db: Database, index: Index, clock: Clock) -> None:
        self._index, self._finals, self._snapshots = index, Finals(db), Snapshots(db, clock)
        self._outages: dict[int, float] = {}

    async def ask(self, ranking: Ranking, question: Question) -> Slice:
        if not ranking.id:
            return Slice(0, 0)
        try:
            part = await question(self._index if ranking.stage < Stage.FINAL else self._finals)
        except IndexBehind:
            part = await self._while_behind(ranking, question)
        return part if ranking.stage < Stage.FREEZING else await self._finals.with_gaps(ranking, part)

    async def _while_behind(self, ranking: Ranking, question: Question) -> Slice:
        if monotonic() >= self._outages.get(ranking.id, 0):
            with suppress(IndexBehind):
                return await self._after_waiting(ranking, question, WAIT_BEFORE_SNAPSHOT_SECONDS)
        if len(self._outages) >= MAX_OUTAGES:
            self._outages.clear()
        self._outages[ranking.id] = monotonic() + SAME_OUTAGE_SECONDS
        with suppress(IndexBehind):
            return await self._snapshots.ask(ranking, question)
        return await self._after_waiting(ranking, question, WAIT_WITHOUT_SNAPSHOT_SECONDS)

    async def _after_waiting(self, ranking: Ranking, question: Question, seconds: float) -> Slice:
        await self._index.wait(ranking, seconds)
        return await question(self._index)
