"""Who did what. An action is recorded if and only if its change commits."""

from typing import Any

from laurels.domain.callers import Caller
from laurels.domain.errors import Invalid
from laurels.domain.ids import checked_player, player_digest
from laurels.domain.players import Player
from laurels.service.change import Change
from laurels.service.paging import paged, position
from laurels.store import actions, players
from laurels.store.database import Database, Reader
from laurels.wire.moderation import Actions, ActionsQuery, ActionType

NEWEST = 2**62
NOBODY = 0


async def record(
    change: Change,
    caller: Caller,
    kind: ActionType,
    player: Player,
    reason: str | None = None,
    /,
    **details: Any,
) -> int:
    """Also announces it, without the reason: free text may name the player, and events outlive an erasure."""
    game_id, number = player.game_id, player.number
    change.announce(game_id, kind, {"player": number, "actor": caller.actor, **details})
    return await actions.add(change.tx, game_id, kind, change.now_ms, caller.actor, number, reason, details)


def serial(text: str) -> int:
    """The row id that a path or a cursor gives, or 0, which no row has."""
    return int(text) if text.isascii() and text.isdigit() and len(text) < 19 else 0


def before(cursor: str | None) -> int:
    """Where a newest-first page starts."""
    if cursor and not serial(position(cursor)):
        raise Invalid("`cursor` must be the `next_cursor` of an earlier page.")
    return serial(position(cursor)) or NEWEST


async def number_of(db: Reader, game_id: str, player_id: str | None) -> int | None:
    """For a filter: None when no player is named, and `NOBODY` for an unknown one."""
    if player_id is None:
        return None
    known = await players.by_digest(db, [player_digest(game_id, checked_player(player_id))])
    return next((player.number for player in known.values()), NOBODY)


class Audit:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def page(self, game_id: str, query: ActionsQuery) -> Actions:
        player = await number_of(self._db, game_id, query.player_id)
        found = await actions.page(self._db, game_id, player, before(query.cursor), query.limit + 1)
        return Actions(*paged(found, query.limit, lambda action: action.id))
