"""Data that an earlier version wrote opens whole. `record.py` writes it."""

import json
import lzma
import subprocess

import pytest
from standardwebhooks import Webhook

from laurels.domain.errors import CannotStart
from laurels.domain.moments import from_ms
from laurels.service.maintenance import Maintenance
from laurels.store.journal import journal_of
from laurels.store.sqlite import FILE_NAME
from tests.harness import Clock, Game, InProcess, refusal, soon
from tests.receiver import Receiver
from tests.seasons import count, settle
from tests.shapes import sql
from tests.stored.record import HERE, answer, migration_digests

FORMATS = sorted(folder.name for folder in HERE.glob("format-*"))


def stored(format, name):
    return lzma.decompress((HERE / format / f"{name}.xz").read_bytes())


@pytest.fixture(params=FORMATS)
def format(request):
    return request.param


@pytest.fixture(params=["embedded", "cluster"])
def restored(request, format, tmp_path):
    """The settings that open the data, and what was recorded with it."""
    settings = {"data": tmp_path, "admin_key": None, "allow_private_urls": True}
    if request.param == "embedded":
        (tmp_path / FILE_NAME).write_bytes(stored(format, FILE_NAME))
    else:
        postgres, valkey = request.getfixturevalue("postgres"), request.getfixturevalue("valkey")
        settings |= {"database": postgres.create_database(), "valkey": valkey.url}
        load = [postgres.bin / "psql", "--quiet", "--no-psqlrc", "-vON_ERROR_STOP=1", settings["database"]]
        subprocess.run(load, input=stored(format, "postgres.sql"), check=True)
    return settings, json.loads(stored(format, f"{request.param}.json"))


def narrowed(now, then):
    """Leaves out fields that have been added since. A `version` belongs to the index, which is not stored."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {
            name: was if name == "version" else narrowed(now.get(name, ...), was)
            for name, was in then.items()
        }
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(narrowed, now, then, strict=True))
    return now


async def gives_the_same_answers(game, recorded):
    for target, then in recorded["answers"].items():

        async def now(target=target, then=then):
            return narrowed(await answer(game, target), then)

        await soon(now, then)
    for key in (recorded["admin_key"], *game.keys.values()):
        await game.service.ok("GET", "/v1/me", key=key)


async def remembers_what_it_took(game, recorded):
    results = await game.submit_all([recorded["retry"], recorded["voided"]])
    assert [result["status"] for result in results] == ["duplicate"] * 2
    now, guest = {"achieved_at": recorded["retry"]["achieved_at"]}, recorded["guest"]
    renewed = await game.ok("POST", "/v1/guests/token", {"secret": guest["secret"]}, "public")
    assert renewed["player_id"] == guest["player_id"]
    again = await game.try_submit(guest["player_id"], 8, "guest", board_ids=["arcade"], **now)
    assert refusal(again) == (429, "rate_limited")
    assert refusal(await game.try_submit("gone", 1, **now)) == (409, "player_erased")


async def carries_on(game, recorded):
    service, big = game.service, 2**53 + 1
    async with Receiver() as receiver:
        async with service.adapters.db.transaction() as tx:
            await tx.execute("UPDATE webhooks SET url = $1", receiver.url)
        service.clock.advance(minutes=5)
        await service.run_job("dispatch webhooks")
        await soon(receiver.count, 1)
        [call] = receiver.calls
        signed = call.headers["webhook-id"], from_ms(service.clock()), call.body.decode()
        assert call.headers["webhook-signature"] == Webhook(recorded["webhook_secret"]).sign(*signed)
        assert call.data["data"]["player_id"] == "cheat"

    await service.run_job("finish erasures")
    assert await count(service, "erasures") == 0
    # Each folds a carried history again.
    await game.ok("DELETE", "/v1/players/cheat/ban")
    await game.ok("POST", "/v1/boards/b/void", {"match_id": recorded["retry"]["match_id"]})
    await game.submit("new", 1, achieved_at=service.clock.iso())
    assert await game.top() == [("ada", big + 30), ("cheat", big + 20), ("bo", big + 10), ("new", 1)]
    await settle(service, days=1)
    assert (await game.page(window="daily", period="previous"))["state"] == "final"


async def test_stored_data_opens_whole(restored):
    settings, recorded = restored
    async with InProcess(Clock(from_ms(recorded["now_ms"])), **settings) as service:
        game, parts = Game(service, "old"), service.adapters
        game.keys = recorded["keys"]
        for step in (gives_the_same_answers, remembers_what_it_took, carries_on):
            await step(game, recorded)
            assert [
                each async for each in Maintenance(parts.db, parts.index, parts.ledger).mismatches()
            ] == []


@pytest.mark.parametrize("format", [path.parent.name for path in sorted(HERE.glob("*/crashed.journal.xz"))])
async def test_a_stored_journal_is_filed(format, clock, tmp_path):
    (tmp_path / FILE_NAME).write_bytes(stored(format, "crashed.db"))
    journal_of(tmp_path / FILE_NAME).write_bytes(stored(format, "crashed.journal"))
    async with InProcess(clock, data=tmp_path) as service:
        game = Game(service, "old")
        for role in ("server", "public"):
            game.keys[role] = (await service.ok("POST", "/v1/games/old/keys", {"role": role}))["key"]
        shown = [(e["name"], e["score"], e["metadata"]) for e in (await game.page())["entries"]]
        assert shown == [("Bo", 4, {"n": 4}), ("Ada", 3, {"n": 2})]
        assert (await game.submit("bo", 4, match_id="m4"))["status"] == "duplicate"
        assert refusal(await game.try_submit("ada", 1)) == (429, "rate_limited")


def test_a_recorded_migration_is_never_edited(format):
    """Data that has had it would never get the edit. Add a migration instead."""
    assert json.loads((HERE / format / "migrations.json").read_text()).items() <= migration_digests().items()


def test_the_latest_format_is_recorded():
    assert f"format-{max(map(int, migration_digests()))}" in FORMATS, "Run: python -m tests.stored.record"


async def test_a_newer_postgresql_format_is_refused_untouched(postgres, valkey, clock, tmp_path):
    url = postgres.create_database()
    await sql(url, "CREATE TABLE migrations (number BIGINT PRIMARY KEY); INSERT INTO migrations VALUES (999)")
    dump = [postgres.bin / "pg_dump", "--restrict-key=same", url]
    before = subprocess.check_output(dump)
    with pytest.raises(CannotStart, match="format 999"):
        await InProcess(clock, data=tmp_path, database=url, valkey=valkey.url).__aenter__()
    assert subprocess.check_output(dump) == before
