"""Lets other requests in during one request's long loop. On SQLite, an `await` alone seldom does."""

import asyncio
from time import monotonic

TURN_SECONDS = 0.002


class Turn:
    __slots__ = ("_ends",)

    def __init__(self) -> None:
        self._ends = monotonic() + TURN_SECONDS

    def is_over(self) -> bool:
        """Ask at each step."""
        return monotonic() > self._ends

    async def share(self) -> None:
        await asyncio.sleep(0)
        self._ends = monotonic() + TURN_SECONDS
