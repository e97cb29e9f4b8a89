"""Writes a small installation of each shape, and its answers: `python -m tests.stored.record`.

Each format gets a folder, which every later version must open. Record a new one with each migration that is
released, and never record a released one again. Its secrets are counted out (1, 2, 3, …), so none is real.
"""

import asyncio
import json
import lzma
import subprocess
import tempfile
from contextlib import closing
from hashlib import sha256
from itertools import count
from pathlib import Path
from unittest.mock import patch

import apsw

from laurels.domain.errors import PeriodClosed
from laurels.domain.ids import match_digest, player_digest, submission_id
from laurels.service.privacy import Privacy
from laurels.store import journaled, queue, refolds, schema
from laurels.store.journal import journal_of
from laurels.store.sqlite import FILE_NAME
from tests.harness import ADMIN_KEY, Clock, InProcess, soon
from tests.plans import TABLES
from tests.receiver import Receiver
from tests.seasons import count as rows_in
from tests.seasons import settle
from tests.services import Postgres, Valkey

HERE = Path(__file__).parent
BOARDS = {
    "b": {"rule": "sum", "windows": ["all_time", "daily"], "segments": {"region": ["eu", "na"]}},
    "laps": {
        "columns": [{"name": "time", "order": "asc", "decimals": 3}, {"name": "coins"}],
        "windows": ["rolling_7d", {"name": "blitz", "cron": "0 */4 * * *"}],
        "time_zone": "Europe/Paris",
        "ties": "shared",
        "keep_periods": 1,
    },
    "arcade": {"client_submissions": True, "columns": [{"max": 10**6}], "max_per_hour": 1},
    "imported": {"rule": "latest"},
}
READS = [
    "/v1/games/old",
    "/v1/games/old/keys",
    "/v1/boards",
    *(f"/v1/boards/{board}/{read}" for board in BOARDS for read in ("top", "periods")),
    "/v1/boards/b/top?segment=region:eu",
    "/v1/boards/b/top?window=daily&period=2026-10-12",
    "/v1/boards/b/players/bo?window=daily&period=2026-10-12",
    "/v1/boards/b/friends/ada",
    *(f"/v1/players/ada/{read}" for read in ("entries", "submissions")),
    *(f"/v1/players/{player}/moderation" for player in ("bo", "cheat", "cy")),
    "/v1/bans",
    "/v1/flags?state=all",
    "/v1/audit",
    "/v1/events?limit=1000",
    "/v1/webhooks",
]


def migration_digests():
    return {
        str(number): sha256(script.encode()).hexdigest() for number, script in schema.migrations().items()
    }


async def answer(game, target):
    reply = await game.service.http.get(target, headers={"authorization": f"Bearer {game.keys['manager']}"})
    return reply.json()


async def first_day(game, clock):
    """Becomes a final with a gap, carried history and pruned events."""
    for board, settings in BOARDS.items():
        await game.board(board, **settings)
    for player, score in {"ada": 30, "cheat": 20, "bo": 10, "cy": -5, "gone": 1}.items():
        extras = {"name": f"Å {player}", "metadata": {"car": 7.5}, "segments": {"region": "eu"}}
        await game.submit(player, score, achieved_at=clock.iso(), **extras)
        await game.submit(player, 2**53 + 1, achieved_at=clock.iso())
    await game.submit("ada", ["61.5", 3], board_ids=["laps"], achieved_at=clock.iso())
    await settle(game.service, days=9)
    for job in ("prune history", "prune history", "prune events"):
        await game.service.run_job(job)
        clock.advance(minutes=5)


async def last_day(game, clock):
    now = {"achieved_at": clock.iso()}
    kept = {"retry": game.score("ada", 4, **now), "voided": game.score("bo", 99, match_id="bugged", **now)}
    known_as = [result["submission_id"] for result in await game.submit_all([*kept.values()])]
    await game.ok("POST", "/v1/boards/b/void", {"match_id": "bugged", "reason": "a bug"})
    for player in ("ada", "bo"):
        await game.submit(player, ["59.001", 2], board_ids=["laps"], **now)
    await game.ok("PUT", "/v1/players/cheat/ban", {"reason": "speed"})
    await game.ok("DELETE", "/v1/boards/b/players/cy")
    await game.ok("PUT", "/v1/players/bo", {"name": "Bo"}, "moderator")
    await game.ok("PUT", "/v1/players/ada/friends", {"friends": ["bo", "stranger"]})
    flags = [await game.ok("POST", "/v1/flags", {"player_id": player}) for player in ("ada", "cheat")]
    await game.ok("POST", f"/v1/flags/{flags[1]['id']}/resolve", {"resolution": "upheld"})

    kept["guest"] = guest = await game.ok("POST", "/v1/guests", {"name": "Guest"}, "public")
    game.keys["guest"] = guest["token"]
    await game.submit(guest["player_id"], 7, "guest", board_ids=["arcade"], **now)

    plan = {"source": "0" * 32, "rows": 1, "periods": ["all_time/all"]}
    rows = {"source": "0" * 32, "rows": [[0, "dee", 12, None, clock.iso()]]}
    for step, body in {"": plan, "/rows": rows, "/finish": plan}.items():
        await game.ok("POST", f"/v1/boards/imported/import{step}", body)
    return kept, [f"/v1/submissions/{each}" for each in known_as]


async def left_unfinished(game, clock):
    """What a crash or Kafka would leave."""
    with patch.object(Privacy, "_delete_submissions"):
        await game.ok("DELETE", "/v1/players/gone")
    promise = player_digest(game.id, "ada"), match_digest("late"), 1
    async with game.service.adapters.db.transaction() as tx:
        await refolds.claim(tx, 1, 1)
        queue.advance(tx, "topic", 0, 1)
        queue.save_outcomes(
            tx, {promise: queue.Outcome(game.id, error=PeriodClosed("Late.").details())}, clock()
        )
    return [f"/v1/submissions/{submission_id(*promise)}"]


async def lived_in(data, **shape):
    clock = Clock()
    async with (
        InProcess(clock, data=data, allow_private_urls=True, **shape) as service,
        Receiver() as receiver,
    ):
        game = await service.game(
            "old", history_days=2, guests=True, blocked_words=["rude"], metadata={"a": 1}
        )
        await first_day(game, clock)
        hook = await game.ok("POST", "/v1/webhooks", {"url": receiver.url, "events": ["player.banned"]})
        await service.run_job("dispatch webhooks")
        kept, reads = await last_day(game, clock)
        reads += await left_unfinished(game, clock)

        async def attempts():
            await service.run_job("dispatch webhooks")
            return [each["attempts"] for each in (await answer(game, reads[-1]))["deliveries"]]

        receiver.status = 500
        reads.append(f"/v1/webhooks/{hook['id']}/deliveries")
        await soon(attempts, [1])
        code = await service.server.core.access.sessions.new_code()
        game.keys["session"] = (await service.ok("POST", "/v1/session", {"code": code}))["key"]

        empty = [table for table in TABLES if not await rows_in(service, table)]
        assert not empty, f"Give these tables a row: {empty}"
        answers = {target: await answer(game, target) for target in READS + reads}
        assert not any("code" in each for each in answers.values()), answers
        return kept | {
            "now_ms": clock(),
            "admin_key": ADMIN_KEY,
            "keys": game.keys,
            "webhook_secret": hook["secret"],
            "answers": answers,
        }


async def crashed(data):
    """The database and the journal of a server that was killed with two scores unfiled."""
    with patch.object(journaled, "MIN_REST_SECONDS", 3600):
        async with InProcess(Clock(), data=data) as service:
            game = await service.game("old")
            await game.board(rule="sum", max_per_hour=2)
            for player, score, name in (("ada", 1, "A"), ("ada", 2, "Ada"), ("bo", 4, "Bo")):
                await game.submit(player, score, match_id=f"m{score}", name=name, metadata={"n": score})
            files = []
            for path in (data / FILE_NAME, journal_of(data / FILE_NAME)):
                with closing(apsw.Connection(str(path))) as db:
                    files.append(db.serialize("main"))
            return files


def save(folder, name, content):
    (folder / f"{name}.xz").write_bytes(lzma.compress(content))


def main():
    folder, counter = HERE / f"format-{max(schema.migrations())}", count(1)
    folder.mkdir(exist_ok=True)
    (folder / "migrations.json").write_text(json.dumps(migration_digests(), indent=2) + "\n")
    with (
        tempfile.TemporaryDirectory() as temporary,
        Postgres() as postgres,
        Valkey() as valkey,
        patch("secrets.token_bytes", lambda size: next(counter).to_bytes(size)),
    ):
        data = Path(temporary) / "data"
        save(folder, "embedded.json", json.dumps(asyncio.run(lived_in(data))).encode())
        with closing(apsw.Connection(str(data / FILE_NAME))) as db:
            db.execute("VACUUM")
        save(folder, FILE_NAME, (data / FILE_NAME).read_bytes())

        database, journal = asyncio.run(crashed(Path(temporary) / "crashed"))
        save(folder, "crashed.db", database)
        save(folder, "crashed.journal", journal)

        url = postgres.create_database()
        cluster = asyncio.run(lived_in(data, database=url, valkey=valkey.url, shards=2))
        save(folder, "cluster.json", json.dumps(cluster).encode())
        save(folder, "postgres.sql", subprocess.check_output([postgres.bin / "pg_dump", "--no-owner", url]))


if __name__ == "__main__":
    main()
