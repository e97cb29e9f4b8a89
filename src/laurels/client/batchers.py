"""Automatic batching, in the background.

Scores that are added while one batch is on its way make up the next: there is no timer. An outage is waited
out for as long as the batcher is open, and `add` waits while it is full.
"""

import asyncio
import atexit
import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from laurels.client.errors import log
from laurels.client.exchange import Awaiting, Blocking, Connection
from laurels.client.outbox import Outbox, Reports
from laurels.wire.scores import BatchItem, NewScore

LONGEST_WAIT_SECONDS = 60.0


class _Batching[C: Connection]:
    def __init__(
        self,
        client: C,
        on_result: Callable[[NewScore, BatchItem], object] | None = None,
        *,
        ranks: bool = False,
        max_waiting: int = 100_000,
    ) -> None:
        """`on_result` hears once of each score. Without it, failures are logged."""
        self.accepted = self.failed = 0
        self._client, self._on_result, self._max_waiting = client, on_result, max_waiting
        self._outbox = Outbox(client, ranks)
        self._deadline = math.inf
        self._closed = False
        self._start()

    def _start(self) -> None:
        raise NotImplementedError

    def _has_room(self) -> bool:
        if self._closed:
            raise RuntimeError("The batcher is closed.")
        return len(self._outbox) < self._max_waiting

    def _begin_closing(self) -> None:
        self._closed, self._deadline = True, time.monotonic() + self._client.retry_seconds

    def _wait_seconds(self) -> float | None:
        """How long until there is something to send. None once there never will be."""
        due_at = self._outbox.due_at()
        if self._closed and (not self._outbox or due_at > self._deadline):
            return None
        return min(due_at - time.monotonic(), LONGEST_WAIT_SECONDS)

    def _report(self, reports: Reports) -> None:
        if reports and self._closed:
            self._begin_closing()
        for parcel, item in reports:
            self.accepted += item.accepted
            self.failed += not item.accepted
            if self._on_result:
                try:
                    self._on_result(parcel.score, item)
                except Exception:
                    log.exception("`on_result` failed")
            elif item.error:
                log.error("Laurels did not take the score %s: %s", parcel.encoded.decode(), item.error.detail)


class Batcher(_Batching[Blocking]):
    """Sends from a thread of its own. Any thread may add.

    with Batcher(client) as scores:
        scores.add(NewScore("match-1", ["ranked"], 4820, player_id="ada"))
    """

    def _start(self) -> None:
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._work, name="laurels-batcher", daemon=True)
        self._thread.start()
        atexit.register(self.close)

    def add(self, score: NewScore) -> None:
        with self._changed:
            # `on_result` may add, and only its own thread can make room.
            self._changed.wait_for(lambda: self._has_room() or threading.current_thread() is self._thread)
            self._outbox.add(score)
            self._changed.notify_all()

    def close(self) -> None:
        """Sends what is left. Once nothing has got through for `retry_seconds`, reports it as failed."""
        with self._changed:
            self._begin_closing()
            self._changed.notify_all()
        self._thread.join()
        atexit.unregister(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _work(self) -> None:
        try:
            while body := self._next():
                answer = self._client.run(self._outbox.send(body))
                with self._changed:
                    reports = self._outbox.settle(answer)
                    self._changed.notify_all()
                self._report(reports)
        finally:
            with self._changed:
                self._closed, left = True, self._outbox.abandon()
                self._changed.notify_all()
            self._report(left)

    def _next(self) -> bytes | None:
        with self._changed:
            while (seconds := self._wait_seconds()) is not None:
                if seconds <= 0:
                    return self._outbox.take()
                self._changed.wait(seconds)
        return None


class AsyncBatcher(_Batching[Awaiting]):
    """As `Batcher`, from a task on the running loop."""

    def _start(self) -> None:
        self._added, self._settled = asyncio.Event(), asyncio.Event()
        self._task = asyncio.create_task(self._work())

    async def add(self, score: NewScore) -> None:
        while not self._has_room():
            self._settled.clear()
            await self._settled.wait()
        self._outbox.add(score)
        self._added.set()

    async def close(self) -> None:
        self._begin_closing()
        self._added.set()
        await self._task

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _work(self) -> None:
        outbox = self._outbox
        try:
            while (seconds := self._wait_seconds()) is not None:
                if seconds <= 0:
                    self._report(outbox.settle(await self._client.run(outbox.send(outbox.take()))))
                    self._settled.set()
                    continue
                self._added.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._added.wait(), seconds)
        finally:
            self._closed = True
            self._settled.set()
            self._report(outbox.abandon())
