"""What callers are told when scores go through Kafka."""

import asyncio
import random
from datetime import date, timedelta
from decimal import Decimal
from functools import partial

import pytest

from laurels.domain.errors import TryLater
from laurels.queue import kafka as intake
from laurels.queue.topic import Topic
from tests.harness import InProcess, refusal, soon


@pytest.fixture(autouse=True)
def patient_previews(monkeypatch):
    """A busy machine must not pass for a struggling database."""
    monkeypatch.setattr(intake, "PREVIEW_SECONDS", 30)


async def fate(game, reply, role="server"):
    info = await game.ok("GET", f"/v1/submissions/{reply['submission_id']}", role=role)
    return info["status"], info["error"] and info["error"]["code"]


async def test_a_score_is_queued_and_then_applied_under_the_same_id(game, service):
    await game.board(columns=[{"name": "lap", "order": "asc", "decimals": 3}], segments={"region": ["eu"]})
    extras = {"name": "Ada", "segments": {"region": "eu"}, "metadata": {"car": 7}}
    reply = await game.submit("ada", "61.250", **extras)
    assert (reply["status"], reply["results"]) == ("queued", [])
    assert await fate(game, reply) == ("queued", None)
    assert (await service.waiting(), await game.top()) == (1, [])
    await service.drain()
    info = await game.ok("GET", f"/v1/submissions/{reply['submission_id']}")
    assert (info["submission_id"], info["status"]) == (reply["submission_id"], "applied")
    entry = await game.entry("ada", segment="region:eu")
    assert (entry["score"], entry["name"], entry["metadata"]) == (Decimal("61.250"), "Ada", {"car": 7})


async def test_what_needs_no_write_is_answered_at_once(game, service, clock):
    await game.board(history="improvements")
    await game.board("daily", windows=["daily"])
    await game.board("paced", rule="sum", max_per_second=1)
    first = await game.submit("ada", 10, match_id="first")
    await game.submit("ada", 20)
    day = {"match_id": "day", "board_ids": ["daily"], "achieved_at": clock.iso()}
    await game.submit("ada", 1, **day)
    await game.submit("ada", 1, board_ids=["paced"])
    await service.drain()

    worse = await game.submit("ada", 15)
    assert (worse["status"], worse["submission_id"], worse["results"][0]["score"]) == ("ignored", None, 20)
    retried = await game.submit("ada", 10, match_id="first")
    assert (retried["status"], retried["submission_id"]) == ("duplicate", first["submission_id"])
    assert refusal(await game.try_submit("ada", 11, match_id="first")) == (409, "match_conflict")
    assert refusal(await game.try_submit("ada", 1, board_ids=["paced"])) == (429, "rate_limited")
    clock.advance(days=1)
    assert refusal(await game.try_submit("ada", 1, **day | {"match_id": "late"})) == (409, "period_closed")
    assert (await game.submit("ada", 1, **day))["status"] == "duplicate"
    assert await service.waiting() == 0


async def test_a_worse_score_still_brings_its_new_name(game, service):
    await game.board(history="improvements")
    await game.submit("ada", 20)
    await service.drain()
    reply = await game.submit("ada", 5, name="Countess")
    await service.drain()
    assert await fate(game, reply) == ("ignored", None)
    assert (await game.entry("ada"))["name"] == "Countess"


async def test_what_only_the_backlog_could_tell_is_told_later(game, service, clock):
    await game.board(rule="sum", max_per_second=2)
    await game.board("best", history="improvements")
    sent = [
        await game.submit("ada", score, match_id=match)
        for match, score in zip("aabbc", (1, 1, 2, 3, 4), strict=True)
    ]
    beaten = [await game.submit("ada", score, board_ids=["best"]) for score in (9, 8)][1]
    await service.drain()
    assert [await fate(game, reply) for reply in (*sent, beaten)] == [
        *[("applied", None)] * 2,
        *[("applied", "match_conflict")] * 2,
        ("failed", "rate_limited"),
        ("ignored", None),
    ]
    assert await game.top() == [("ada", 3)]

    clock.advance(seconds=2)
    await game.submit("ada", 4, match_id="c")
    await service.drain()
    assert await fate(game, sent[-1]) == ("applied", None)
    clock.advance(days=8)
    await service.run_job("trim queue outcomes")
    assert refusal(await game.call("GET", f"/v1/submissions/{beaten['submission_id']}")) == (404, "not_found")


async def test_a_submission_is_shown_only_to_its_game_and_its_player(game, service, monkeypatch):
    monkeypatch.setattr(intake, "SETTLE_SECONDS", 0.05)
    other = await service.game()
    await game.board(max_per_second=1, client_submissions=True, columns=[{"name": "score", "max": 9}])
    await asyncio.gather(game.sign_in("ada"), game.sign_in("bo"))
    replies = [await game.submit("ada", score, "ada") for score in (1, 2)]
    for fates in ([("queued", None)] * 2, [("applied", None), ("failed", "rate_limited")]):
        assert [await fate(game, reply, "ada") for reply in replies] == fates
        for path in (f"/v1/submissions/{reply['submission_id']}" for reply in replies):
            assert refusal(await game.call("GET", path, role="bo")) == (404, "not_found")
            assert refusal(await other.call("GET", path)) == (404, "not_found")
        await service.drain()


async def test_a_board_that_changed_meanwhile_is_checked_again(game, service):
    for board in ("b", "tight", "gone", "kept"):
        await game.board(board)
    rescaled = await game.submit("ada", 7)
    too_high = await game.submit("ada", 7, board_ids=["tight"])
    orphaned = await game.submit("ada", 7, board_ids=["gone"])
    halved = await game.submit("ada", 7, board_ids=["gone", "kept"])
    await game.ok("PATCH", "/v1/boards/b", {"columns": [{"name": "score", "decimals": 2}], "paused": True})
    await game.ok("PATCH", "/v1/boards/tight", {"columns": [{"name": "score", "max": 5}]})
    await game.ok("DELETE", "/v1/boards/gone")
    await game.board("gone")
    await service.drain()
    assert [await fate(game, reply) for reply in (rescaled, too_high, orphaned, halved)] == [
        ("applied", None), ("failed", "score_out_of_range"), ("failed", "unknown_board"), ("applied", None),
    ]  # fmt: skip
    assert [await game.top(board) for board in ("b", "gone", "kept")] == [[("ada", 7)], [], [("ada", 7)]]


async def test_a_period_closes_only_after_its_backlog(game, service, clock):
    await game.board(windows=["daily"], grace_seconds=0)
    await game.submit("ada", 1)
    await service.drain()
    await game.submit("bo", 2)

    state_after_closing = partial(service.state_after_closing, game)
    clock.advance(days=1)
    assert [await state_after_closing() for _ in range(3)] == ["closed"] * 3
    await service.drain()
    # Scores that came after the deadline are not waited for.
    await game.submit("cy", 3)
    await soon(state_after_closing, "final")
    assert await game.top(period="previous") == [("bo", 2), ("ada", 1)]


async def test_a_ranking_whose_only_scores_are_queued_is_not_final(game, service, clock):
    await game.board(windows=["daily"], grace_seconds=0, segments={"region": ["eu"]})
    await game.submit("ada", 1, segments={"region": "eu"})
    clock.advance(days=2)

    async def states(period):
        return [(await game.page(period=period, **part))["state"] for part in ({}, {"segment": "region:eu"})]

    played = (await game.page(period="previous"))["period"]
    played = str(date.fromisoformat(played) - timedelta(days=1))
    assert await states(played) == ["closed", "closed"]
    await service.drain()
    await soon(lambda: states("previous"), ["final", "final"])
    assert await game.top(period=played, segment="region:eu") == [("ada", 1)]


async def test_a_score_still_on_its_way_holds_back_closing_or_is_refused(game, service, clock, monkeypatch):
    await game.board()
    deadline_ms, drained, append = clock() + 1, service.adapters.intake.drained, Topic.append

    async def slow_append(*arguments):
        clock.advance(seconds=6)
        assert not await drained(deadline_ms)
        return await append(*arguments)

    monkeypatch.setattr(Topic, "append", slow_append)
    assert refusal(await game.try_submit("ada", 1)) == (503, "unavailable")


async def test_voiding_waits_for_a_queued_submission(game, service):
    await game.board()
    reply = await game.submit("ada", 1)
    caller = await service.server.core.access.caller(game.keys["moderator"], None)
    with pytest.raises(TryLater):
        await service.server.core.histories.rows(caller, reply["submission_id"])


async def test_a_quiet_game_goes_around_another_games_backlog(game, service, monkeypatch):
    monkeypatch.setattr(intake, "LONG_BACKLOG_RECORDS", 200)
    quiet = await service.game()
    await asyncio.gather(game.board(), quiet.board())
    await game.submit_all([game.score(f"p{n}", n) for n in range(300)])
    assert await service.waiting() == 300
    await service.run_job("watch queue")
    launch = await game.submit_all([game.score(f"q{n}", n) for n in range(300)])
    assert {item["status"] for item in launch} == {"queued"}
    assert (await quiet.submit("ada", 1))["status"] == "applied"
    await service.run_job("watch queue")
    assert (await game.submit("ada", 1))["status"] == "queued"


async def test_the_queue_gives_the_entries_that_direct_writes_give(queueing, clock, tmp_path):
    chance = random.Random(3)
    boards = {"best": {"history": "improvements"}, "sum": {}, "latest": {}}
    scores = [
        {
            "match_id": f"m{match}",
            "player_id": f"p{match % 23}",
            "score": match * 7919 % 1009 - 500,
            "board_ids": chance.sample([*boards], chance.randint(1, 3)),
            "achieved_at": clock.iso(seconds=-match),
        }
        for match in chance.choices(range(300), k=600)
    ]

    async def tops(service):
        game = await service.game()
        for rule, settings in boards.items():
            await game.board(rule, rule=rule, **settings)
        for start in range(0, len(scores), 50):
            assert all(item["accepted"] for item in await game.submit_all(scores[start : start + 50]))
        await soon(lambda: waiting(service), 0)
        return [await game.top(board) for board in boards]

    async def waiting(service):
        return (await service.ok("GET", "/v1/status"))["intake"]["waiting"]

    async with (
        InProcess(clock, data=tmp_path / "direct") as direct,
        queueing(shards=3) as queued,
        queued.consuming(),
    ):
        assert await tops(queued) == await tops(direct)
