"""A player within one game, and who may change how they are shown."""

import unicodedata
from functools import lru_cache

from msgspec import Struct

from laurels.domain.callers import Caller
from laurels.domain.errors import Forbidden, Invalid
from laurels.domain.pace import Pace


class Player(Struct, gc=False):
    """An erased player has no `id` until they play again. `removed_from` holds board numbers."""

    number: int
    digest: bytes
    game_id: str
    id: str | None
    name: str | None = None
    avatar: str | None = None
    name_locked: bool = False
    banned: bool = False
    erased_ms: int | None = None
    removed_from: tuple[int, ...] = ()
    pace: Pace | None = None

    def hidden_on(self, board: int) -> bool:
        return self.banned or board in self.removed_from


def check_profile(caller: Caller, name: str | None, avatar: str | None) -> None:
    """Holds a player token to what its game lets players set."""
    if caller.role != "player":
        return
    game = caller.game
    if avatar is not None and not game.player_avatars:
        raise Forbidden("`avatar` can be set by players only in games with `player_avatars: true`.")
    if name is None:
        return
    if not game.player_names:
        raise Forbidden("`name` can be set by players only in games with `player_names: true`.")
    if any(map(_letters(name).__contains__, _plain(tuple(game.blocked_words)))):
        raise Invalid("`name` contains a word that this game blocks. Choose another.")


@lru_cache(maxsize=128)
def _plain(words: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(filter(None, map(_letters, words)))


def _letters(text: str) -> str:
    """Drops the case, accents, spacing and punctuation that could hide a word."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))
