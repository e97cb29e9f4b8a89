"""What guards and large moderation steps cost: `python -m bench.moderation guards|void|ban`.

`guards` alternates short runs of wrk, and compares each with the unguarded run of its round. The flag job
runs without a break, which is its worst case. `void` and `ban` time one step while another game is probed.
"""

import asyncio
import random
import secrets
import statistics
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event

import uvloop

from bench.deployment import POSTGRES_SETTINGS, Deployment, Shape
from bench.live import spread
from bench.target import Proof
from bench.web import Failure, Request, send
from bench.workspace import workspace
from bench.wrk import Load, replay
from laurels.app.process import tune_collector, tune_threads
from laurels.app.server import running
from laurels.settings import Settings
from tests.services import HOST, Postgres, Valkey, free_port

LIMITS = {"max_per_second": 100, "max_per_hour": 100_000, "columns": [{"min": 0, "max": 1000}]}
NO_LIMITS = {"max_per_second": None, "max_per_hour": None, "columns": [{}]}
MOST_PER_SECOND = 25_000
FAR_OFF = "3000-01-01T00:00:00Z"


def score(player: int | str) -> dict[str, object]:
    fields = {"match_id": secrets.token_hex(16), "player_id": f"p{player}", "board_ids": ["b"]}
    return fields | {"score": random.randrange(1000)}


def fill(address: str, key: str, rows: int, players: int) -> None:
    send(address, Request("POST", "/v1/boards?game=default", key, {"id": "b", "rule": "sum"}))
    for first in range(0, rows, 1000):
        scores = [score(n % players) for n in range(first, min(first + 1000, rows))]
        if send(address, Request("POST", "/v1/scores/batch?game=default", key, {"scores": scores}))["failed"]:
            raise Failure("Loading failed.")


async def guards(settings: Settings, key: str, options: Namespace) -> None:
    address = f"{HOST}:{settings.port}"

    def speed(limits: object) -> float:
        send(address, Request("PATCH", "/v1/boards/b", key, limits))
        [tally] = replay(
            address, [Load(requests, Proof(['"rank":'], ["duplicate"]), 64, None)], options.seconds
        )
        if tally.errors or tally.refused:
            raise Failure(f"Not every score was taken: {tally}")
        return tally.ok / tally.seconds

    async def keep_looking() -> None:
        while True:
            await server.adapters.jobs.work["raise flags"]()

    tune_threads()
    async with running(settings) as server:
        tune_collector()
        await asyncio.to_thread(fill, address, key, options.rows, options.players)
        cases = {"unguarded": (NO_LIMITS, False), "flags": (NO_LIMITS, True), "flags, limits": (LIMITS, True)}
        speeds: dict[str, list[float]] = {name: [] for name in cases}
        for _ in range(options.rounds):
            for name in random.sample(list(cases), len(cases)):
                players = random.choices(range(options.players), k=int(MOST_PER_SECOND * options.seconds))
                requests = [Request("POST", "/v1/scores", key, score(player)) for player in players]
                await server.adapters.db.file()
                looking = [asyncio.create_task(keep_looking())] if cases[name][1] else []
                speeds[name].append(await asyncio.to_thread(speed, cases[name][0]))
                for task in looking:
                    if not task.cancel():
                        task.result()
    for name, rates in speeds.items():
        shares = sorted(rate / plain for rate, plain in zip(rates, speeds["unguarded"], strict=True))
        # The sign test's interval.
        edge = max(int(len(shares) / 2 - 0.98 * len(shares) ** 0.5) - 1, 0)
        print(
            f"{name}: median {statistics.median(rates):,.0f} submissions/s, "
            f"{statistics.median(shares):.1%} of unguarded "
            f"(95% sure from {shares[edge]:.1%} to {shares[-1 - edge]:.1%})"
        )


@contextmanager
def probed(server: Deployment) -> Iterator[None]:
    """Times the block, and the reads and writes of another game during it."""
    address, key, done = server.address, server.admin_key, Event()
    send(address, Request("POST", "/v1/games", key, {"id": "other"}))
    send(address, Request("POST", "/v1/boards?game=other", key, {"id": "b"}))

    def probe(method: str, path: str) -> list[float]:
        seconds: list[float] = []
        while not done.wait(0.005):
            began = time.monotonic()
            send(address, Request(method, f"{path}?game=other", key, score(0) if method == "POST" else None))
            seconds.append(time.monotonic() - began)
        return seconds

    with ThreadPoolExecutor() as threads:
        reads = threads.submit(probe, "GET", "/v1/boards/b/top")
        writes = threads.submit(probe, "POST", "/v1/scores")
        began = time.monotonic()
        try:
            yield
        finally:
            done.set()
        print(f"took {time.monotonic() - began:.1f} s")
        print(f"meanwhile, reads: {spread(reads.result())}; writes: {spread(writes.result())}")


def step(server: Deployment, options: Namespace) -> None:
    def call(method: str, path: str, body: object = None) -> dict[str, object]:
        return dict(send(server.address, Request(method, f"{path}?game=default", server.admin_key, body)))

    fill(server.address, server.admin_key, options.rows, 1 if options.what == "ban" else options.players)
    with probed(server):
        if options.what == "ban":
            print(f"banned a player of {options.rows:,} submissions:", call("PUT", "/v1/players/p0/ban"))
        else:
            void = call("POST", "/v1/boards/b/void", {"since": "2000-01-01T00:00:00Z", "until": FAR_OFF})
            while void["state"] == "running":
                time.sleep(0.2)
                void = call("GET", f"/v1/boards/b/voids/{void['id']}")
            print("voided:", void)
    if call("GET", "/v1/boards/b/top")["total"]:
        raise Failure("The board is not empty.")


def settings_for(folder: Path, key: str, cluster: bool, stack: ExitStack) -> Settings:
    if not cluster:
        return Settings(data=folder / "data", port=free_port(), admin_key=key)
    postgres = stack.enter_context(Postgres(*POSTGRES_SETTINGS, durable=True, folder=folder / "database"))
    valkey = stack.enter_context(Valkey())
    return Settings(
        data=folder / "data", port=free_port(), admin_key=key, database=postgres.url, valkey=valkey.url
    )


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["guards", "void", "ban"])
    parser.add_argument("--cluster", action="store_true")
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--players", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=1.5)
    options = parser.parse_args()
    with workspace(None, "moderation") as (folder, _), ExitStack() as stack:
        if options.what == "guards":
            key = secrets.token_urlsafe(32)
            uvloop.run(guards(settings_for(folder, key, options.cluster, stack), key, options))
        else:
            step(stack.enter_context(Deployment(Shape(options.cluster), folder)), options)


if __name__ == "__main__":
    main()
