"""What the cluster shape costs, for a capacity plan: `python -m bench.cluster`. Needs Linux and wrk.

Processor time is each part's own during a scenario, over the scores or reads that the service answered.
"""

import asyncio
import re
import secrets
import statistics
import time
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from os import sysconf
from pathlib import Path
from typing import Any

import asyncpg

from bench import checks
from bench.deployment import Deployment, Shape
from bench.laurels_api import Laurels
from bench.measure import measure
from bench.scenarios import SCENARIOS, SMALL_GAMES, SUM
from bench.web import Request, send
from bench.workspace import workspace
from tests.services import wait_until


def processor_seconds(pid: int) -> float:
    """With its children's, living and ended."""
    try:
        ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return 0
    return sum(map(int, ticks)) / sysconf("SC_CLK_TCK") + sum(processor_seconds(int(n)) for n in children)


class Inspected(Deployment):
    def admin(self, method: str, path: str, body: object = None) -> Any:
        return send(self.address, Request(method, path, self.admin_key, body))

    def index(self) -> Any:
        return self.admin("GET", "/v1/status")["index"]

    def sql(self, query: str) -> Any:
        async def ask() -> Any:
            connection = await asyncpg.connect(self._postgres.url)
            try:
                return await connection.fetchval(query)
            finally:
                await connection.close()

        return asyncio.run(ask())

    def spent(self) -> list[float]:
        valkey = sum(processor_seconds(node.pid) for node in self._valkeys)
        return [processor_seconds(self.pid), processor_seconds(self._postgres.pid), valkey]

    def answered(self) -> Counter[str]:
        counts = re.findall(r"^laurels_request_seconds_count(\S+) (\S+)", self.admin("GET", "/metrics"), re.M)
        return Counter({route: int(float(count)) for route, count in counts})

    def drop_profiles(self) -> None:
        for node in self._valkeys:
            for name in (node.call("KEYS", "*}numbers") + "\n" + node.call("KEYS", "*}profiles")).split():
                node.call("DEL", name)
            wait_until(
                lambda node=node: "lazyfree_pending_objects:0" in node.call("INFO"), "memory to be freed"
            )


def rebuild(deployment: Inspected, laurels: Laurels) -> None:
    [board] = laurels.boards(SUM)
    await_ranks = checks.exact_ranks(laurels, board)
    deployment.drop_index()
    began, empty = time.monotonic(), deployment.index()["bytes"]
    await_ranks()
    seconds = time.monotonic() - began
    wait_until(lambda: not deployment.index()["profiles_loading"], "profiles", 3600)
    print(f"From a flush to exact ranks: {seconds:.2f} s, {len(board) / seconds:,.0f} entries/s")
    print(f"Profiles after that: {len(board) / (time.monotonic() - began - seconds):,.0f} players/s")
    whole = deployment.index()["bytes"]
    deployment.drop_profiles()
    bare = deployment.index()["bytes"]
    print(
        f"Valkey: {(bare - empty) / len(board):.1f} B an entry, {(whole - bare) / len(board):.1f} B a profile"
    )
    for table in ("players", "entries", "submissions"):
        size = deployment.sql(f"SELECT pg_total_relation_size('{table}') / count(*) FROM {table}")
        print(f"PostgreSQL: {size} B a row of {table}")
    deployment.drop_index()
    await_ranks()
    wait_until(lambda: not deployment.index()["profiles_loading"], "profiles", 3600)


def costs(deployment: Inspected, laurels: Laurels, seconds: int) -> None:
    laurels.boards(SUM)  # The rebuild must not count towards the first scenario.
    print(f"{'':<10}{'per second':>12}   microseconds in Laurels, PostgreSQL, Valkey")
    for name in ("submit", "batch", "top", "rank", "around", "friends", "deep-page"):
        scenario = SCENARIOS[name]
        spent, answered = deployment.spent(), deployment.answered()
        wal = deployment.sql("SELECT pg_current_wal_lsn()")
        [figure] = measure(laurels, scenario, seconds)
        # The other routes are the benchmark's few checks.
        done = max((deployment.answered() - answered).values()) * scenario.streams[0].work
        each = [
            f"{(now - then) / done * 1e6:8.1f}" for then, now in zip(spent, deployment.spent(), strict=True)
        ]
        wal = (deployment.sql("SELECT pg_current_wal_lsn()") - wal) / done
        print(f"{name:<10}{figure.value:>12,.0f} {''.join(each)}   {wal:,.0f} B of WAL", flush=True)


def visibility(deployment: Inspected, laurels: Laurels, seconds: int) -> None:
    """From before a leading score is sent until the top shows it, behind the same game's flood of batches."""
    game, board_id = laurels.boards(SUM)[0].game, f"probe-{secrets.token_hex(4)}"
    deployment.admin("POST", f"/v1/boards?game={game}", {"id": board_id, "top_size": 1})
    delays: list[float] = []
    with ThreadPoolExecutor(1) as thread:
        flood = thread.submit(measure, laurels, SCENARIOS["batch"], seconds)
        while not flood.done():
            busy = deployment.admin("GET", "/v1/status")["intake"]["waiting"]
            began, score = time.monotonic(), time.time_ns() // 1000
            body = {"match_id": str(score), "player_id": "probe", "board_ids": [board_id], "score": score}
            deployment.admin("POST", f"/v1/scores?game={game}", body)
            while deployment.admin("GET", f"/v1/boards/{board_id}/top?game={game}")["cutoff_score"] != score:
                pass
            if busy:
                delays.append(time.monotonic() - began)
            time.sleep(0.05)
    print(
        f"Visible after {statistics.median(delays) * 1000:.0f} ms, at most {max(delays) * 1000:.0f} ms "
        f"({len(delays)} scores, beside {flood.result()[0].value:,.0f} scores/s)"
    )


def small_games(deployment: Inspected, laurels: Laurels, seconds: int) -> None:
    before = deployment.index()["bytes"]
    boards = laurels.boards(SMALL_GAMES)
    for board in boards:
        checks.await_exact_ranks(laurels, board)
    print(f"Valkey: {(deployment.index()['bytes'] - before) / len(boards):,.0f} B a game of 20 players")
    time.sleep(seconds)
    spent = deployment.spent()
    time.sleep(seconds)
    idle = [f"{(now - then) / seconds:.1%}" for then, now in zip(spent, deployment.spent(), strict=True)]
    print(f"Idle with {len(boards):,} games, of a core in Laurels, PostgreSQL, Valkey: {', '.join(idle)}")


PARTS: dict[str, Callable[[Inspected, Laurels, int], None]] = {
    "rebuild": lambda deployment, laurels, _: rebuild(deployment, laurels),
    "costs": costs,
    "visibility": visibility,
    "small-games": small_games,
}


def main() -> None:
    parser = ArgumentParser(prog="python -m bench.cluster", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    for name, default in {"players": 1_000_000, "games": 1000, "shards": 1, "seconds": 5}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--keep", type=Path, help="as in scripts/bench, whose data it shares")
    options = parser.parse_args()
    shape = Shape(cluster=True, shards=options.shards, valkey_nodes=min(options.shards, 3))
    name = f"cluster-{options.players}-players-{options.games}-games-{options.shards}-shards"
    with workspace(options.keep, name) as (folder, scores), Inspected(shape, folder) as deployment:
        laurels = Laurels(deployment, scores, options.players, options.games)
        for part in options.only:
            PARTS[part](deployment, laurels, options.seconds)


if __name__ == "__main__":
    main()
