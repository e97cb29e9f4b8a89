"""A long request lets others in."""

import asyncio
from itertools import count

import pytest

from laurels.service import turns


async def test_a_long_history_is_read_off_the_event_loop(embedded):
    game = await embedded.game()
    await game.board(rule="sum")
    await game.submit_all([game.score("ada", n) for n in range(3000)])
    thousands_of_steps = count()
    await embedded.adapters.db.file()
    embedded.adapters.db.filed.writer.raw.set_progress_handler(lambda: next(thousands_of_steps) < 0, 1000)
    page = await game.ok("GET", "/v1/players/ada/submissions", limit=2)
    assert [each["score"] for each in page["submissions"]] == [2999, 2998]
    assert 0 < next(thousands_of_steps) < 20


@pytest.mark.parametrize("path", ["/v1/boards", "/v1/players/ada/entries", "/v1/boards/b/periods", None])
async def test_a_long_list_takes_turns_with_other_tasks(embedded, clock, monkeypatch, path):
    game = await embedded.game()
    await game.board(windows=["daily"])
    for number in range(20):
        await game.board(f"b{number}")
        await game.submit("ada", 1)
        clock.advance(days=1)
    share, others_ran = turns.Turn.share, []

    async def watched(turn):
        other = asyncio.create_task(asyncio.Event().wait())
        other.cancel()
        await share(turn)
        others_ran.append(other.done())

    monkeypatch.setattr(turns, "TURN_SECONDS", -1)
    monkeypatch.setattr(turns.Turn, "share", watched)
    await (game.ok("GET", path) if path else game.submit_all([game.score("bo", n) for n in range(20)]))
    assert len(others_ran) >= 20 and all(others_ran)
