"""Scores that are in the journal alone show in every read."""

import asyncio
import random
from collections import Counter

import pytest

from laurels.store import entries, journaled, sqlite
from laurels.store.submissions import SUBMISSIONS
from tests.harness import soon
from tests.seasons import walk


def unfiled(game):
    return len(game.service.adapters.db.unfiled(SUBMISSIONS))


@pytest.mark.parametrize("seed", range(4))
async def test_rankings_agree_with_a_model_however_much_is_filed(game, clock, monkeypatch, seed):
    dice, db = random.Random(seed), game.service.adapters.db
    if seed % 2:
        monkeypatch.setattr(sqlite, "LARGE_FILE_BYTES", 0)
    everyone = [f"p{n}" for n in range(40)]
    totals, shown, banned = Counter(first=1), {"first": (None, {})}, set()
    most_unfiled = 0
    for step in range(60):
        for player in dice.sample(everyone, 3):
            clock.advance(seconds=1)
            name, points = dice.choice(["A", "B"]), dice.randrange(2, 10**9)
            await game.submit(player, points, name=name, metadata={"step": step})
            totals[player] += points
            shown[player] = name, {"step": step}
        match dice.randrange(12):
            case 0:
                await db.file()
            case 1:
                await game.ok("PUT", f"/v1/players/{player}/ban")
                banned.add(player)
            case 2:
                await game.ok("PUT", f"/v1/players/{player}", {"name": "C"}, "server")
                shown[player] = "C", shown[player][1]
            case 3:
                await game.service.adapters.index.release(1)
                await game.service.adapters.index.release(2)
        filing = asyncio.create_task(db.file() if dice.random() < 0.1 else asyncio.sleep(0))

        def seen(found):
            return [(e["rank"], e["player_id"], e["score"], e["name"], e["metadata"]) for e in found]

        ranked = [(player, total) for player, total in totals.most_common() if player not in banned]
        expected = [(rank, *each, *shown[each[0]]) for rank, each in enumerate(ranked, 1)]
        group = await game.ok("POST", "/v1/boards/b/lookup", {"player_ids": ["first", *everyone]})
        assert seen(group["entries"]) == seen(await walk(game)) == expected
        place = dice.randrange(len(expected))
        around = await game.entry(expected[place][1], around=2)
        assert seen(around["neighbors"]) == expected[max(place - 2, 0) : place + 3]
        await filing
        most_unfiled = max(most_unfiled, unfiled(game))
    assert most_unfiled > 9


async def test_ranks_retries_and_other_players_histories_wait_for_no_filing(game):
    sent = await game.submit("ada", 5, match_id="m", segments={"region": "eu"})
    assert await game.top(segment="region:eu") == [("ada", 5), ("first", 1)]
    assert (await game.submit("ada", 5, match_id="m"))["submission_id"] == sent["submission_id"]
    await game.sign_in("ada")
    best = await game.ok("GET", f"/v1/games/{game.id}/players/me/best", role="ada")
    assert best["best_submission_id"] == sent["submission_id"]
    assert len((await game.ok("GET", "/v1/players/first/submissions"))["submissions"]) == 1
    assert (await game.ok("GET", "/v1/events", types="period.final"))["events"] == []
    assert (await game.service.ok("GET", "/v1/status"))["database"]["positions"] == [2]
    assert unfiled(game) == 1


async def test_what_needs_filed_rows_has_them_at_once(game):
    sent = await game.submit("ada", 5)
    assert (await game.ok("GET", f"/v1/submissions/{sent['submission_id']}"))["score"] == 5
    await game.submit("ada", 6)
    history = await game.ok("GET", "/v1/players/ada/submissions")
    assert [each["score"] for each in history["submissions"]] == [6, 5]
    await game.submit("ada", 7)
    assert [e["data"]["score"] for e in (await game.ok("GET", "/v1/events"))["events"]] == [1, 5, 6, 7]
    await game.submit("ada", 8)
    assert ",ada,,26," in (await game.call("GET", "/v1/boards/b/export")).text
    voided = await game.submit("ada", 9)
    await game.ok("DELETE", f"/v1/submissions/{voided['submission_id']}")
    assert await game.top() == [("ada", 26), ("first", 1)]


async def test_a_ranking_that_unfiled_rows_make_large_is_not_read_whole(game):
    await game.submit_all([game.score(f"p{n}", n) for n in range(5)])
    db = game.service.adapters.db
    [overall] = {ranking for ranking, _ in db.unfiled(entries.ENTRIES)}
    assert len(await entries.few_keys(db, overall, 6)) == 6 * 19
    assert await entries.few_keys(db, overall, 5) is None


async def test_scores_wait_while_too_much_is_unfiled(game, monkeypatch):
    monkeypatch.setattr(journaled, "FILE_AFTER_BYTES", 5000)

    async def waiting():
        return (await game.service.adapters.intake.status()).waiting > 0

    async with game.service.adapters.db.filed.transaction():
        await game.submit_all([game.score(f"p{n}", n) for n in range(100)])
        held_back = [asyncio.create_task(game.submit("ada", 1000))]
        while not await waiting():
            held_back.append(asyncio.create_task(game.submit("ada", 1000)))
            await asyncio.sleep(0.02)
        assert not any(task.done() for task in held_back)
    await asyncio.gather(*held_back)
    assert (await game.top())[0] == ("ada", 1000 * len(held_back))


async def test_rows_are_filed_unasked(game, monkeypatch):
    async def left():
        return unfiled(game)

    db = game.service.adapters.db
    monkeypatch.setattr(journaled, "MAX_REST_SECONDS", 0.01)
    await game.submit("ada", 1)
    await db.file()
    await game.submit("ada", 2)
    await soon(left, 0)
    assert await db.filed.scan("SELECT count(*) FROM submissions") == [(3,)]
