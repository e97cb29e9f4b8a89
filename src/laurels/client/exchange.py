"""Sends calls and retries them.

Whatever takes several steps is written once, as a generator that yields requests and pauses. `Blocking` and
`Awaiting` differ only in how they perform those two.
"""

import asyncio
import random
import time
from collections.abc import AsyncIterator, Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Self

import httpx2

from laurels.client.errors import LaurelsError, Refused, unreachable
from laurels.client.replies import read
from laurels.wire.base import encode

# Yields a request and is sent its response or its failure, or yields seconds to pause for.
type Steps[T] = Generator[httpx2.Request | float, Any, T]
# Each of these gives some more items.
type Walk[T] = Iterator[Steps[Sequence[T]]]

FIRST_PAUSE_SECONDS = 0.1
MAX_PAUSE_SECONDS = 10.0
STREAMED = "laurels.streamed"
NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout)


@dataclass(frozen=True)
class Call[T]:
    """Any request: `client.send(Call("GET", "/v1/boards/b/top", Top, query={"limit": 3}))`.

    `reply` is a wire type, `bytes` or None. A `body` of bytes is sent as it is. A POST that may have arrived
    is sent again only if it is `repeatable`. `key` stands in for the client's.

    A `reply` of `httpx2.Response` is left unread, and may then fall silent for `silence_seconds`.
    """

    method: str
    path: str
    reply: type[T] | None = None
    body: Any = None
    query: Mapping[str, Any] = field(default_factory=dict)
    repeatable: bool = False
    key: str | None = field(default=None, repr=False)
    silence_seconds: float | None = None


def pause_seconds(failures: int, error: LaurelsError) -> float:
    """Random, so that callers who failed together do not return together."""
    backoff = min(FIRST_PAUSE_SECONDS * 2.0 ** min(failures, 20), MAX_PAUSE_SECONDS)
    return max(error.retry_after_seconds, backoff / 2) + random.uniform(0, backoff / 2)


class Connection:
    """`game` is for an admin key that has several. `http` goes to httpx2: `verify`, `timeout`, `proxy`, ….

    A call that fails for now is retried for `retry_seconds`. `clock` stamps scores, in seconds since 1970.
    """

    _http: Any
    _http_class: type

    def __init__(
        self,
        url: str,
        key: str | None,
        *,
        game: str | None = None,
        retry_seconds: float = 30,
        clock: Callable[[], float] = time.time,
        **http: Any,
    ) -> None:
        self.key, self.game, self.retry_seconds, self.clock = key, game, retry_seconds, clock
        self._http = self._http_class(base_url=url, **{"timeout": 30} | http)

    def now(self) -> datetime:
        return datetime.fromtimestamp(self.clock(), UTC)

    def request(self, call: Call[Any]) -> httpx2.Request:
        key = call.key or self.key
        headers = {"authorization": f"Bearer {key.strip()}"} if key else {}
        content = call.body if call.body is None or isinstance(call.body, bytes) else encode(call.body)
        if content is not None:
            headers["content-type"] = "application/json"
        given = {**call.query, "game": call.query.get("game") or self.game}.items()
        query = {name: _in_query(value) for name, value in given if value is not None}
        request: httpx2.Request = self._http.build_request(
            call.method, call.path, content=content, params=query, headers=headers
        )
        if call.reply is httpx2.Response:
            request.extensions[STREAMED] = True
            request.extensions["timeout"]["read"] = call.silence_seconds
        return request

    def exchange[T](self, call: Call[T], retry_seconds: float | None = None) -> Steps[T]:
        """Every try sends the same bytes."""
        request, failures = self.request(call), 0
        deadline = time.monotonic() + (self.retry_seconds if retry_seconds is None else retry_seconds)
        while True:
            answer = yield request
            try:
                if isinstance(answer, httpx2.RequestError):
                    where, why = request.url.netloc.decode(), str(answer) or type(answer).__name__
                    raise unreachable(f"Laurels did not answer at {where}: {why}") from answer
                reply: T = read(answer, call.reply)
                return reply
            except LaurelsError as error:
                pause = pause_seconds(failures, error)
                if not _may_repeat(call, answer, error) or time.monotonic() + pause > deadline:
                    raise
            failures += 1
            yield pause


def _in_query(value: Any) -> Any:
    return value.isoformat() if isinstance(value, datetime) else value


def _may_repeat(call: Call[Any], answer: httpx2.Response | Exception, error: LaurelsError) -> bool:
    if isinstance(answer, httpx2.Response):
        if answer.status_code < 500 and answer.status_code not in (408, 429):
            return False
    elif isinstance(answer, httpx2.UnsupportedProtocol | httpx2.LocalProtocolError):
        return False
    untouched = isinstance(answer, NEVER_SENT) or (isinstance(error, Refused) and error.status != 500)
    return untouched or call.repeatable or call.method != "POST"


class Blocking(Connection):
    _http_class = httpx2.Client

    def send[T](self, call: Call[T]) -> T:
        return self.run(self.exchange(call))

    def run[T](self, steps: Steps[T]) -> T:
        answer: object = None
        try:
            while True:
                step = steps.send(answer)
                try:
                    answer = self._perform(step)
                except httpx2.RequestError as error:
                    answer = error
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        finally:
            steps.close()

    def _perform(self, step: httpx2.Request | float) -> httpx2.Response | None:
        if not isinstance(step, httpx2.Request):
            time.sleep(step)
            return None
        response: httpx2.Response = self._http.send(step, stream=STREAMED in step.extensions)
        if not response.is_success:
            response.read()
        return response

    def walk[T](self, walk: Walk[T]) -> Iterator[T]:
        for steps in walk:
            yield from self.run(steps)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Awaiting(Connection):
    _http_class = httpx2.AsyncClient

    async def send[T](self, call: Call[T]) -> T:
        return await self.run(self.exchange(call))

    async def run[T](self, steps: Steps[T]) -> T:
        answer: object = None
        try:
            while True:
                step = steps.send(answer)
                try:
                    answer = await self._perform(step)
                except httpx2.RequestError as error:
                    answer = error
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        finally:
            steps.close()

    async def _perform(self, step: httpx2.Request | float) -> httpx2.Response | None:
        if not isinstance(step, httpx2.Request):
            await asyncio.sleep(step)
            return None
        response: httpx2.Response = await self._http.send(step, stream=STREAMED in step.extensions)
        if not response.is_success:
            await response.aread()
        return response

    async def walk[T](self, walk: Walk[T]) -> AsyncIterator[T]:
        for steps in walk:
            for item in await self.run(steps):
                yield item

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
