"""Bounds the memory that large bodies and replies hold while a peer is slow to send or to read them.

A game's staff and its players are two parties. A party may take half of what the others leave, so no game
starves another, and no player starves a game's servers.
"""

from collections import Counter

from laurels.domain.callers import STAFF, Caller
from laurels.domain.errors import Overloaded, RateLimited

ROOM_BYTES = 256 * 2**20
ROOM_PER_PLAYER_BYTES = 8 * 2**20

type Holder = tuple[str | None, str | bool | None]


class Room:
    def __init__(self) -> None:
        self._free = ROOM_BYTES
        self._held: Counter[Holder] = Counter()

    def check(self, caller: Caller | None) -> None:
        """Looks only at what is held already, so that no message is too large ever to pass."""
        party, *player = _holders(caller)
        if player and self._held[player[0]] >= ROOM_PER_PLAYER_BYTES:
            raise RateLimited("This player has too many large requests open. Send the same request again.")
        if self._held[party] >= self._free:
            raise Overloaded("Too many large requests are open. Send the same request again.")

    def count(self, caller: Caller | None, size_bytes: int) -> None:
        """A negative size gives room back."""
        self._free -= size_bytes
        for holder in _holders(caller):
            self._held[holder] += size_bytes
            if not self._held[holder]:
                del self._held[holder]


def _holders(caller: Caller | None) -> list[Holder]:
    if caller is None:
        return [(None, None)]
    game_id = caller.named_game.id if caller.named_game else None
    party = game_id, caller.role in STAFF
    return [party, (game_id, caller.player_id)] if caller.player_id else [party]
