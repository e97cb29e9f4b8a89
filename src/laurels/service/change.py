"""What one transaction does to one shard, and the log record that tells of it."""

import random
from typing import Any

from laurels.domain.changes import Move, Profile, Record
from laurels.domain.ids import player_number
from laurels.domain.players import Player
from laurels.store import log, players, profile_changes
from laurels.store.database import Transaction

new_tag = random.SystemRandom().getrandbits


class Change:
    """A transaction on one shard. `moves` are for the index; the entries themselves are written to `tx`."""

    def __init__(self, tx: Transaction, head: log.Head, now_ms: int) -> None:
        self.tx, self.head, self.now_ms = tx, head, now_ms
        self.moves: list[Move] = []
        self.events: dict[tuple[str, str], list[Any]] = {}
        self._known_serial, self._first_row = head.player_serial, head.submission_serial
        self._players: dict[int, Player] = {}
        self._paced: dict[int, Player] = {}

    def new_player(self, game_id: str, player_id: str, digest: bytes) -> Player:
        self.head.player_serial += 1
        return Player(player_number(self.head.player_serial, digest), digest, game_id, player_id)

    def is_new(self, player: Player) -> bool:
        return player.number >> 8 > self._known_serial

    async def player(self, game_id: str, player_id: str, digest: bytes) -> Player:
        """A new player is stored only if passed to `save_player`."""
        known = await players.by_digest(self.tx, [digest])
        return known.get(digest) or self.new_player(game_id, player_id, digest)

    def save_player(self, player: Player) -> None:
        """Stores the player as they are when the change ends. Cached pages of their game are dropped."""
        self._players[player.number] = player

    def save_pace(self, player: Player) -> None:
        """As `save_player`, where nothing that a page shows has changed."""
        self._paced[player.number] = player

    def new_submission_row(self) -> int:
        self.head.submission_serial += 1
        return self.head.submission_serial << 8 | self.head.shard

    def announce(self, game_id: str, kind: str, item: Any) -> None:
        """Adds an event to the game's feed, if and only if the change commits."""
        self.events.setdefault((game_id, kind), []).append(item)

    def finish(self) -> Record | None:
        if not (self.moves or self._players or self.events or self.head.submission_serial != self._first_row):
            return None
        head, changed = self.head, self._players.values()
        profiles = [
            Profile(p.game_id, p.number, p.digest, p.id, p.name, p.avatar, self.is_new(p)) for p in changed
        ]
        record = Record(head.shard, head.seq + 1, new_tag(48), head.tag, self.moves, profiles)
        head.seq, head.tag = record.seq, record.tag
        players.save(self.tx, changed, (p for n, p in self._paced.items() if n not in self._players))
        profile_changes.note(self.tx, record)
        log.append(self.tx, record, self.events, self.now_ms)
        log.advance(self.tx, head)
        return record
