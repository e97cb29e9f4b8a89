"""One request, and the limits on its body and its reply, which Granian does not enforce."""

import asyncio
from contextlib import suppress
from typing import Any

from granian.rsgi import RSGIProtocolClosed, RSGIProtocolError, RSGIReadError, Scope
from msgspec import Struct

from laurels.domain.callers import MANAGERS, Caller
from laurels.domain.errors import BodyStalled, TooLarge, Unreadable
from laurels.http.deadlines import Deadlines
from laurels.http.room import Room
from laurels.http.routing import JSON, Response
from laurels.wire.base import encode

MAX_BODY_BYTES = 4 * 2**20
BODY_SECONDS = 10.0
REPLY_SECONDS = 120.0
# Up to this, a body or a reply weighs no more than its connection's own buffers, and takes no room.
SMALL_BYTES = 64 * 2**10
MAX_DISCARDED_BYTES = 64 * 2**20
CUT_SHORT = RSGIReadError, RSGIProtocolError, RSGIProtocolClosed
TOO_LARGE = "The body is over 4 MiB. Send it in smaller parts."


class Request(Struct, gc=False):
    scope: Scope
    protocol: Any
    room: Room
    body_deadline: Deadlines
    caller: Caller | None = None
    held_bytes: int = 0
    # Whether reading the body has begun, and the rest of one that was refused part way.
    taken: bool = False
    rest: Any = None

    def header(self, name: str) -> str:
        value: str = self.scope.headers.get(name, "")
        return value

    @property
    def bearer(self) -> str:
        scheme, _, credential = self.scope.headers.get("authorization", "").partition(" ")
        return str(credential).strip() if scheme.lower() == "bearer" else ""

    async def body(self) -> bytes:
        declared = self.header("content-length")
        if declared and int(declared) > SMALL_BYTES:
            self._admit(int(declared))
        self.taken = True
        try:
            with self.body_deadline:
                body: bytes = await (self.protocol.read() if declared else self._chunks())
        except TimeoutError:
            raise BodyStalled(
                f"The body did not arrive within {BODY_SECONDS:g} seconds. Send it again."
            ) from None
        except CUT_SHORT:
            raise Unreadable("The body was cut short. Send it again.") from None
        return body

    def tagged(self, reply: Struct, tag: str) -> Response:
        """304 if the caller already has the reply with this tag."""
        etag = f'W/"{tag}"'
        headers = [JSON, ("etag", etag), ("cache-control", "private, no-cache")]
        held = self.header("if-none-match")
        if etag[2:] in held or held == "*":
            return Response(b"", headers, 304)
        return Response(encode(reply), headers)

    def hold_reply(self, reply: Response) -> None:
        """Takes room for a large reply in place of the body."""
        self.hold(0)
        # Any other call can be repeated, but what a manager has changed must be answered.
        if not (self.caller and self.caller.role in MANAGERS and self.scope.method != "GET"):
            self.room.check(self.caller)
        self.hold(len(reply.body))

    async def write_slowly(self, status: int, headers: list[tuple[str, str]], body: bytes) -> None:
        """Returns once the peer has nearly all of it. Given it whole, Granian would hold it uncounted."""
        writer = self.protocol.writer(status, [*headers, ("content-length", str(len(body)))])
        try:
            async with asyncio.timeout(REPLY_SECONDS):
                for start in range(0, len(body), SMALL_BYTES):
                    await writer.write_bytes(body[start : start + SMALL_BYTES])
        except TimeoutError, RSGIProtocolClosed:
            writer.abort()

    async def refuse(self, status: int, headers: list[tuple[str, str]], body: bytes) -> None:
        """Answers, and then reads the body away: a client cut off as it sends never sees the answer."""
        if not self.taken and (self.header("content-length") or self.header("transfer-encoding")):
            self.rest = self.protocol.reader()
        self.protocol.write_bytes(status, headers, body)
        if self.rest:
            discarded_bytes = 0
            with suppress(TimeoutError, *CUT_SHORT), self.body_deadline:
                async for chunk in self.rest:
                    if (discarded_bytes := discarded_bytes + len(chunk)) > MAX_DISCARDED_BYTES:
                        return

    def hold(self, size_bytes: int) -> None:
        self.room.count(self.caller, size_bytes - self.held_bytes)
        self.held_bytes = size_bytes

    def _admit(self, size_bytes: int) -> None:
        if size_bytes > MAX_BODY_BYTES:
            raise TooLarge(TOO_LARGE)
        self.room.check(self.caller)
        self.hold(size_bytes)

    async def _chunks(self) -> bytes:
        body = bytearray()
        reader = self.protocol.reader()
        async for chunk in reader:
            body += chunk
            if len(body) > max(SMALL_BYTES, self.held_bytes):
                # Its length is unknown, so it takes room for the longest.
                self.rest = reader
                self._admit(max(len(body), MAX_BODY_BYTES))
                self.rest = None
        return bytes(body)
