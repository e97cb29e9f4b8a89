"""The intake that acknowledges a score once Kafka holds it.

While the database answers, a preview settles whatever needs no write: retries, refusals, and scores that an
`improvements` board drops. Without it everything is queued, and the worker's write decides the same later.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from time import monotonic

from laurels.domain.errors import DatabaseDown, TryLater
from laurels.domain.ids import shard_of, submission_id
from laurels.domain.moments import SECOND_MS, Clock
from laurels.domain.submissions import Receipt, Submission
from laurels.queue.topic import APPEND_SECONDS, Extent, Topic
from laurels.queue.worker import Worker
from laurels.service.backlog import Backlog, record_of
from laurels.service.fresh import Fresh
from laurels.service.intake import GroupCommit, Outcomes
from laurels.service.jobs import Jobs
from laurels.service.ledger import Ledger
from laurels.service.preview import preview_scores
from laurels.service.ranks import Index
from laurels.store.database import Database
from laurels.wire.status import IntakeStatus

# No score is acknowledged later than this after it was accepted, which is what lets a period close.
ACKNOWLEDGE_WITHIN_MS = (APPEND_SECONDS + 1) * SECOND_MS
MAX_CLOCK_SKEW_MS = 2 * SECOND_MS
PREVIEW_SECONDS = 1.0
REST_FROM_PREVIEWS_SECONDS = 5
REST_FROM_APPENDS_SECONDS = 1
SETTLE_SECONDS = 1.0
LONG_BACKLOG_RECORDS = 20_000
QUIET_SCORES_PER_WATCH = 100
NOT_QUEUED = "Kafka did not take the score in time. Send the same request again."

log = logging.getLogger(__name__)


class KafkaIntake(GroupCommit):
    """Admission and turn-taking are group commit's own. Only what makes a batch durable differs."""

    # Batches that overlapped could reach the topic out of order.
    batches_at_once = 1

    def __init__(
        self, topic: Topic, db: Database, ledger: Ledger, index: Index, clock: Clock, jobs: Jobs
    ) -> None:
        super().__init__(ledger, index)
        self._topic, self._db, self._clock = topic, db, clock
        self._direct = GroupCommit(ledger, index)
        self._backlog = Backlog(db, ledger, index, clock)
        self._extent = Fresh(self._load_extent, 1)
        # While the database is down these are the last known, which errs towards a longer backlog.
        self._offsets = Fresh(self._backlog.offsets, 1)
        self._previews_resume = self._appends_resume = 0.0
        self._drained_ms = 0
        self._awaited: tuple[int, Extent] | None = None
        self._backlog_is_long = False
        self._recent_by_game: Counter[str] = Counter()
        jobs.every(0.1, "consume queue", Worker(topic, self._backlog).consume, everywhere=True)
        jobs.every(1, "watch queue", self._watch, everywhere=True)
        jobs.every(60, "trim queue outcomes", self._backlog.trim_outcomes)

    async def accept(self, submissions: Sequence[Submission]) -> Outcomes:
        game_id = submissions[0].game_id
        if self._backlog_is_long:
            # A partition is one line for every game, so those that did not make it long go around it.
            self._recent_by_game[game_id] += len(submissions)
            if self._recent_by_game[game_id] <= QUIET_SCORES_PER_WATCH:
                outcomes = await self._direct.accept(submissions)
                if not any(isinstance(outcome, DatabaseDown) for outcome in outcomes):
                    return outcomes
        return await super().accept(submissions)

    async def commit(self, shard: int, batch: list[Submission]) -> Outcomes:
        outcomes = await self._preview(batch)
        queued, records = [], []
        for n, (submission, outcome) in enumerate(zip(batch, outcomes, strict=True)):
            if isinstance(outcome, Receipt) and outcome.status == "queued":
                outcome.id = outcome.id or _likeliest_id(submission)
                queued.append(n)
                records.append(record_of(submission, outcome.id))
        durable = not records or await self._append(shard, records)
        stale_ms = self._clock() - ACKNOWLEDGE_WITHIN_MS
        for n in queued:
            if not durable or batch[n].accepted_ms < stale_ms:
                outcomes[n] = TryLater(NOT_QUEUED)
        return outcomes

    async def status(self) -> IntakeStatus:
        waiting = (await super().status()).waiting + (await self._direct.status()).waiting
        if extent := await self._extent.reload(None):
            with suppress(TryLater):
                waiting += sum(await self._unwritten(extent))
        return IntakeStatus("kafka", extent is not None, waiting)

    async def drained(self, accepted_before_ms: int) -> bool:
        """Notes where the partitions end once no such score can be on its way, and awaits those ends."""
        if accepted_before_ms <= self._drained_ms:
            return True
        covered_ms = self._clock() - ACKNOWLEDGE_WITHIN_MS - MAX_CLOCK_SKEW_MS
        if covered_ms < accepted_before_ms:
            return False
        if self._awaited is None and (extent := await self._extent.reload(None)):
            self._awaited = covered_ms, extent
        if awaited := self._awaited:
            if not any(await self._unwritten(awaited[1])):
                self._drained_ms, self._awaited = max(self._drained_ms, awaited[0]), None
            elif (extent := await self._extent.get(None)) and not _continues(extent, awaited[1]):
                self._awaited = None
        return accepted_before_ms <= self._drained_ms

    async def settled(self, player: bytes) -> bool:
        shard = shard_of(player, self._topic.shards)
        with suppress(TimeoutError):
            async with asyncio.timeout(SETTLE_SECONDS):
                if extent := await self._extent.reload(None):
                    while (await self._unwritten(extent))[shard]:
                        await asyncio.sleep(0.05)
                    return True
        return False

    async def close(self) -> None:
        await super().close()
        await self._direct.close()

    async def _preview(self, batch: list[Submission]) -> Outcomes:
        if monotonic() >= self._previews_resume:
            try:
                async with asyncio.timeout(PREVIEW_SECONDS):
                    return await preview_scores(self._db, self._index, batch)
            except TryLater:
                pass
            except TimeoutError:
                self._previews_resume = monotonic() + REST_FROM_PREVIEWS_SECONDS
            except Exception:
                log.exception("a preview failed")
        return [Receipt(None, "queued", []) for _ in batch]

    async def _append(self, shard: int, records: list[tuple[str, bytes]]) -> bool:
        """After a failure, those who have waited behind it are refused at once."""
        if monotonic() < self._appends_resume:
            return False
        if not (durable := await self._topic.append(shard, records)):
            self._appends_resume = monotonic() + REST_FROM_APPENDS_SECONDS
        return durable

    async def _watch(self) -> None:
        extent = await self._extent.get(None)
        self._backlog_is_long = bool(extent and max(await self._unwritten(extent)) > LONG_BACKLOG_RECORDS)
        # A game stays loud until it has been quiet for a whole watch.
        loud = {game for game, count in self._recent_by_game.items() if count > 2 * QUIET_SCORES_PER_WATCH}
        self._recent_by_game = Counter(dict.fromkeys(loud, QUIET_SCORES_PER_WATCH))

    async def _unwritten(self, extent: Extent) -> list[int]:
        return extent.beyond(await self._offsets.reload(extent.topic))

    async def _load_extent(self, _: None) -> Extent | None:
        """None while Kafka is down, since an old extent would pass for a drained queue."""
        with suppress(TryLater):
            return await self._topic.extent()
        return None


def _continues(extent: Extent, earlier: Extent) -> bool:
    """False if the topic was recreated or cut short, so that the earlier ends will never be reached."""
    return extent.topic == earlier.topic and all(map(int.__ge__, extent.ends, earlier.ends, strict=True))


def _likeliest_id(submission: Submission) -> str:
    """A stored submission goes by the first board that took it."""
    in_time = (
        target
        for target in submission.targets
        if any(period.closes_ms > submission.accepted_ms for period in target.periods)
    )
    lead = next(in_time, submission.targets[0])
    return submission_id(submission.player, submission.match_digest, lead.board.number)
