"""Who is subscribed to what. Streams are capped, and end with their credential, reader or process."""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import monotonic

from laurels.domain.boards import Rules
from laurels.domain.errors import Overloaded, Problem, TryLater
from laurels.domain.moments import Clock
from laurels.service.budget import Budget
from laurels.service.catalog import Catalog
from laurels.service.channel import Channel, Means, Subscriber
from laurels.service.sources import Sources
from laurels.service.top import Tops
from laurels.wire.live import HEARTBEAT, LiveQuery
from laurels.wire.rankings import TopQuery

POLLS_PER_SECOND = 2000
PUSHES_PER_SECOND = 20_000
LOOKUPS_PER_SECOND = 5000
WATCH_SECONDS = 0.75
WATCHED_PER_STEP = 250
HEARTBEAT_SECONDS = 15.0
STALLED_SECONDS = 30.0
# A game may hold this many streams for each that stays free: four fifths of what the others leave.
HELD_PER_FREE = 4
STOPPING = "The service is stopping. Connect again."

log = logging.getLogger(__name__)


class Live:
    def __init__(
        self, catalog: Catalog, tops: Tops, sources: Sources, clock: Clock, max_subscribers: int
    ) -> None:
        budgets = map(Budget, (POLLS_PER_SECOND, PUSHES_PER_SECOND, LOOKUPS_PER_SECOND))
        self._means = Means(catalog, tops, sources, clock, *budgets)
        self._free = max_subscribers
        self._held: Counter[str] = Counter()
        self._channels: dict[tuple[int, TopQuery], Channel] = {}
        self._watching = asyncio.create_task(self._watch())
        self._closed = False

    @asynccontextmanager
    async def subscribed(self, board: Rules, query: LiveQuery, subscriber: Subscriber) -> AsyncIterator[None]:
        """The subscriber has its first messages when the block begins."""
        if self._held[board.game_id] >= HELD_PER_FREE * self._free:
            raise Overloaded("This process has no room for another of the game's streams. Poll `top`.", 5)
        window = query.window or board.calendar.windows[0]
        asked = TopQuery(window=window, period=query.period, segment=query.segment, limit=query.limit)
        name, fresh = (board.number, asked), Channel(self._means, board.game_id, board.id, asked)
        self._count(board.game_id, 1)
        try:
            await fresh.greet(subscriber)
            if self._closed:
                raise TryLater(STOPPING)
            channel = self._channels.setdefault(name, fresh)
            channel.add(subscriber)
            try:
                yield
            finally:
                del channel.subscribers[subscriber]
                if not channel.subscribers:
                    self._channels.pop(name).stop()
        finally:
            self._count(board.game_id, -1)

    def close(self) -> None:
        self._closed = True
        self._watching.cancel()
        for subscriber in self._everyone():
            subscriber.end(TryLater(STOPPING))

    def _count(self, game_id: str, streams: int) -> None:
        self._free -= streams
        self._held[game_id] += streams
        if not self._held[game_id]:
            del self._held[game_id]

    def _everyone(self) -> list[Subscriber]:
        return [*channel.subscribers for channel in self._channels.values()]

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            for count, subscriber in enumerate(self._everyone(), 1):
                await _look_after(subscriber)
                if count % WATCHED_PER_STEP == 0:
                    await asyncio.sleep(0)


async def _look_after(subscriber: Subscriber) -> None:
    quiet_seconds = monotonic() - subscriber.took_at
    if subscriber.unsent and quiet_seconds > STALLED_SECONDS:
        subscriber.end(Overloaded("The stream was not being read. Connect again."))
    elif quiet_seconds > HEARTBEAT_SECONDS:
        subscriber.offer("heartbeat", HEARTBEAT)
    try:
        await subscriber.recheck()
    except Problem as problem:
        subscriber.end(problem)
    except Exception:
        log.exception("credential check failed")
        subscriber.end(TryLater("The credential could not be checked. Connect again."))
