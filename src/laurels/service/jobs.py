"""Background work. A job that fails is logged and tried again; it never stops the others."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from laurels.domain.errors import TryLater
from laurels.store.database import Database

type Work = Callable[[], Awaitable[None]]

log = logging.getLogger(__name__)


class Jobs:
    def __init__(self, db: Database) -> None:
        self._db = db
        self.work: dict[str, Work] = {}
        self._schedule: dict[str, tuple[float, bool]] = {}
        self._tasks: list[asyncio.Task[None]] = []

    def every(self, seconds: float, name: str, work: Work, *, everywhere: bool = False) -> None:
        """One process of an installation runs the job, unless it is for `everywhere`.

        A leader can be replaced while it is paused, so `work` must still be safe to run twice at once.
        """
        self.work[name], self._schedule[name] = work, (seconds, everywhere)

    def start(self) -> None:
        self._tasks = [asyncio.create_task(self._repeat(name, *how)) for name, how in self._schedule.items()]

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _repeat(self, name: str, seconds: float, everywhere: bool) -> None:
        while True:
            try:
                if everywhere or await self._db.leads(name):
                    await self.work[name]()
            except TryLater as problem:
                log.warning("job postponed", extra={"job": name, "cause": str(problem)})
                await asyncio.sleep(problem.retry_after_seconds)
            except Exception:
                log.exception("job failed", extra={"job": name})
                await asyncio.sleep(1)
            await asyncio.sleep(seconds)
