"""Who is calling, and which roles may do what."""

from msgspec import Struct

from laurels.domain.errors import Forbidden, Invalid
from laurels.domain.ids import checked_player
from laurels.wire.games import Game, Role

type Roles = frozenset[str]

ADMINS = frozenset({"admin"})
MANAGERS = ADMINS | {"manager"}
SERVERS = MANAGERS | {"server"}
MODERATORS = MANAGERS | {"moderator"}
STAFF = SERVERS | MODERATORS
PLAYERS = frozenset({"player"})
EVERYONE = STAFF | PLAYERS | {"public"}


class Caller(Struct, frozen=True, gc=False):
    """`actor` names the credential in records of who did what, and holds no secret."""

    role: Role
    actor: str
    named_game: Game | None = None
    player_id: str | None = None

    @property
    def game(self) -> Game:
        if self.named_game is None:
            raise Invalid("There are several games, so the admin key must name one with `?game=`.")
        return self.named_game

    def named(self, player_id: str | None) -> str:
        """The player that a path or a body names, where `me` or nothing names the token's."""
        if self.player_id and player_id in (None, "me"):
            return self.player_id
        if player_id is None:
            raise Invalid("`player_id` is required. Only a player token may omit it.")
        return checked_player(player_id)

    def own(self, player_id: str | None) -> str:
        """As `named`, for what a player token may do only for itself."""
        player_id = self.named(player_id)
        if self.player_id not in (None, player_id):
            raise Forbidden("A player token acts only for its own player. Use `me`.")
        return player_id
