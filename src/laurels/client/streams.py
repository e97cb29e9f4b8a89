"""Replies that are read as they arrive: downloads, and live rankings."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, closing, contextmanager
from dataclasses import replace
from typing import Any, Self, overload

import httpx2

from laurels.client.errors import LaurelsError, Refused, unreachable
from laurels.client.exchange import Awaiting, Blocking, Call, pause_seconds
from laurels.client.operations import Operation
from laurels.client.replies import decode
from laurels.wire.base import ProblemDetails
from laurels.wire.live import LiveRank
from laurels.wire.rankings import Top

type Opening = Call[httpx2.Response]

UPDATES = {"top": Top, "rank": LiveRank}
THREE_HEARTBEATS_SECONDS = 45
# A large backup is copied before its first byte is sent.
DOWNLOAD_SILENCE_SECONDS = 3600


class Streaming[**P, T]:
    """Gives an iterator on a blocking client, and an asynchronous one on an awaiting client."""

    def __init__(self, operation: Operation[P, httpx2.Response]) -> None:
        self.operation = operation

    @overload
    def __get__(self, owner: None, _: type) -> Self: ...
    @overload
    def __get__(self, owner: Blocking, _: type) -> Callable[P, Iterator[T]]: ...
    @overload
    def __get__(self, owner: Awaiting, _: type) -> Callable[P, AsyncIterator[T]]: ...
    def __get__(self, owner: Any, _: type) -> Any:
        if owner is None:
            return self
        read: Any = self._blocking if isinstance(owner, Blocking) else self._awaiting
        return lambda *args, **named: read(owner, self.operation.call(owner, *args, **named))

    def _blocking(self, client: Blocking, call: Opening) -> Iterator[T]:
        raise NotImplementedError

    def _awaiting(self, client: Awaiting, call: Opening) -> AsyncIterator[T]:
        raise NotImplementedError


class Download[**P](Streaming[P, bytes]):
    """Gives a file in pieces. One that is cut short raises `Unreachable`."""

    def _blocking(self, client: Blocking, call: Opening) -> Iterator[bytes]:
        call = replace(call, silence_seconds=DOWNLOAD_SILENCE_SECONDS)
        with _whole(), closing(client.send(call)) as response:
            yield from response.iter_bytes()

    async def _awaiting(self, client: Awaiting, call: Opening) -> AsyncIterator[bytes]:
        call = replace(call, silence_seconds=DOWNLOAD_SILENCE_SECONDS)
        with _whole():
            async with aclosing(await client.send(call)) as response:
                async for piece in response.aiter_bytes():
                    yield piece


@contextmanager
def _whole() -> Iterator[None]:
    try:
        yield
    except httpx2.RequestError as error:
        raise unreachable("The download was cut short, so what arrived is incomplete.") from error


class Live[**P](Streaming[P, Top | LiveRank]):
    """Gives each update, and reconnects through any outage. It ends only by raising."""

    def _blocking(self, client: Blocking, call: Opening) -> Iterator[Top | LiveRank]:
        call = replace(call, silence_seconds=THREE_HEARTBEATS_SECONDS)
        while True:
            with closing(client.run(client.exchange(call, math.inf))) as response, _Ending() as end:
                for event in httpx2.EventSource(response):
                    yield from _updates(event)
            time.sleep(end.pause_seconds)

    async def _awaiting(self, client: Awaiting, call: Opening) -> AsyncIterator[Top | LiveRank]:
        call = replace(call, silence_seconds=THREE_HEARTBEATS_SECONDS)
        while True:
            async with aclosing(await client.run(client.exchange(call, math.inf))) as response:
                with _Ending() as end:
                    async for event in httpx2.EventSource(response):
                        for update in _updates(event):
                            yield update
            await asyncio.sleep(end.pause_seconds)


class _Ending:
    """Swallows what reconnecting mends, and says how long to pause first."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        cause = error if isinstance(error, LaurelsError) else unreachable("The stream ended.")
        # As after several failures, since a restart ends everyone's stream at once.
        self.pause_seconds = pause_seconds(3, cause)
        return isinstance(error, httpx2.RequestError | LaurelsError) and cause.temporary


def _updates(event: httpx2.ServerSentEvent) -> list[Top | LiveRank]:
    if event.event == "end":
        raise Refused(decode(event.data, ProblemDetails))
    return [decode(event.data, UPDATES[event.event])] if event.event in UPDATES else []
