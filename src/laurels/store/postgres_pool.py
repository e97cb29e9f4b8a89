"""asyncpg's pool, with one connection kept at hand.

Giving a connection back to the pool takes a task and several turns of the event loop, which a busy server's
scores would wait out after each of their statements.
"""

from contextlib import suppress
from typing import Any

import asyncpg


class Pool:
    def __init__(self, pool: asyncpg.Pool[asyncpg.Record]) -> None:
        self.raw = pool
        self._at_hand: list[Any] = []

    async def acquire(self) -> Any:
        # One that the server has closed refuses even this question.
        with suppress(asyncpg.InterfaceError):
            if self._at_hand and not (connection := self._at_hand.pop()).is_closed():
                return connection
        return await self.raw.acquire()

    async def release(self, connection: Any, sound: bool) -> None:
        if sound and not self._at_hand:
            self._at_hand.append(connection)
        else:
            await self.raw.release(connection)

    async def fetch(self, sql: str, *args: Any, timeout: float | None = None) -> Any:
        connection, rows = await self.acquire(), None
        try:
            rows = await connection.fetch(sql, *args, timeout=timeout)
            return rows
        finally:
            await self.release(connection, rows is not None)

    async def put_back(self) -> None:
        """Call it now and then: only the pool closes a connection that is idle or has expired."""
        if self._at_hand:
            await self.raw.release(self._at_hand.pop())

    async def expire(self) -> None:
        await self.raw.expire_connections()
        await self.put_back()
