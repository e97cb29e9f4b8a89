"""Players' numbers and profiles, kept in each shard so that reads need no SQL.

The log keeps them current. After a shard starts over they are copied back in the background, and until then
SQL supplies those that are missing: no ranking waits for them.
"""

import asyncio
import logging
from collections.abc import Sequence, Sized
from contextlib import suppress

from laurels.domain.errors import TryLater
from laurels.domain.ids import shard_of_number
from laurels.domain.keys import PLAYER_BYTES, player_of
from laurels.domain.rankings import Row
from laurels.index.valkey.follower import POLL_SECONDS, Follower
from laurels.index.valkey.shard import ENTRIES_PER_CALL, WHOLE, Shard, decode_profile, encode_player
from laurels.store import players, scans
from laurels.store.database import Database

# A sort key, the player's encoded profile if the shard has it, and the entry's metadata.
type Held = tuple[bytes, bytes | None, bytes | None]

log = logging.getLogger(__name__)


class Roster:
    def __init__(self, db: Database, shards: Sequence[Shard]) -> None:
        self._db, self._shards = db, shards

    async def numbers(self, digests: Sequence[bytes]) -> list[bytes]:
        found = await players.by_digest(self._db, digests)
        return [player.number.to_bytes(PLAYER_BYTES) for player in found.values()]

    async def rows(self, held: Sequence[Held]) -> list[Row]:
        """Without players who have been erased."""
        missing = [player_of(key) for key, profile, _ in held if profile is None]
        stored = await players.by_number(self._db, missing) if missing else {}
        rows = []
        for key, profile, metadata in held:
            if profile is not None:
                player_id, name, avatar = decode_profile(profile)
            elif player := stored.get(player_of(key)):
                player_id, name, avatar = player.id, player.name, player.avatar
            else:
                continue
            if player_id is not None:
                rows.append((key, player_id, name, avatar, metadata))
        return rows

    async def run(self, follower: Follower, rankings_loading: Sized) -> None:
        """Rankings go first: they are what callers are waiting for."""
        while True:
            try:
                with suppress(TryLater):
                    while (
                        any(position.roster != WHOLE for position in follower.positions)
                        and not rankings_loading
                        and await self._db.leads("index roster")
                        and await self._copy_some()
                    ):
                        pass
            except Exception:
                log.exception("profiles failed to load")
            await asyncio.sleep(POLL_SECONDS)

    async def _copy_some(self) -> bool:
        positions = {shard: await shard.position() for shard in self._shards}
        lacking = {shard: at for shard, at in positions.items() if at.roster.isdigit()}
        if not lacking:
            return False
        after, limit = min(int(at.roster) for at in lacking.values()), ENTRIES_PER_CALL
        rows = await scans.profiles(self._db, after, limit)
        up_to = rows[-1][0] if len(rows) == limit else WHOLE
        by_shard: list[list[bytes]] = [[] for _ in self._shards]
        for row in rows:
            by_shard[shard_of_number(row[0], len(by_shard))].append(encode_player(*row))
        for shard, at in lacking.items():
            own = by_shard[shard.number]
            await shard.write("enrol", at.epoch, after, up_to, len(own), *own)
        return True
