"""Gets checked submissions to the write function.

Those that arrive while a shard is committing share its next transaction: there is no timer. Games take turns
and each has its own bound, so one game's launch delays another's scores by a few transactions at most.
"""

import asyncio
import logging
from collections import Counter, OrderedDict, deque
from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct, field

from laurels.domain.errors import Overloaded, Problem
from laurels.domain.ids import shard_of
from laurels.domain.submissions import Receipt, Submission
from laurels.service.ledger import Ledger
from laurels.service.ranks import Index
from laurels.service.write import write_scores
from laurels.wire.status import IntakeStatus

# Weight counts entries touched, so that a score in 256 rankings weighs what it costs.
# Reads wait while a transaction is folded, and a larger one would save little.
MAX_WEIGHT_PER_TRANSACTION = 500
MAX_WAITING_WEIGHT_PER_GAME = 20_000
MAX_WAITING_WEIGHT = 100_000

type Outcomes = list[Receipt | Problem]

log = logging.getLogger(__name__)


class Intake(Protocol):
    async def accept(self, submissions: Sequence[Submission]) -> Outcomes:
        """Takes one game's submissions, and returns once each is durable or refused."""

    async def status(self) -> IntakeStatus: ...

    async def drained(self, accepted_before_ms: int) -> bool:
        """Whether every score acknowledged before this instant has been written."""

    async def settled(self, player: bytes) -> bool:
        """Whether every score acknowledged for the player so far has been written. May wait a moment."""

    async def close(self) -> None:
        """Finishes what has been accepted."""


class Job(Struct):
    """Submissions of one call that share a shard and fit one transaction. `places` index the call's list."""

    done: asyncio.Future[Outcomes]
    submissions: list[Submission] = []
    places: list[int] = []
    weight: int = 0


class Lane(Struct):
    """One shard's waiting jobs by game, their weight, and the tasks that are writing the shard's batches."""

    games: OrderedDict[str, deque[Job]] = field(default_factory=OrderedDict)
    weight: int = 0
    writers: set[asyncio.Task[None]] = set()


class GroupCommit:
    # One is folded, one commits and one is indexed.
    batches_at_once = 3

    def __init__(self, ledger: Ledger, index: Index) -> None:
        self._ledger, self._index = ledger, index
        self._lanes = [Lane() for _ in range(ledger.shards)]
        self._waiting_by_game: Counter[str] = Counter()
        self._waiting = 0

    async def accept(self, submissions: Sequence[Submission]) -> Outcomes:
        game_id = submissions[0].game_id
        share = self._waiting_by_game[game_id]
        # A game with little waiting is let in even when others have filled the queue.
        if share >= MAX_WAITING_WEIGHT_PER_GAME or (
            self._waiting >= MAX_WAITING_WEIGHT and (share or self._waiting >= 2 * MAX_WAITING_WEIGHT)
        ):
            raise Overloaded("Too many scores are waiting to be written. Send the same request again.")
        jobs = self._enqueue(game_id, submissions)
        if len(jobs) == 1:
            return await jobs[0].done
        by_place: dict[int, Receipt | Problem] = {}
        for job in jobs:
            by_place.update(zip(job.places, await job.done, strict=True))
        return [by_place[place] for place in range(len(submissions))]

    async def status(self) -> IntakeStatus:
        return IntakeStatus("direct", waiting=self._waiting)

    async def drained(self, accepted_before_ms: int) -> bool:
        """Nothing is acknowledged here before it is written."""
        return True

    async def settled(self, player: bytes) -> bool:
        return True

    async def close(self) -> None:
        while writers := [*lane.writers for lane in self._lanes]:
            await asyncio.wait(writers)

    def _enqueue(self, game_id: str, submissions: Sequence[Submission]) -> list[Job]:
        jobs: list[Job] = []
        filling: dict[int, Job] = {}
        weight = 0
        for place, submission in enumerate(submissions):
            shard = shard_of(submission.player, len(self._lanes))
            job = filling.get(shard)
            if job is None or job.weight >= MAX_WEIGHT_PER_TRANSACTION:
                job = filling[shard] = Job(asyncio.get_running_loop().create_future())
                jobs.append(job)
                self._lanes[shard].games.setdefault(game_id, deque()).append(job)
            job.submissions.append(submission)
            job.places.append(place)
            job.weight += submission.weight
            self._lanes[shard].weight += submission.weight
            weight += submission.weight
        self._waiting_by_game[game_id] += weight
        self._waiting += weight
        for shard in filling:
            lane = self._lanes[shard]
            if len(lane.writers) < self.batches_at_once:
                lane.writers.add(asyncio.create_task(self._write(shard)))
        return jobs

    def _next_jobs(self, lane: Lane) -> list[Job]:
        games, jobs, weight = lane.games, [], 0
        while games and weight < MAX_WEIGHT_PER_TRANSACTION:
            game_id, queue = next(iter(games.items()))
            jobs.append(job := queue.popleft())
            weight += job.weight
            self._waiting_by_game[game_id] -= job.weight
            if queue:
                games.move_to_end(game_id)
            else:
                del games[game_id]
                if not self._waiting_by_game[game_id]:
                    del self._waiting_by_game[game_id]
        lane.weight -= weight
        self._waiting -= weight
        return jobs

    async def _write(self, shard: int) -> None:
        lane = self._lanes[shard]
        try:
            while lane.games:
                if len(lane.writers) > 1 and lane.weight < MAX_WEIGHT_PER_TRANSACTION:
                    # A batch that is not full gains more by growing than by starting early.
                    await self._ledger.settled(shard)
                if not (jobs := self._next_jobs(lane)):
                    break
                outcomes = await self.commit(shard, [*job.submissions for job in jobs])
                taken = 0
                for job in jobs:
                    if not job.done.cancelled():
                        job.done.set_result(outcomes[taken : taken + len(job.submissions)])
                    taken += len(job.submissions)
        finally:
            lane.writers -= {asyncio.current_task()}

    async def commit(self, shard: int, batch: list[Submission]) -> Outcomes:
        """Makes a batch durable. It never raises."""
        try:
            return await self._ledger.run(shard, lambda change: write_scores(change, self._index, batch))
        except Problem as problem:
            return [problem] * len(batch)
        except Exception:
            log.exception("a batch of scores failed", extra={"shard": shard})
            return [Problem("The scores could not be written. Send the same request again.")] * len(batch)
