import asyncio
from decimal import Decimal

from tests.harness import refusal


async def test_reply_gives_the_new_rank_and_the_old(game):
    await game.board(top_size=2)
    for player, score in (("ada", 30), ("bo", 20), ("cy", 10)):
        await game.submit(player, score)
    reply = await game.submit("cy", 25)
    assert (reply["accepted"], reply["status"]) == (True, "applied")
    assert reply["results"] == [
        {
            "board_id": "b", "window": "all_time", "period": "all", "segment": None, "outcome": "applied",
            "score": 25, "rank": 2, "previous_rank": 3, "personal_best": True, "in_top": True,
        }
    ]  # fmt: skip


async def test_a_falling_total_reports_its_old_rank(game):
    await game.board(rule="sum")
    for player, score in (("ada", 30), ("bo", 20), ("cy", 10)):
        await game.submit(player, score)
    [result] = (await game.submit("ada", -25))["results"]
    assert [result[field] for field in ("score", "rank", "previous_rank", "personal_best")] == [
        5,
        3,
        1,
        False,
    ]


async def test_concurrent_retries_count_once(game, service):
    await game.board(rule="sum")
    replies = await asyncio.gather(*(game.submit("ada", 10, match_id="m") for _ in range(8)))
    assert sorted(reply["status"] for reply in replies) == ["applied"] + ["duplicate"] * 7
    assert len({reply["submission_id"] for reply in replies}) == 1
    await service.restart()
    assert (await game.submit("ada", 10, match_id="m"))["status"] == "duplicate"
    assert refusal(await game.try_submit("ada", 11, match_id="m")) == (409, "match_conflict")
    assert await game.top() == [("ada", 10)]


async def test_a_match_may_reach_another_board_later(game):
    await game.board(rule="sum")
    await game.board("c", rule="sum")
    first = await game.submit("ada", 5, match_id="m")
    second = await game.submit("ada", 5, match_id="m", board_ids=["b", "c"])
    assert [result["outcome"] for result in second["results"]] == ["duplicate", "applied"]
    assert first["submission_id"] != second["submission_id"]
    assert await game.top("b") == await game.top("c") == [("ada", 5)]


async def test_an_overflow_on_one_board_leaves_the_others_untouched(game):
    await game.board()
    await game.board("total", rule="sum")
    await game.submit("ada", 2**63 - 1, board_ids=["total"])
    response = await game.try_submit("ada", 1, board_ids=["b", "total"], name="Ada")
    assert refusal(response) == (422, "score_out_of_range")
    assert await game.top() == []
    assert (await game.entry("ada", "total"))["name"] is None


async def test_decimals_are_exact_and_never_rounded(game):
    await game.board(rule="sum", columns=[{"name": "metres", "decimals": 2}])
    await game.submit("ada", 0.1)
    await game.submit("ada", "0.20")
    assert refusal(await game.try_submit("ada", 0.001)) == (422, "invalid")
    assert await game.top() == [("ada", Decimal("0.30"))]


async def test_latest_follows_achieved_at_and_not_arrival(game, clock):
    await game.board(rule="latest")
    await game.submit("ada", 1, achieved_at=clock.iso(minutes=-1), metadata={"n": 1})
    assert (await game.submit("ada", 9, achieved_at=clock.iso(minutes=-2)))["status"] == "ignored"
    entry = await game.entry("ada")
    assert (entry["score"], entry["metadata"], entry["achieved_at"]) == (1, {"n": 1}, "2026-10-12T11:59:00Z")


async def test_improvements_board_keeps_no_worse_score(game):
    await game.board(history="improvements")
    await game.submit("ada", 10)
    reply = await game.submit("ada", 5)
    assert (reply["status"], reply["submission_id"], reply["results"][0]["rank"]) == ("ignored", None, 1)
    assert len((await game.ok("GET", "/v1/players/ada/submissions"))["submissions"]) == 1


async def test_batch_answers_each_score_in_order(game):
    await game.board(rule="sum")
    once = game.score("ada", 1)
    scores = [
        once,
        game.score("bo", "x"),
        once,
        game.score("cy", 2, board_ids=["nope"]),
        7,
        game.score("di", 3),
    ]
    reply = await game.ok("POST", "/v1/scores/batch", {"scores": scores}, "server")
    told = [item.get("status") or item["error"]["code"] for item in reply["results"]]
    assert told == ["applied", "invalid", "duplicate", "unknown_board", "invalid", "applied"]
    assert (reply["failed"], reply["results"][0]["results"][0]["rank"]) == (3, None)
    assert await game.top() == [("di", 3), ("ada", 1)]
    ranked = await game.ok("POST", "/v1/scores/batch", {"scores": [once]}, "server", ranks="true")
    assert ranked["results"][0]["results"][0]["rank"] == 2


async def test_a_batch_wider_than_one_transaction_keeps_its_order(game):
    await game.board(rule="sum", windows=["all_time", "rolling_7d"])
    results = await game.submit_all([game.score(f"p{n % 7}", n) for n in range(500)])
    assert [item["results"][0]["score"] for item in results] == [sum(range(n, -1, -7)) for n in range(500)]


async def test_submission_remembers_why_it_mattered(game, clock):
    await game.board(top_size=1, segments={"region": ["eu"]})
    sent = [await game.submit(*each) for each in (("ada", 10), ("bo", 5), ("bo", 1))]
    await game.submit("cy", 99)
    infos = [await game.ok("GET", f"/v1/submissions/{reply['submission_id']}") for reply in sent]
    assert [(info["status"], info["applied_reason"]) for info in infos] == [
        ("applied", "both"), ("applied", "personal_best"), ("ignored", "none"),
    ]  # fmt: skip


async def test_history_pages_newest_first_and_by_board(game):
    await game.board(segments={"region": ["eu"]})
    await game.board("c")
    for n in range(5):
        await game.submit("ada", n, board_ids=["b", "c"] if n % 2 else ["b"], segments={"region": "eu"})
    first = await game.ok("GET", "/v1/players/ada/submissions", limit=3)
    rest = await game.ok("GET", "/v1/players/ada/submissions", cursor=first["next_cursor"])
    assert [each["score"] for each in first["submissions"] + rest["submissions"]] == [4, 3, 2, 1, 0]
    assert rest["next_cursor"] is None
    on_c = (await game.ok("GET", "/v1/players/ada/submissions", board="c"))["submissions"]
    assert [(each["score"], each["board_ids"], each["segments"]) for each in on_c] == [
        (n, ["b", "c"], {"region": "eu"}) for n in (3, 1)
    ]


async def test_paused_and_retired_keep_scores_out(game):
    await game.board(paused=True)
    response = await game.try_submit("ada", 1)
    assert (refusal(response), response.headers["retry-after"]) == ((503, "board_paused"), "30")
    await game.ok("PATCH", "/v1/boards/b", {"paused": False})
    await game.submit("ada", 1)
    await game.ok("PATCH", f"/v1/games/{game.id}", {"status": "retired"})
    assert refusal(await game.try_submit("ada", 2)) == (409, "game_retired")
    assert await game.top() == [("ada", 1)]


async def test_rate_limit_slides_and_spares_retries(game, clock):
    await game.board(rule="sum", max_per_second=2, max_per_hour=3)

    async def statuses(*matches):
        return [(await game.try_submit("ada", 1, match_id=match)).status_code for match in matches]

    assert await statuses("a", "b", "c", "a") == [202, 202, 429, 202]
    clock.advance(seconds=2)
    assert await statuses("c", "d") == [202, 429]
    clock.advance(seconds=int((await game.try_submit("ada", 1)).headers["retry-after"]))
    assert await statuses("d") == [202]
    assert await game.top() == [("ada", 4)]


async def test_a_score_over_one_boards_limit_counts_towards_no_other(game):
    await game.board(rule="sum", max_per_hour=2)
    await game.board("tight", max_per_hour=1)
    both = {"board_ids": ["b", "tight"]}
    scores = [game.score("ada", 1, **both), game.score("ada", 10, name="Refused", **both)]
    results = await game.submit_all([*scores, game.score("ada", 100), game.score("ada", 1000)])
    assert ["error" in result for result in results] == [False, True, False, True]
    assert "`tight`" in results[1]["error"]["detail"]
    own = await game.entry("ada")
    assert (own["score"], own["name"]) == (101, None)


async def test_nothing_else_that_changes_a_player_resets_their_limit(game):
    await game.board(max_per_hour=1)
    await game.board("free")
    await game.submit("ada", 1)
    await game.submit("ada", 1, board_ids=["free"], name="Ada")
    await game.ok("PUT", "/v1/players/ada", {"name": "A"})
    await game.ok("PUT", "/v1/players/ada/ban")
    await game.ok("DELETE", "/v1/players/ada/ban")
    assert refusal(await game.try_submit("ada", 2)) == (429, "rate_limited")
