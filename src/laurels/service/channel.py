"""One ranking's live subscribers.

The top is polled and encoded once for all of them, and their own ranks are looked up in batches. Each holds
only the newest message of a kind, so a slow reader misses steps and costs no memory.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from itertools import batched
from time import monotonic

from msgspec import Struct, structs

from laurels.domain.errors import Problem, TryLater
from laurels.domain.ids import player_digest
from laurels.domain.keys import time_of
from laurels.domain.moments import Clock, from_ms
from laurels.domain.rankings import Ranking, Slice
from laurels.service.budget import Budget
from laurels.service.catalog import Catalog
from laurels.service.ranks import Ranks
from laurels.service.replies import heading
from laurels.service.sources import Sources
from laurels.service.top import Tops
from laurels.wire.base import encode
from laurels.wire.live import LiveRank, frame
from laurels.wire.rankings import TopQuery

POLL_SECONDS = 0.2
# Every new player changes `total`, which alone is not worth a message to everyone at every poll.
TOTAL_SECONDS = 5.0
SUBSCRIBERS_PER_STEP = 100

log = logging.getLogger(__name__)


class Means(Struct):
    """What all of a process's channels share."""

    catalog: Catalog
    tops: Tops
    sources: Sources
    clock: Clock
    polls: Budget
    pushes: Budget
    lookups: Budget


class Shown(Struct, gc=False):
    """A top as it was sent. `look` changes with all that is worth a message at once."""

    message: bytes
    look: int
    total: int
    at: float

    def outdates(self, held: Shown) -> bool:
        return self.look != held.look or (self.total != held.total and self.at - held.at > TOTAL_SECONDS)


class Subscriber:
    """`recheck` raises once the subscriber's credential is no longer valid."""

    def __init__(self, player_id: str | None, recheck: Callable[[], Awaitable[object]]) -> None:
        self.player_id, self.recheck = player_id, recheck
        self.top = Shown(b"", 0, 0, 0)
        self.place: tuple[object, ...] = ()
        self.ended: asyncio.Future[Problem] = asyncio.get_running_loop().create_future()
        self.unsent: dict[str, bytes] = {}
        self.took_at = monotonic()
        self._ready = asyncio.Event()

    def offer(self, kind: str, message: bytes) -> None:
        self.unsent[kind] = message
        self._ready.set()

    async def take(self) -> bytes:
        await self._ready.wait()
        self._ready.clear()
        messages, self.unsent, self.took_at = self.unsent, {}, monotonic()
        return b"".join(messages.values())

    def end(self, why: Problem) -> None:
        if not self.ended.done():
            self.ended.set_result(why)


class Channel:
    """Follows a query and not a period, so a reset carries its subscribers into the new one."""

    def __init__(self, means: Means, game_id: str, board_id: str, query: TopQuery) -> None:
        self._means, self._game_id, self._board_id, self._query = means, game_id, board_id, query
        self.subscribers: dict[Subscriber, None] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}

    async def greet(self, subscriber: Subscriber) -> None:
        """Offers the first messages, or raises what a plain read would."""
        subscriber.top = await self._top()
        subscriber.offer("top", subscriber.top.message)
        if subscriber.player_id:
            await self._offer_ranks([subscriber])

    def add(self, subscriber: Subscriber) -> None:
        self.subscribers[subscriber] = None
        for step in (self._push_top, self._push_ranks) if subscriber.player_id else (self._push_top,):
            if step.__name__ not in self._tasks:
                self._tasks[step.__name__] = asyncio.create_task(self._repeat(step))

    def stop(self) -> None:
        for task in self._tasks.values():
            task.cancel()

    async def _repeat(self, step: Callable[[list[Subscriber]], Awaitable[None]]) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            await self._means.polls.spend(self._game_id, 1)
            # Listed before the read, which may be older than a later subscriber's greeting.
            present = list(self.subscribers)
            try:
                await step(present)
            except TryLater:
                continue
            except Problem as problem:
                for subscriber in present:
                    subscriber.end(problem)
            except Exception:
                log.exception("live stream failed", extra={"game": self._game_id, "board": self._board_id})
                await asyncio.sleep(1)

    async def _top(self) -> Shown:
        board = await self._means.catalog.board(self._game_id, self._board_id)
        top, _ = await self._means.tops.top(board, self._query)
        look = hash(encode((top.period, top.state, top.cutoff_score, top.entries)))
        return Shown(frame("top", top), look, top.total, monotonic())

    async def _push_top(self, present: list[Subscriber]) -> None:
        top = await self._top()
        for some in batched([each for each in present if top.outdates(each.top)], SUBSCRIBERS_PER_STEP):
            await self._means.pushes.spend(self._game_id, len(some))
            for subscriber in some:
                subscriber.top = top
                subscriber.offer("top", top.message)

    async def _push_ranks(self, present: list[Subscriber]) -> None:
        for some in batched([each for each in present if each.player_id], SUBSCRIBERS_PER_STEP):
            await self._means.lookups.spend(self._game_id, len(some))
            await self._offer_ranks(some)

    async def _offer_ranks(self, some: Sequence[Subscriber]) -> None:
        means, now_ms = self._means, self._means.clock()
        board = await means.catalog.board(self._game_id, self._board_id)
        ranking = await means.catalog.ranking(board, self._query, now_ms)
        part, places = await _places(means.sources, ranking, {each.player_id or "" for each in some})
        head = heading(ranking, part, now_ms)
        for subscriber in some:
            player_id = subscriber.player_id or ""
            found = places.get(player_id)
            if (place := (ranking.period.name, head[4], found)) == subscriber.place:
                continue
            subscriber.place, message = place, LiveRank(*head, player_id)
            if found:
                message.rank, key = found
                total = message.total = max(part.total, message.rank)
                message.score, message.achieved_at = board.score_of(key), from_ms(time_of(key))
                message.percentile = 100 * (total - message.rank + 1) / total
                message.approximate = part.snapshot_ms is not None
            subscriber.offer("rank", frame("rank", message))


async def _places(
    sources: Sources, ranking: Ranking, player_ids: set[str]
) -> tuple[Slice, dict[str, tuple[int, bytes]]]:
    """The ranking's summary, and the rank and key of each of these players who has an entry.

    A player who moves between the two questions gets their old score's rank, until the next poll.
    """
    board = ranking.board
    digests = [player_digest(board.game_id, player_id) for player_id in player_ids]
    ahead: dict[bytes, int] = {}

    async def ask(ranks: Ranks) -> Slice:
        if rows := (await ranks.among(ranking, digests)).rows:
            counts = await ranks.count_before(ranking, [row[0][: board.tie_bytes] for row in rows])
            ahead.update(zip([row[0] for row in rows], counts, strict=True))
        return structs.replace(await ranks.summary(ranking), rows=rows)

    part = await sources.ask(ranking, ask)
    return part, {player_id: (ahead[key] + 1, key) for key, player_id, *_ in part.rows}
