"""A game of made-up players who keep playing, so that a new installation has something to look at."""

import random
import secrets
from contextlib import suppress
from typing import Any

from laurels.domain.callers import Caller
from laurels.domain.errors import AlreadyExists
from laurels.service.boards import BoardAdmin
from laurels.service.catalog import Catalog
from laurels.service.friends import FriendLists
from laurels.service.games import GameAdmin
from laurels.service.submit import Offer, Submitting
from laurels.wire.boards import Column
from laurels.wire.games import Game
from laurels.wire.scores import NewScore

GAME = "demo"
REGIONS = ["eu", "na", "asia"]
BOARDS: dict[str, dict[str, Any]] = {
    "arcade": {
        "title": "High scores",
        "windows": ("all_time", "daily", "weekly"),
        "segments": {"region": REGIONS},
    },
    "season": {"title": "Season points", "rule": "sum", "windows": ("weekly", "monthly")},
    "laps": {"title": "Fastest lap", "columns": (Column("lap_ms", "asc"),)},
}
MOODS = "Swift Quiet Lucky Rusty Cosmic Brave Sly Neon Frosty Wild Tiny Golden Sleepy Bold Misty Turbo"
ANIMALS = "Otter Falcon Panda Gecko Lynx Moth Walrus Heron Badger Koi Yak Wren Viper Bison Newt Fox"
NAMES = [f"{mood} {animal}" for mood in MOODS.split() for animal in ANIMALS.split()]
MATCHES_PER_ROUND = 3


class Demo:
    def __init__(
        self,
        catalog: Catalog,
        games: GameAdmin,
        boards: BoardAdmin,
        submitting: Submitting,
        friends: FriendLists,
    ) -> None:
        self._catalog, self._games, self._boards = catalog, games, boards
        self._submitting, self._friends = submitting, friends
        self._caller: Caller | None = None

    async def play(self) -> None:
        names = random.sample(NAMES, MATCHES_PER_ROUND) if self._caller else NAMES
        self._caller = self._caller or await self._set_up()
        await self._submitting.submit_all(self._caller, [*_match(name) for name in names])

    async def _set_up(self) -> Caller:
        with suppress(AlreadyExists):
            game = await self._games.create(Game(GAME, "Demo"))
            for board_id, settings in BOARDS.items():
                await self._boards.save(game, board_id, settings, "create")
            for name in NAMES[:16]:
                await self._friends.replace(
                    game, _id(name), [_id(other) for other in random.sample(NAMES, 8)]
                )
        return Caller("server", "demo", (await self._catalog.tenant(GAME)).game)


def _id(name: str) -> str:
    return name.lower().replace(" ", "-")


def _match(name: str) -> list[Offer]:
    nature = random.Random(name)
    form = nature.uniform(0.6, 1.4) * random.lognormvariate(0, 0.25)
    match, region = secrets.token_hex(8), {"region": nature.choice(REGIONS)}
    scores = {"arcade": int(20_000 * form), "season": int(25 * form), "laps": int(60_000 + 25_000 / form)}
    return [
        (
            NewScore(
                match, [board], score, _id(name), name=name, segments=region if board == "arcade" else None
            ),
            match,
        )
        for board, score in scores.items()
    ]
