from tests.harness import refusal

DEFAULTS = {
    "id": "b", "title": None, "rule": "best",
    "columns": [{"name": "score", "order": "desc", "decimals": 0, "min": None, "max": None}],
    "windows": ["all_time"], "time_zone": "UTC", "segments": {},
    "starts_at": None, "ends_at": None, "grace_seconds": 600, "review_seconds": 0, "keep_periods": None,
    "ties": "earliest", "top_size": 100, "history": "all",
    "client_submissions": False, "max_per_second": None, "max_per_hour": None, "paused": False,
}  # fmt: skip


async def test_only_an_id_is_needed(game):
    made = await game.board()
    assert made.pop("periods") == [
        {"window": "all_time", "period": "all", "state": "live", "starts_at": None, "ends_at": None}
    ]
    assert made == DEFAULTS
    assert refusal(await game.call("POST", "/v1/boards", {"id": "b"})) == (409, "already_exists")
    assert (await game.ok("GET", f"/v1/games/{game.id}"))["default_board"] == "b"


async def test_put_replaces_and_patch_keeps(game):
    assert (await game.call("PUT", "/v1/boards/b", {"title": "One", "top_size": 5})).status_code == 201
    patched = await game.ok("PATCH", "/v1/boards/b", {"title": "Two"})
    replaced = await game.ok("PUT", "/v1/boards/b", {"title": "Three"})
    assert [(each["title"], each["top_size"]) for each in (patched, replaced)] == [("Two", 5), ("Three", 100)]
    assert refusal(await game.call("PATCH", "/v1/boards/other", {})) == (404, "unknown_board")


async def test_a_board_as_read_can_be_put_back(game):
    await game.board(columns=[{"name": "lap", "decimals": 3, "min": "0.001"}], windows=["daily"])
    raw = (await game.call("GET", "/v1/boards/b")).content
    assert (await game.call("PUT", "/v1/boards/b", raw)).content == raw


async def test_opening_a_board_to_players_turns_on_its_guards(game):
    await game.board(columns=[{"name": "score", "max": 99}])
    opened = await game.ok("PATCH", "/v1/boards/b", {"client_submissions": True, "max_per_hour": None})
    assert [opened[field] for field in ("history", "max_per_second", "max_per_hour")] == [
        "improvements",
        10,
        None,
    ]


async def test_stored_scores_rule_out_changes_that_would_misread_them(game, clock):
    await game.board(windows=["all_time", "daily"], segments={"region": ["eu"]})
    await game.submit("ada", 5)
    refused = {
        "rule": "sum",
        "columns": [{"name": "score", "order": "asc"}],
        "windows": ["all_time"],
        "segments": {"region": ["na"]},
        "time_zone": "Asia/Tokyo",
        "starts_at": clock.iso(seconds=1),
        "ends_at": clock.iso(),
    }
    for field, value in refused.items():
        response = await game.call("PATCH", "/v1/boards/b", {field: value})
        assert refusal(response) == (409, "board_in_use")
        assert f"`{field}`" in response.data["detail"]
    allowed = {
        "columns": [{"name": "points", "max": 9}],
        "windows": ["weekly", "daily", "all_time"],
        "ends_at": clock.iso(days=1),
    }
    await game.ok("PATCH", "/v1/boards/b", allowed)
    assert await game.top(window="daily") == [("ada", 5)]


async def test_an_empty_board_can_become_anything(game):
    await game.board()
    await game.page()
    await game.ok("PUT", "/v1/boards/b", {"rule": "sum", "columns": [{"name": "a"}, {"name": "b"}]})
    await game.submit("ada", [1, 2])
    assert await game.top() == [("ada", [1, 2])]


async def test_a_board_emptied_by_erasure_can_change_and_keeps_its_removals(game, service):
    await game.board()
    await game.ok("DELETE", "/v1/boards/b/players/cheat")
    await game.submit("gone", 1)
    assert await game.top() == [("gone", 1)]
    await game.ok("DELETE", "/v1/players/gone")
    await service.run_job("finish erasures")
    await game.ok("PUT", "/v1/boards/b", {"rule": "sum", "columns": [{"name": "a"}, {"name": "b"}]})
    await game.submit("ada", [1, 2])
    await game.submit("cheat", [9, 9])
    assert await game.top() == [("ada", [1, 2])]


async def test_deleting_needs_confirming_and_frees_everything(game, service):
    await game.board(max_per_hour=1)
    await game.submit_all([game.score(f"p{n}", n, match_id="m") for n in range(1200)])
    assert refusal(await game.call("DELETE", "/v1/boards/b")) == (409, "board_in_use")
    await game.ok("DELETE", "/v1/boards/b", confirm="b")
    assert (await game.ok("GET", "/v1/players/p1/submissions"))["submissions"] == []
    await game.board(max_per_hour=1)
    assert (await game.submit("p1", 7, match_id="m"))["status"] == "applied"
    await service.run_job("clear deleted boards")
    assert await game.top() == [("p1", 7)]
    for table in ("entries", "submissions", "rankings", "boards"):
        assert (await service.adapters.db.fetch(f"SELECT count(*) FROM {table}"))[0][0] == 1


async def test_boards_are_listed_in_pages(game):
    for board in "cab":
        await game.board(board)
    first = await game.ok("GET", "/v1/boards", role="public", limit=2)
    rest = await game.ok("GET", "/v1/boards", role="public", cursor=first["next_cursor"])
    assert ([board["id"] for board in first["boards"] + rest["boards"]], rest["next_cursor"]) == (
        [*"abc"],
        None,
    )


async def test_the_log_is_trimmed_by_age(game, service, clock):
    await game.board()
    await game.submit("ada", 1)
    clock.advance(hours=1)
    await game.submit("ada", 2)
    await service.run_job("trim log")
    assert [at for (at,) in await service.adapters.db.fetch("SELECT at_ms FROM log")] == [clock()]
