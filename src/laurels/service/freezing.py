"""Copies a period's order into its finals, in steps that take no shard's lock.

A step only appends the next chunks, and checks under the ranking's own lock that they are still the next.
So a freeze resumes after a crash, and two processes that race write one final between them.
"""

from collections.abc import Sequence

from laurels.domain.boards import Rules
from laurels.domain.closing import Progress
from laurels.domain.errors import IndexBehind
from laurels.domain.frozen import CHUNK_KEYS, Frozen, in_order
from laurels.domain.moments import Clock
from laurels.domain.periods import Period
from laurels.domain.rankings import Ranking, Stage
from laurels.service.ranks import Index
from laurels.store import entries, frozen, log, rankings
from laurels.store.database import Database

KEYS_PER_STEP = 20 * CHUNK_KEYS
STEPS_PER_TURN = 100
# Fewer keys than this are sorted here, so that an idle ranking is not loaded only to be let go.
SORT_UP_TO = 5 * CHUNK_KEYS


class Freezer:
    def __init__(self, db: Database, index: Index, clock: Clock) -> None:
        self._db, self._index, self._clock = db, index, clock

    async def freeze(self, progress: Progress, board: Rules, period: Period) -> bool:
        """Whether all of the period's rankings are frozen. If not, a later turn carries on."""
        steps, done = 0, True
        for ranking_id, segment in await frozen.unfrozen(self._db, progress, STEPS_PER_TURN + 1):
            ranking = Ranking(board, period, segment, ranking_id, Stage.FREEZING)
            try:
                more = True
                while more:
                    if (steps := steps + 1) > STEPS_PER_TURN:
                        return False
                    more = await self._step(ranking)
            except IndexBehind:
                done = False
        return done and not await frozen.unfrozen(self._db, progress, 1)

    async def _step(self, ranking: Ranking) -> bool:
        """True while there is more for this process to do."""
        chunks, last = await frozen.reached(self._db, ranking.id)
        keys = await self._keys_after(ranking, last[-ranking.board.keys.width :])
        whole = await self._whole(ranking, chunks, keys) if len(keys) < KEYS_PER_STEP else None
        async with self._db.transaction() as tx:
            if (
                await rankings.lock_stage(tx, ranking.id) != Stage.FREEZING
                or (await frozen.reached(tx, ranking.id))[0] != chunks
                or await frozen.find(tx, ranking.id, final=True)
            ):
                return False
            await frozen.save(tx, ranking.id, chunks, keys, whole, final=True)
        return whole is None

    async def _keys_after(self, ranking: Ranking, key: bytes) -> Sequence[bytes]:
        if not key and (few := await entries.few_keys(self._db, ranking.id, SORT_UP_TO)) is not None:
            return in_order(few, ranking.board.keys.width)
        return await self._index.keys_after(ranking, key, KEYS_PER_STEP)

    async def _whole(self, ranking: Ranking, chunks: int, rest: Sequence[bytes]) -> Frozen:
        samples = await frozen.first_keys(self._db, ranking.id, ranking.board.keys.width) if chunks else b""
        samples += b"".join(rest[::CHUNK_KEYS])
        version = await latest_version(self._db)
        return Frozen(chunks * CHUNK_KEYS + len(rest), version, self._clock(), CHUNK_KEYS, samples)


async def latest_version(db: Database) -> int:
    """No lower than any version that an index has given, and higher after every commit."""
    return sum(await log.positions(db))
