"""Creating and changing games."""

from typing import Any

from msgspec import structs

from laurels.domain.errors import AlreadyExists, Invalid
from laurels.domain.moments import checked_ms
from laurels.domain.submissions import checked_metadata
from laurels.service.access import Access, new_secret
from laurels.service.catalog import Catalog
from laurels.service.outbound import Outbound
from laurels.service.paging import paged, position
from laurels.store import games
from laurels.store.database import Database
from laurels.wire.base import PageQuery
from laurels.wire.games import Game, Games


class GameAdmin:
    def __init__(self, db: Database, catalog: Catalog, access: Access, outbound: Outbound) -> None:
        self._db, self._catalog, self._access, self._outbound = db, catalog, access, outbound

    async def create(self, game: Game) -> Game:
        _check(game := structs.replace(game, pruned_before=None))
        await self._check_url(game.friends_url)
        async with self._db.transaction() as tx:
            if not await games.add(tx, game, new_secret()):
                raise AlreadyExists(f"Game `{game.id}` exists. Change it with PATCH, or pick another `id`.")
        self._access.forget_games()
        return game

    async def change(self, game_id: str, given: dict[str, Any]) -> Game:
        if given.get("id", game_id) != game_id:
            raise Invalid("`id` cannot change. Leave it out.")
        await self._check_url(given.get("friends_url"))
        async with self._db.transaction() as tx:
            stored = await games.lock(tx, game_id)
            game = structs.replace(stored, **given | {"pruned_before": stored.pruned_before})
            _check(game)
            await games.update(tx, game)
        self._catalog.tenants.forget(game_id)
        return game

    async def page(self, query: PageQuery) -> Games:
        found = await games.page(self._db, position(query.cursor), query.limit + 1)
        return Games(*paged(found, query.limit, lambda game: game.id))

    async def _check_url(self, friends_url: str | None) -> None:
        if friends_url:
            await self._outbound.check(friends_url, "friends_url")


def _check(game: Game) -> None:
    checked_metadata(game.metadata or {})
    if game.launch_at:
        checked_ms(game.launch_at, "launch_at")
