import pytest
from redis.asyncio import Redis

from laurels.service import privacy
from tests.harness import InProcess, refusal, soon
from tests.plans import TABLES
from tests.services import HOST

SECRET = "zq7"
GONE = f"{SECRET}-id"


@pytest.fixture
async def known(game):
    """A game that holds some of everything about one player, all of it marked with `SECRET`."""
    await game.board(windows=["all_time", "daily"], max_per_hour=100)
    await game.board("c")
    await game.submit("ada", 30)
    await game.submit("cy", 10)
    about = {"name": f"{SECRET} name", "avatar": f"https://a.example/{SECRET}", "metadata": {"town": SECRET}}
    await game.submit(GONE, 20, match_id=f"{SECRET}-m1", board_ids=["b", "c"], **about)
    voided = await game.submit(GONE, 1, match_id=f"{SECRET}-m2")
    await game.ok("DELETE", f"/v1/submissions/{voided['submission_id']}", reason=SECRET)
    await game.ok("PUT", f"/v1/players/{GONE}/friends", {"friends": ["ada", "stranger"]})
    await game.ok("POST", "/v1/flags", {"player_id": GONE, "reason": SECRET})
    await game.ok("DELETE", f"/v1/boards/c/players/{GONE}", reason=SECRET)
    return game


async def tables_naming(service, text):
    return {t for t in TABLES if text in repr(await service.adapters.db.scan(f"SELECT * FROM {t}"))}


async def test_an_export_holds_everything(known):
    data = await known.ok("GET", f"/v1/players/{GONE}/data")
    assert (data["name"], data["removed_from"], data["ban"]) == (f"{SECRET} name", ["c"], None)
    assert (data["friends"], data["other_friends"], data["next_cursor"]) == (["ada"], 1, None)
    assert [(e["board_id"], e["window"], e["score"], e["hidden"]) for e in data["entries"]] == [
        ("b", "all_time", 20, False), ("b", "daily", 20, False), ("c", "all_time", 20, True),
    ]  # fmt: skip
    assert sorted((s["score"], s["board_ids"], s["voided"]) for s in data["submissions"]) == [
        (1, ["b"], True), (20, ["b", "c"], False),
    ]  # fmt: skip
    assert [flag["reason"] for flag in data["flags"]] == [SECRET]
    assert [a["type"] for a in data["actions"]] == ["player.removed", "flag.raised", "submission.voided"]
    assert (await known.ok("GET", "/v1/audit"))["actions"][0]["type"] == "player.exported"


async def test_a_long_history_is_exported_in_pages(game, monkeypatch):
    monkeypatch.setattr(privacy, "ROWS_PER_STEP", 3)
    monkeypatch.setattr(privacy, "STEPS_PER_PAGE", 2)
    await game.board()
    await game.board("c")
    await game.submit_all([game.score("ada", n, board_ids=["b", "c"]) for n in range(21)])
    pages = [await game.ok("GET", "/v1/players/ada/data")]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(await game.ok("GET", "/v1/players/ada/data", cursor=cursor))
    assert len(pages) > 1
    assert sorted(s["score"] for page in pages for s in page["submissions"]) == list(range(21))


async def test_erasing_leaves_nothing_once_the_log_has_turned_over(known, service, clock):
    await known.ok("PUT", f"/v1/players/{GONE}/ban", {"reason": SECRET})
    assert await tables_naming(service, SECRET) >= {"players", "entries", "submissions", "flags", "actions"}
    await known.ok("PATCH", f"/v1/games/{known.id}", {"status": "retired"})
    await known.ok("DELETE", f"/v1/players/{GONE}")
    assert await tables_naming(service, SECRET) == {"log"}
    paced = await service.adapters.db.scan("SELECT id FROM players WHERE pace IS NOT NULL ORDER BY id")
    assert paced == [("ada",), ("cy",)]
    for path in ("/v1/events", "/v1/audit", "/v1/bans", "/v1/flags"):
        assert SECRET not in (await known.call("GET", path)).text
    data = await known.ok("GET", f"/v1/players/{GONE}/data")
    held = {field for field, value in data.items() if value}
    assert held == {"player_id", "erased_at", "ban", "removed_from"}
    clock.advance(minutes=31)
    await service.run_job("trim log")
    assert await tables_naming(service, SECRET) == set()


async def test_an_erased_player_who_returns_starts_clean(known, service, clock):
    async def yesterday():
        page = await known.page(window="daily", period="previous")
        return [(entry["rank"], entry["player_id"]) for entry in page["entries"]]

    game, played_at = known, clock.iso()
    clock.advance(days=1)
    await service.run_job("close periods")
    assert await yesterday() == [(1, "ada"), (2, GONE), (3, "cy")]
    await game.ok("DELETE", f"/v1/players/{GONE}")
    await soon(game.top, [("ada", 30), ("cy", 10)], seconds=2)
    assert refusal(await game.call("GET", f"/v1/players/{GONE}")) == (404, "not_found")
    retry = await game.try_submit(GONE, 20, match_id=f"{SECRET}-m1", achieved_at=played_at)
    assert refusal(retry) == (409, "player_erased")
    clock.advance(seconds=1)
    await game.submit(GONE, 5, board_ids=["b", "c"])
    entry = await game.entry(GONE)
    assert (entry["rank"], entry["score"], entry["name"], entry["avatar"]) == (3, 5, None, None)
    assert await game.top("c") == []
    assert len((await game.ok("GET", f"/v1/players/{GONE}/submissions"))["submissions"]) == 1
    await soon(yesterday, [(1, "ada"), (3, "cy")], seconds=2)
    old = await game.call("GET", f"/v1/boards/b/players/{GONE}", window="daily", period="previous")
    assert refusal(old) == (404, "unranked")
    assert SECRET not in (await game.call("GET", "/v1/audit")).text


async def test_a_ban_outlives_erasing_and_can_still_be_lifted(game, clock):
    await game.board()
    await game.ok("PUT", "/v1/players/cheat/ban")
    for _ in range(2):
        await game.ok("DELETE", "/v1/players/cheat")
    assert [ban["player_id"] for ban in (await game.ok("GET", "/v1/bans"))["bans"]] == [None]
    clock.advance(seconds=1)
    await game.submit("cheat", 5)
    assert await game.top() == []
    await game.ok("DELETE", "/v1/players/cheat/ban")
    assert await game.top() == [("cheat", 5)]


async def test_erasing_refuses_a_first_score_that_was_still_on_its_way(game, clock):
    await game.board()
    await game.ok("DELETE", "/v1/players/ada")
    assert refusal(await game.try_submit("ada", 1, achieved_at=clock.iso(seconds=-1)))[1] == "player_erased"


async def test_an_interrupted_erasure_shows_nothing_and_finishes_later(known, service, monkeypatch):
    async def crash(*_):
        raise OSError

    with monkeypatch.context() as patch:
        patch.setattr(privacy.erasures, "delete_submissions", crash)
        assert (await known.call("DELETE", f"/v1/players/{GONE}")).status_code == 500
    await service.restart()
    assert SECRET not in (await known.call("GET", "/v1/events")).text
    assert (await known.ok("GET", f"/v1/players/{GONE}/submissions"))["submissions"] == []
    await known.ok("POST", "/v1/boards/b/void", {"match_id": "other"})
    assert await known.top() == [("ada", 30), ("cy", 10)]
    await service.run_job("finish erasures")
    assert await tables_naming(service, SECRET) == {"log"}


async def test_erasing_leaves_nothing_in_valkey(database, valkey, clock, tmp_path):
    async def traces():
        keys = await redis.keys(f"{service.adapters.installed.id}/*")
        hashes = [await redis.hvals(key) for key in keys if await redis.type(key) == b"hash"]
        return repr(hashes).count(SECRET)

    async with (
        InProcess(clock, data=tmp_path / "data", database=database, valkey=valkey.url) as service,
        Redis(host=HOST, port=valkey.port) as redis,
    ):
        game = await service.game()
        await game.board()
        await game.submit(GONE, 1, name=SECRET, metadata={"town": SECRET})
        assert await game.top() == [(GONE, 1)]
        await soon(traces, 3)
        await game.ok("DELETE", f"/v1/players/{GONE}")
        await soon(traces, 0, seconds=2)
