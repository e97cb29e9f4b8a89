"""Each refusal names its field, and changes nothing."""

import asyncio

from laurels.service import intake
from tests.harness import refusal

BAD_SCORES = [
    ("score", [True, None, "", "ten", "NaN", "Infinity", 1.5, [], [1, 2], {}]),
    ("score", [2**63, -(2**63) - 1, "1e400", "9" * 100_000]),
    ("player_id", [None, "", "me", ".", "..", "a/b", "a\0", "a\n", "x" * 129, 7]),
    ("match_id", [None, "", "a\0", "m\1", "x" * 129, 7]),
    ("board_ids", [[], "b", [7], ["b"] * 33]),
    ("achieved_at", ["2026-10-12T12:00:00", "2026-10-12T12:05:01Z", "0001-01-01T00:00:00+23:00", 17]),
    ("name", ["x" * 65, "a\0", "a\n", 7]),
    ("avatar", ["javascript:alert(1)", "https://a b", "https://a\n", "https://" + "x" * 2000]),
    ("segments", [{"region": "mars"}, {"planet": "eu"}, {"region": 7}, []]),
    ("metadata", [{"x": "y" * 2048}, [], "text"]),
    ("scroe", [1]),
]  # fmt: skip

BAD_BOARDS = [
    ("id", ["", "a b", "a/b", "b\n", "x" * 65, None]),
    ("rule", ["max"]),
    ("columns", [[], [{"name": f"c{n}"} for n in range(6)], [{}, {}], [{"decimals": 19}]]),
    ("windows", [[], ["hourly"], ["daily", "daily"], [{"name": "x"}]]),
    ("time_zone", ["Mars/Olympus", "", "../etc", "Europe", "a\0"]),
    ("segments", [{"a:b": ["c"]}, {"a": []}]),
    ("ends_at", ["9999-12-31T23:59:59-23:00"]),
    ("grace_seconds", [-1, 2**70]),
    ("top_size", [0, 1001]),
    ("client_submissions", [True]),
]

BAD_QUERIES = [
    ("limit", ["0", "1001", "x"]),
    ("offset", ["-1", "9" * 30]),
    ("cursor", ["x", "é", "AAAA"]),
    ("window", ["daily", "\0"]),
    ("segment", ["region:mars", "\0"]),
    ("limt", ["5"]),
]


async def check_refused(cases, send):
    for field, values in cases:
        for value in values:
            response = await send({field: value})
            assert response.status_code == 422, (field, value, response.text)
            assert field in response.data["detail"], (value, response.text)
            assert len(response.content) < 1000


async def test_bad_scores(game):
    await game.board(segments={"region": ["eu"]})
    await check_refused(BAD_SCORES, lambda bad: game.call("POST", "/v1/scores", game.score("ada", 1) | bad))
    assert await game.top() == []


async def test_bad_boards(game):
    await check_refused(BAD_BOARDS, lambda bad: game.call("POST", "/v1/boards", {"id": "b"} | bad))
    assert (await game.ok("GET", "/v1/boards"))["boards"] == []


async def test_bad_queries(game):
    await game.board()
    await check_refused(BAD_QUERIES, lambda bad: game.call("GET", "/v1/boards/b/top", **bad))
    for path in ("/v1/boards", "/v1/boards/b/periods", "/v1/players/ada/submissions"):
        await check_refused(
            [("cursor", ["x", "é", "AAAA"])], lambda bad, path=path: game.call("GET", path, **bad)
        )


async def test_odd_names_are_unknown(game):
    for board in ("%00", "é", "x" * 500):
        assert refusal(await game.call("GET", f"/v1/boards/{board}/top")) == (404, "unknown_board")
    assert refusal(await game.try_submit("ada", 1, board_ids=["\0"])) == (404, "unknown_board")
    for path in ("/v1/submissions/%00", "/v1/submissions/" + "A" * 44, "/v1/nothing"):
        assert refusal(await game.call("GET", path)) == (404, "not_found")
    response = await game.call("DELETE", "/v1/scores")
    assert (refusal(response), response.headers["allow"]) == ((405, "method_not_allowed"), "POST")


async def test_bodies_that_are_not_json(game):
    await game.board()
    start = b'{"match_id":"m","player_id":"p","board_ids":["b"],"score":1,'
    bodies = {
        b"{": 400,
        b"\xff\xfe": 400,
        start + b'"name":"\xff"}': 400,
        start + b'"name":"\\ud800"}': 400,
        start + b'"metadata":{"a":' + b"[" * 100_000 + b"]" * 100_000 + b"}}": 422,
        start + b'"metadata":{"a":' + b"[" * 990 + b"]" * 990 + b"}}": 422,
        start + b'"metadata":{"a":1e99999999999999999999}}': 422,
    }
    assert [(await game.call("POST", "/v1/scores", body)).status_code for body in bodies] == [
        *bodies.values()
    ]


async def test_too_many_rankings_or_scores_are_refused(game):
    for n in range(3):
        await game.board(f"b{n}", windows=["rolling_7d"], segments={f"s{n}": ["x"] for n in range(16)})
    wide = await game.try_submit(
        "ada", 1, board_ids=["b0", "b1", "b2"], segments={f"s{n}": "x" for n in range(16)}
    )
    assert refusal(wide) == (422, "invalid")
    long = await game.call("POST", "/v1/scores/batch", {"scores": [game.score("ada", 1)] * 1001})
    assert refusal(long) == (422, "invalid")


async def test_a_full_queue_turns_one_game_away_and_not_another(embedded, monkeypatch):
    monkeypatch.setattr(intake, "MAX_WAITING_WEIGHT_PER_GAME", 3)
    launch, quiet = await embedded.game(), await embedded.game()
    for game in (launch, quiet):
        await game.board()
    async with embedded.adapters.ledger.exclusive():
        sending = [asyncio.create_task(launch.try_submit(f"p{n}", n)) for n in range(12)]
        refused = await next(asyncio.as_completed(sending))
        assert (refusal(refused), refused.headers["retry-after"]) == ((503, "overloaded"), "1")
        other = asyncio.create_task(quiet.try_submit("ada", 1))
    assert (await other).status_code == 202
    taken = [response.status_code for response in await asyncio.gather(*sending)].count(202)
    assert (await launch.page())["total"] == taken >= 3


async def test_metadata_nests_up_to_32_levels(game):
    await game.board()

    async def statuses(levels):
        metadata = b'"metadata":{"a":' + b"[" * (levels - 1) + b"]" * (levels - 1) + b"}}"
        score = b'{"match_id":"m","player_id":"p","board_ids":["b"],"score":1,' + metadata
        scored = await game.call("POST", "/v1/scores", score)
        changed = await game.call("PATCH", f"/v1/games/{game.id}", b"{" + metadata)
        return scored.status_code, changed.status_code

    for levels in (33, 1000, 5000, 15_000, 30_000, 60_000, 120_000):
        assert await statuses(levels) == (422, 422)
    assert await statuses(32) == (202, 200)
