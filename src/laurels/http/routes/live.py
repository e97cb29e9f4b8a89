import asyncio
from contextlib import suppress
from functools import partial
from typing import Any

from granian.rsgi import RSGIProtocolClosed

from laurels.domain.boards import Rules
from laurels.domain.callers import EVERYONE, Caller
from laurels.http.api import with_cors
from laurels.http.request import Request
from laurels.http.routing import Response, Streamed, route
from laurels.service.access import Access
from laurels.service.channel import Subscriber
from laurels.service.live import Live
from laurels.wire.live import LiveQuery, frame

STREAM = [("content-type", "text/event-stream"), ("cache-control", "no-store"), ("x-accel-buffering", "no")]
FAREWELL_SECONDS = 1.0


class LiveRoutes:
    """Rankings."""

    def __init__(self, live: Live, access: Access) -> None:
        self._live, self._access = live, access

    @route("GET", "/v1/boards/{board}/live", EVERYONE, media="text/event-stream")
    async def live(
        self, request: Request, caller: Caller, board: Rules, query: LiveQuery
    ) -> Streamed | Response:
        """Streams the top, and a player's rank, at once and whenever they change.

        These are server-sent events. `top` holds what `…/top` gives, and `rank` the place of `player`.
        `end` holds the problem that closes the stream.
        """
        if request.scope.method == "HEAD":
            return Response(b"", STREAM)
        credential = request.bearer or query.key or ""
        subscriber = Subscriber(
            caller.named(query.player) if query.player else None,
            partial(self._access.caller, credential, board.game_id),
        )
        async with self._live.subscribed(board, query, subscriber):
            writer = request.protocol.writer(200, with_cors(STREAM, caller))
            sending = asyncio.create_task(_send(subscriber, writer))
            gone = asyncio.ensure_future(request.protocol.watch())
            try:
                await asyncio.wait([sending, gone, subscriber.ended], return_when=asyncio.FIRST_COMPLETED)
            finally:
                sending.cancel()
                gone.cancel()
        if subscriber.ended.done():
            try:
                async with asyncio.timeout(FAREWELL_SECONDS):
                    await writer.write_bytes(frame("end", subscriber.ended.result().details()))
            except TimeoutError, RSGIProtocolClosed:
                writer.abort()
        return Streamed()


async def _send(subscriber: Subscriber, writer: Any) -> None:
    """A write waits while the connection's buffers are full."""
    with suppress(RSGIProtocolClosed):
        while True:
            await writer.write_bytes(await subscriber.take())
