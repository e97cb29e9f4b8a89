"""Talks to a real Laurels over HTTP: in this process on the test's own clock, or as a child process."""

import asyncio
import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import httpx2

from laurels.app.server import running
from laurels.domain.moments import from_ms, to_ms
from laurels.settings import Settings
from tests.services import free_port

ADMIN_KEY = "an-admin-key-that-only-tests-use-0123"
MONDAY_NOON = datetime(2026, 10, 12, 12, tzinfo=UTC)


class Clock:
    def __init__(self, start=MONDAY_NOON):
        self.ms = to_ms(start)

    def __call__(self):
        return self.ms

    def advance(self, **span):
        self.ms += timedelta(**span) // timedelta(milliseconds=1)

    def iso(self, **offset):
        return (from_ms(self.ms) + timedelta(**offset)).isoformat()


async def soon(read, want, seconds=20):
    """Passes once `await read()` gives `want`."""
    deadline = time.monotonic() + seconds
    while (got := await read()) != want and time.monotonic() < deadline:
        await asyncio.sleep(0.02)
    assert got == want


class Service:
    """A running Laurels as its callers see it."""

    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}"
        self.http = httpx2.AsyncClient(base_url=self.url, trust_env=False, verify=False, timeout=60)

    async def call(self, method, path, body=None, key=ADMIN_KEY, headers=None, **query):
        """The response, with its JSON in `.data`. Fractions are read as Decimal."""
        headers = ({"authorization": f"Bearer {key}"} if key else {}) | (headers or {})
        content = body if body is None or isinstance(body, bytes) else json.dumps(body)
        response = await self.http.request(
            method, path, content=content, headers=headers, params=query or None
        )
        is_json = response.content and "json" in response.headers.get("content-type", "")
        response.data = json.loads(response.content, parse_float=Decimal) if is_json else None
        return response

    async def ok(self, method, path, body=None, key=ADMIN_KEY, **query):
        response = await self.call(method, path, body, key, **query)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.data

    async def game(self, id=None, **settings):
        game = Game(self, id or "g" + secrets.token_hex(4))
        await self.ok("POST", "/v1/games", {"id": game.id, **settings})
        for role in ("manager", "server", "moderator", "public"):
            game.keys[role] = (await self.ok("POST", f"/v1/games/{game.id}/keys", {"role": role}))["key"]
        return game


class InProcess(Service):
    """Its background jobs run only when the test calls `run_job`."""

    def __init__(self, clock, **settings):
        self.clock = clock
        self.settings = Settings(**{"port": free_port(), "admin_key": ADMIN_KEY} | settings)
        super().__init__(self.settings.port)
        self._stack = AsyncExitStack()

    async def __aenter__(self):
        self.server = await self._stack.enter_async_context(running(self.settings, self.clock))
        self.adapters = self.server.adapters
        return self

    async def __aexit__(self, *_):
        await self.http.aclose()
        await self._stack.aclose()

    async def restart(self):
        await self.__aexit__()
        super().__init__(self.port)
        await self.__aenter__()

    async def run_job(self, name):
        await self.adapters.db.file()
        await self.adapters.jobs.work[name]()


class Process(Service):
    """`laurels serve` as a child process, on the real clock. Settings are passed as environment variables."""

    def __init__(self, data, **settings):
        super().__init__(settings.setdefault("port", free_port()))
        self.output = data.with_name(f"{data.name}-{self.port}.log")
        settings = {"data": data, "admin_key": ADMIN_KEY} | settings
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("LAURELS_")}
        self.env |= {
            f"LAURELS_{name.upper()}": str(value) for name, value in settings.items() if value is not None
        }

    def spawn(self):
        with self.output.open("ab") as output:
            command = [sys.executable, "-m", "laurels", "serve"]
            self.process = subprocess.Popen(command, env=self.env, stdout=output, stderr=output)

    async def __aenter__(self):
        started_before = self.output.read_text().count('"serving"') if self.output.exists() else 0
        self.spawn()

        async def started():
            assert self.process.poll() is None, self.output.read_text()
            return self.output.read_text().count('"serving"') > started_before

        await soon(started, True, seconds=60)
        return self

    async def __aexit__(self, *_):
        self.kill()
        await self.http.aclose()

    def kill(self):
        self.process.kill()
        self.process.wait()

    async def restart(self):
        """After a crash."""
        await self.__aexit__()
        super().__init__(self.port)
        await self.__aenter__()


class Game:
    """A game with a key of each role. Calls default to the board `b`."""

    def __init__(self, service, id):
        self.service, self.id, self.keys = service, id, {}

    async def call(self, method, path, body=None, role="manager", **query):
        return await self.service.call(method, path, body, self.keys[role], **query)

    async def ok(self, method, path, body=None, role="manager", **query):
        return await self.service.ok(method, path, body, self.keys[role], **query)

    async def board(self, id="b", **settings):
        return await self.ok("POST", "/v1/boards", {"id": id, **settings})

    async def sign_in(self, player):
        """Makes the player's id usable as a `role`."""
        self.keys[player] = (await self.ok("POST", "/v1/tokens", {"player_id": player}, "server"))["token"]

    @staticmethod
    def score(player, score, **fields):
        return {
            "match_id": secrets.token_hex(8),
            "player_id": player,
            "board_ids": ["b"],
            "score": score,
        } | fields

    async def try_submit(self, player, score, role="server", **fields):
        return await self.call("POST", "/v1/scores", self.score(player, score, **fields), role)

    async def submit(self, player, score, role="server", **fields):
        return await self.ok("POST", "/v1/scores", self.score(player, score, **fields), role)

    async def submit_all(self, scores):
        """Takes bodies made by `score`."""
        results = []
        for start in range(0, len(scores), 1000):
            reply = await self.ok(
                "POST", "/v1/scores/batch", {"scores": scores[start : start + 1000]}, "server"
            )
            results += reply["results"]
        return results

    async def page(self, board="b", **query):
        return await self.ok("GET", f"/v1/boards/{board}/top", role="public", **query)

    async def top(self, board="b", **query):
        return [
            (entry["player_id"], entry["score"]) for entry in (await self.page(board, **query))["entries"]
        ]

    async def entry(self, player, board="b", **query):
        return await self.ok("GET", f"/v1/boards/{board}/players/{player}", role="public", **query)


def refusal(response):
    """A problem reply's status and code."""
    assert response.headers["content-type"] == "application/problem+json", response.text
    return response.status_code, response.data["code"]
