"""The SDK for games. Calls take turns, and waiting scores are retried in the background.

player = Player(url, public_key, "saves/laurels.db")
screen = player.submit(4820)
print(screen.personal_best, screen.rank, screen.entries)
"""

import asyncio
import threading
import time

from laurels.client.errors import log
from laurels.client.exchange import Awaiting, Blocking, Steps
from laurels.client.playing import Playing

TICK_SECONDS = 1.0


class Player(Playing, Blocking):
    def _start(self, auto_retry: bool) -> None:
        self._turn, self._closed = threading.RLock(), threading.Event()
        if auto_retry:
            threading.Thread(target=self._retry, name="laurels-player", daemon=True).start()

    def run[T](self, steps: Steps[T]) -> T:
        with self._turn:
            return super().run(steps)

    def close(self) -> None:
        """Waiting scores stay in the file."""
        self._closed.set()
        with self._turn:
            self._device.close()
            super().close()

    def _retry(self) -> None:
        while not self._closed.wait(TICK_SECONDS):
            with self._turn:
                try:
                    if time.monotonic() >= self._retry_at and not self._closed.is_set():
                        self.flush()
                except Exception:
                    log.exception("waiting scores could not be retried")


class AsyncPlayer(Playing, Awaiting):
    """As `Player`, on the running loop."""

    def _start(self, auto_retry: bool) -> None:
        self._turn = asyncio.Lock()
        self._retrying = asyncio.create_task(self._retry()) if auto_retry else None

    async def run[T](self, steps: Steps[T]) -> T:
        async with self._turn:
            return await super().run(steps)

    async def close(self) -> None:
        if self._retrying:
            self._retrying.cancel()
        async with self._turn:
            self._device.close()
            await super().close()

    async def _retry(self) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            try:
                if time.monotonic() >= self._retry_at:
                    await self.flush()
            except Exception:
                log.exception("waiting scores could not be retried")
