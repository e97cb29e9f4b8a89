import shutil
from contextlib import asynccontextmanager
from itertools import count

import pytest

from laurels.store import journaled
from laurels.store.sqlite import FILE_NAME
from tests.harness import Game, InProcess


@pytest.fixture(autouse=True)
def nothing_is_filed_unasked(monkeypatch):
    monkeypatch.setattr(journaled, "MIN_REST_SECONDS", 3600)
    monkeypatch.setattr(journaled, "MAX_REST_SECONDS", 3600)


@pytest.fixture
async def game(embedded):
    """Its first score opened the ranking, which takes the lock. Later ones go to the journal."""
    game = await embedded.game()
    await game.board(rule="sum", segments={"region": ["eu"]})
    await game.submit("first", 1, segments={"region": "eu"})
    return game


@pytest.fixture
def crashed(embedded, tmp_path):
    """Makes a folder with what a kill would leave at this moment."""
    numbers = count()

    def copy():
        (folder := tmp_path / f"crashed-{next(numbers)}").mkdir()
        for path in embedded.settings.data.glob(f"{FILE_NAME}*"):
            if not path.name.endswith("-shm"):
                shutil.copy(path, folder)
        return folder

    return copy


@pytest.fixture
def game_in(game, clock):
    """The game, as a server on another folder has it."""

    @asynccontextmanager
    async def serving(folder):
        async with InProcess(clock, data=folder) as service:
            same = Game(service, game.id)
            same.keys = game.keys
            yield same

    return serving


@pytest.fixture
def top_in(game_in):
    async def top(folder):
        async with game_in(folder) as same:
            return await same.top()

    return top
