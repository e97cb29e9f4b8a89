"""Calls to URLs that games supply.

A name is resolved once, and the addresses that were checked are the ones dialled, so changing its records
later gains nothing. No redirect is followed and no proxy is used. Callers bound how many calls are open.
"""

import asyncio
import socket
import ssl
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property

import httpcore2
import httpx2

from laurels.domain.addresses import is_public
from laurels.domain.errors import Invalid
from laurels.service.outbound import Answer, NoAnswer

RESOLVER_THREADS = 32
CHECK_SECONDS = 3.0
NEXT_ADDRESS_SECONDS = 1.0
IDLE_CONNECTIONS = 32
# Under the 5 seconds after which Node, uvicorn and Apache close an idle connection.
IDLE_SECONDS = 4.0
HEADERS = {"content-type": "application/json", "user-agent": "Laurels"}


class Private(NoAnswer):
    pass


class Dialler(httpcore2.AnyIOBackend):
    def __init__(self, allow_private: bool) -> None:
        self._allow_private = allow_private
        # Its own threads, because the loop's few also find the database, and a name server can be slow.
        self._resolvers = ThreadPoolExecutor(RESOLVER_THREADS, "resolver")

    async def addresses(self, host: str) -> list[str]:
        try:
            found = await asyncio.get_running_loop().run_in_executor(
                self._resolvers, socket.getaddrinfo, host, None, 0, socket.SOCK_STREAM
            )
        except OSError, UnicodeError:
            raise NoAnswer("has a host name that does not resolve") from None
        addresses = [str(address[0]) for *_, address in found]
        if not (self._allow_private or all(map(is_public, addresses))):
            raise Private("leads to a private address")
        return addresses

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[httpcore2.SOCKET_OPTION] | None = None,
    ) -> httpcore2.AsyncNetworkStream:
        *others, last = await self.addresses(host)
        for address in others:
            with suppress(httpcore2.ConnectError, httpcore2.ConnectTimeout):
                return await super().connect_tcp(address, port, NEXT_ADDRESS_SECONDS)
        return await super().connect_tcp(last, port)


class HttpOutbound:
    def __init__(self, allow_private: bool) -> None:
        self._dialler = Dialler(allow_private)

    @cached_property
    def _pool(self) -> httpcore2.AsyncConnectionPool:
        """Made on first use, since loading the authorities' certificates would slow every start."""
        return httpcore2.AsyncConnectionPool(
            ssl_context=httpcore2.default_ssl_context(),
            max_connections=None,
            max_keepalive_connections=IDLE_CONNECTIONS,
            keepalive_expiry=IDLE_SECONDS,
            network_backend=self._dialler,
        )

    async def check(self, url: str, field: str) -> None:
        try:
            parsed = httpx2.URL(url)
            sound = parsed.host and not parsed.userinfo and (parsed.port is None or 0 < parsed.port < 2**16)
        except httpx2.InvalidURL, UnicodeError:
            sound = False
        if not sound:
            raise Invalid(f"`{field}` must be a URL with a host, a valid port, and no user name or password.")
        try:
            async with asyncio.timeout(CHECK_SECONDS):
                await self._dialler.addresses(parsed.raw_host.decode())
        except Private as why:
            raise Invalid(
                f"`{field}` {why}. Use a public one, or start Laurels with --allow-private-urls."
            ) from None
        except NoAnswer, TimeoutError:
            pass  # The name may resolve later, and every connection is checked anyway.

    async def post(
        self, url: str, headers: dict[str, str], body: bytes, seconds: float, max_bytes: int
    ) -> Answer:
        try:
            async with asyncio.timeout(seconds):
                return await self._post(httpx2.URL(url), headers, body, max_bytes)
        except TimeoutError:
            raise NoAnswer(f"did not answer within {seconds:g} seconds") from None
        except (httpcore2.NetworkError, httpcore2.ProtocolError, OSError) as error:
            if isinstance(error.__cause__ or error.__context__, ssl.SSLCertVerificationError):
                raise NoAnswer("has a certificate that is not trusted for its name") from None
            refused = isinstance(error, httpcore2.ConnectError)
            raise NoAnswer("could not be connected to" if refused else "broke off its answer") from None

    async def close(self) -> None:
        """Closes idle connections. Calls under way may finish, since their requests are still answered."""
        for connection in self._pool.connections if "_pool" in vars(self) else ():
            if connection.is_idle():
                await connection.aclose()

    async def _post(self, url: httpx2.URL, headers: dict[str, str], body: bytes, max_bytes: int) -> Answer:
        target = httpcore2.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path)
        sent = [*({"host": url.netloc.decode()} | HEADERS | headers).items()]
        async with self._pool.stream("POST", target, headers=sent, content=body) as response:
            wait = httpx2.Headers(response.headers).get("retry-after", "")[:9]
            answer = Answer(response.status, None, int(wait) if wait.isdecimal() else 0)
            received = bytearray()
            async for chunk in response.aiter_stream():
                received += chunk
                if len(received) > max_bytes:
                    return answer
            answer.body = bytes(received)
            return answer
