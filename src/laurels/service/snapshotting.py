"""Keeps a recent snapshot of each large ranking that is not final.

The log says which rankings have changed, so an idle one is neither looked at nor loaded.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from itertools import batched

from laurels.domain.errors import IndexBehind, UnknownPeriod
from laurels.domain.frozen import Frozen
from laurels.domain.moments import Clock
from laurels.domain.rankings import Ranking, Stage
from laurels.domain.snapshots import SAMPLES, TOP_KEYS
from laurels.service.ranks import Index
from laurels.store import boards, frozen, log, rankings
from laurels.store.database import Database

RECORDS_PER_STEP = 10
RANKINGS_PER_STEP = 8
# A process that takes the job over does not know where the last one stopped.
LOOK_BACK_RECORDS = 1000


class Snapshotting:
    def __init__(self, db: Database, index: Index, clock: Clock) -> None:
        self._db, self._index, self._clock = db, index, clock
        self._positions: dict[int, int] = {}
        self._changed: set[int] = set()

    async def refresh(self) -> None:
        for head in await log.heads(self._db):
            await self._note_changes(head)
        for ids in batched(sorted(self._changed), RANKINGS_PER_STEP):
            self._changed -= set(ids) - await self._refresh(ids)
            await asyncio.sleep(0)

    async def _note_changes(self, head: log.Head) -> None:
        position = self._positions.get(head.shard)
        if position is None or position > head.seq:
            position = max(head.seq - LOOK_BACK_RECORDS, 0)
        while position < head.seq:
            records = await log.records(self._db, head.shard, position, RECORDS_PER_STEP)
            self._changed.update({move[0] for record in records for move in record.moves})
            position = records[-1].seq if records else head.seq
            await asyncio.sleep(0)
        self._positions[head.shard] = head.seq

    async def _refresh(self, ids: Sequence[int]) -> set[int]:
        """Returns those that the index could not answer for."""
        behind = set()
        for id_, number, window, period, segment in await frozen.larger_than(
            self._db, ids, TOP_KEYS, Stage.FREEZING
        ):
            for board in (await boards.numbered(self._db, {number})).values():
                try:
                    with suppress(UnknownPeriod):
                        await self._take(Ranking(board, board.calendar.named(window, period), segment, id_))
                except IndexBehind:
                    behind.add(id_)
        return behind

    async def _take(self, ranking: Ranking) -> None:
        at_ms, counts = self._clock(), await self._index.summary(ranking)
        stride = counts.total // SAMPLES + 1
        top = await self._index.keys_after(ranking, b"", TOP_KEYS)
        samples = b"".join(sorted(await self._index.keys_at(ranking, range(0, counts.total, stride))))
        async with self._db.transaction() as tx:
            if await rankings.lock_stage(tx, ranking.id) < Stage.FINAL:
                await frozen.drop_snapshot(tx, ranking.id)
                whole = Frozen(counts.total, counts.version, at_ms, stride, samples)
                await frozen.save(tx, ranking.id, 0, top, whole, final=False)
