"""Scores on their way to the batch route.

Each is encoded once, so every try carries the same match id and `achieved_at`. Each is reported exactly once.
A score that must wait holds up no other.
"""

import heapq
import math
import time
from collections import deque
from collections.abc import Iterable
from itertools import count

from msgspec import Struct, structs

from laurels.client.errors import LaurelsError, Refused, log, unreachable
from laurels.client.exchange import Call, Connection, Steps, pause_seconds
from laurels.wire.base import encode
from laurels.wire.scores import BatchAccepted, BatchItem, NewScore

MAX_BATCH_SCORES = 1000
# Under the limit that common proxies set by default.
MAX_BATCH_BYTES = 1_000_000

type Answer = BatchAccepted | LaurelsError


class Parcel(Struct, gc=False):
    number: int
    score: NewScore
    encoded: bytes
    failures: int = 0
    error: LaurelsError | None = None


type Reports = list[tuple[Parcel, BatchItem]]


class Outbox:
    """Only `send` may overlap the other methods."""

    def __init__(self, connection: Connection, ranks: bool) -> None:
        self._connection, self._ranks = connection, ranks
        self._ready: deque[Parcel] = deque()
        self._deferred: list[tuple[float, int, Parcel]] = []
        self._sending: list[Parcel] = []
        self._numbers = count()
        self._held_until = 0.0
        self._error: LaurelsError = unreachable("The score was still waiting when time ran out.")

    def __len__(self) -> int:
        return len(self._ready) + len(self._deferred) + len(self._sending)

    def add(self, score: NewScore) -> None:
        if score.achieved_at is None:
            score = structs.replace(score, achieved_at=self._connection.now())
        self._ready.append(Parcel(next(self._numbers), score, encode(score)))

    def due_at(self) -> float:
        """When there is next something to send, by `time.monotonic`."""
        return max(
            self._held_until, 0 if self._ready else self._deferred[0][0] if self._deferred else math.inf
        )

    def take(self) -> bytes:
        """The next batch's body. Call it once `due_at` has come."""
        now, due = time.monotonic(), []
        while self._deferred and self._deferred[0][0] <= now:
            due.append(heapq.heappop(self._deferred)[2])
        self._ready.extendleft(reversed(due))
        batch, size_bytes = self._sending, 0
        while self._ready and len(batch) < MAX_BATCH_SCORES:
            size_bytes += len(self._ready[0].encoded) + 1
            if batch and size_bytes > MAX_BATCH_BYTES:
                break
            batch.append(self._ready.popleft())
        return b'{"scores":[%b]}' % b",".join([parcel.encoded for parcel in batch])

    def send(self, body: bytes) -> Steps[Answer]:
        call = Call("POST", "/v1/scores/batch", BatchAccepted, body, {"ranks": self._ranks or None})
        try:
            return (yield from self._connection.exchange(call, retry_seconds=0))
        except LaurelsError as error:
            return error

    def settle(self, answer: Answer) -> Reports:
        """Gives the scores that are accepted or refused for good, and keeps the rest."""
        batch, self._sending = self._sending, []
        if isinstance(answer, BatchAccepted):
            answered = zip(batch, answer.results, strict=True)
            return [
                (parcel, item)
                for parcel, item in answered
                if not (item.error and self._defer([parcel], Refused(item.error)))
            ]
        if not answer.temporary:
            return [(parcel, _failed(answer)) for parcel in batch]
        log.warning("%d scores wait for another try: %s", len(batch), answer)
        self._error, until = answer, self._defer(batch, answer)
        if answer.code != "board_paused":
            self._held_until = until
        return []

    def abandon(self) -> Reports:
        """Gives every score that is left, with the reason that it last failed for."""
        left = [*self._sending, *(parcel for *_, parcel in self._deferred), *self._ready]
        self._sending, self._deferred, self._ready = [], [], deque()
        return [(parcel, _failed(parcel.error or self._error)) for parcel in left]

    def _defer(self, parcels: list[Parcel], error: LaurelsError) -> float:
        """Until when they wait, or 0 if waiting would not help."""
        if not error.temporary:
            return 0
        until = time.monotonic() + pause_seconds(parcels[0].failures, error)
        for parcel in parcels:
            parcel.failures, parcel.error = parcel.failures + 1, error
            heapq.heappush(self._deferred, (until, parcel.number, parcel))
        return until


def _failed(error: LaurelsError) -> BatchItem:
    return BatchItem(False, None, error=error.problem)


def submit_all(
    connection: Connection, scores: Iterable[NewScore], *, ranks: bool = False
) -> Steps[list[BatchItem]]:
    """Submits any number of scores, and gives each one's `status` or `error`, in order.

    It gives up on what is left once nothing has got through for `retry_seconds`.
    """
    outbox = Outbox(connection, ranks)
    for score in scores:
        outbox.add(score)
    reports: Reports = []
    deadline = time.monotonic() + connection.retry_seconds
    while outbox and outbox.due_at() <= deadline:
        if (wait_seconds := outbox.due_at() - time.monotonic()) > 0:
            yield wait_seconds
        elif settled := outbox.settle((yield from outbox.send(outbox.take()))):
            reports += settled
            deadline = time.monotonic() + connection.retry_seconds
    return [item for _, item in sorted(reports + outbox.abandon(), key=lambda report: report[0].number)]
