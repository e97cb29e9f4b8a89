"""A full batch is folded while the one before it commits."""

import asyncio
import random
from collections import Counter

import pytest

from laurels.domain.errors import DatabaseDown
from laurels.service import intake
from laurels.service.maintenance import Maintenance
from laurels.store import log


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(intake, "MAX_WEIGHT_PER_TRANSACTION", 4)


async def test_one_call_keeps_its_order_across_batches(game):
    await game.board(rule="sum", max_per_hour=30)
    await game.submit("first", 0)
    scores = [game.score("ada", 1, match_id=f"m{n // 2}", name=f"N{n}") for n in range(1, 64)]
    results = await game.submit_all(scores)
    outcomes = [each.get("status") or each["error"]["code"] for each in results]
    assert outcomes == ["applied", *["applied", "duplicate"] * 29, *["rate_limited"] * 4]
    own = await game.entry("ada")
    assert (own["score"], own["name"]) == (30, "N58")


@pytest.mark.parametrize("seed", range(3))
async def test_limits_and_names_hold_in_any_mix_of_renames_and_plain_scores(service, game, seed):
    dice, sent, names = random.Random(seed), Counter(), {}
    await game.board(rule="sum", max_per_hour=10)
    for _ in range(12):
        scores = []
        for player in dice.choices("abcdefgh", k=dice.randrange(1, 16)):
            name = f"N{dice.random()}" if dice.random() < 0.3 else None
            scores.append(game.score(player, 1, name=name))
            sent[player] += 1
            if name and sent[player] <= 10:
                names[player] = name
        await game.submit_all(scores)
        if dice.random() < 0.3:
            await service.adapters.db.file()
    assert max(sent.values()) > 10
    for player, count in sent.items():
        own = await game.entry(player)
        assert (own["score"], own["name"]) == (min(count, 10), names.get(player))


@pytest.mark.parametrize("seed", range(3))
async def test_totals_hold_when_commits_fail_and_others_cut_in(service, game, monkeypatch, seed):
    dice, commit_at, tally = random.Random(seed), log.commit_at, Counter()

    async def unreliable(*args):
        fate = dice.choices(["kept", "lost", "unheard"], [20, 1, 1])[0]
        committed = fate != "lost" and await commit_at(*args)
        tally[fate, committed] += 1
        if fate != "kept":
            raise DatabaseDown("Send it again.")
        return committed

    async def send(scores):
        while scores:
            reply = await game.call("POST", "/v1/scores/batch", {"scores": scores}, "server")
            if reply.is_success:
                scores = [s for s, r in zip(scores, reply.data["results"], strict=True) if not r["accepted"]]

    async def cut_in():
        for n in range(4):
            await game.ok("PUT" if n % 2 == 0 else "DELETE", "/v1/players/p0/ban")
            await game.board(f"other{n}")

    await game.board(rule="sum")
    monkeypatch.setattr(log, "commit_at", unreliable)
    calls = [[game.score(f"p{dice.randrange(9)}", dice.randrange(100)) for _ in range(150)] for _ in range(4)]
    await asyncio.gather(cut_in(), *map(send, calls))
    monkeypatch.undo()
    await game.submit("p0", 0)

    totals = Counter()
    for score in (score for call in calls for score in call):
        totals[score["player_id"]] += score["score"]
    assert dict(await game.top()) == totals
    parts = service.adapters
    assert [each async for each in Maintenance(parts.db, parts.index, parts.ledger).mismatches()] == []
    assert tally["kept", True] > 50
