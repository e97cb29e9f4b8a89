"""Players' names and avatars."""

from msgspec import UNSET, structs

from laurels.domain.callers import MODERATORS, Caller
from laurels.domain.errors import Forbidden, NotFound
from laurels.domain.ids import player_digest, shard_of
from laurels.domain.players import check_profile
from laurels.domain.submissions import check_writable
from laurels.service.audit import record
from laurels.service.change import Change
from laurels.service.ledger import Ledger
from laurels.store import players
from laurels.store.database import Database
from laurels.wire.players import Profile, ProfileChange


class Profiles:
    def __init__(self, db: Database, ledger: Ledger) -> None:
        self._db, self._ledger = db, ledger

    async def get(self, game_id: str, player_id: str) -> Profile:
        for player in (await players.by_digest(self._db, [player_digest(game_id, player_id)])).values():
            if player.id:
                return Profile(player_id, player.name, player.avatar)
        raise NotFound(f"Player `{player_id}` has no profile and no score in this game.")

    async def change(self, caller: Caller, player_id: str, wanted: ProfileChange) -> Profile:
        """A moderator's name sticks: scores, servers and the player leave it until a moderator unlocks it."""
        game = caller.game
        check_writable(game)
        check_profile(caller, None if wanted.name is UNSET else wanted.name or "", wanted.avatar or None)
        moderates = caller.role in MODERATORS
        if wanted.lock_name is not UNSET and not moderates:
            raise Forbidden("`lock_name` needs a moderator's or a manager's key.")
        digest = player_digest(game.id, player_id)

        async def save(change: Change) -> Profile:
            player = await change.player(game.id, player_id, digest)
            before = structs.replace(player)
            player.id = player_id
            if wanted.name is not UNSET and (moderates or not player.name_locked):
                player.name = wanted.name
                player.name_locked = player.name_locked or caller.role == "moderator"
            elif wanted.name not in (UNSET, player.name) and caller.role == "player":
                raise Forbidden("`name` was set by a moderator, and only a moderator can change it.")
            if wanted.lock_name is not UNSET:
                player.name_locked = wanted.lock_name
            if wanted.avatar is not UNSET:
                player.avatar = wanted.avatar
            if player != before or change.is_new(player):
                change.save_player(player)
            renamed = (player.name, player.name_locked) != (before.name, before.name_locked)
            if renamed and (player.name_locked or before.name_locked):
                await record(change, caller, "player.renamed", player, name_locked=bool(player.name_locked))
            return Profile(player_id, player.name, player.avatar)

        return await self._ledger.run(shard_of(digest, self._ledger.shards), save)
