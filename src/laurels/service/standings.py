"""Where players stand: alone with their neighbours, among their friends, and across a game's boards."""

from collections.abc import Sequence
from contextlib import suppress

from laurels.domain.boards import Rules
from laurels.domain.errors import Invalid, UnknownPeriod
from laurels.domain.ids import player_digest
from laurels.domain.moments import Clock
from laurels.domain.rankings import Ranking, ranks_of
from laurels.service.catalog import Catalog
from laurels.service.replies import entries_of, heading
from laurels.service.sources import Sources
from laurels.service.turns import Turn
from laurels.wire.rankings import Group, RankingQuery, Standing


class Standings:
    def __init__(self, catalog: Catalog, sources: Sources, clock: Clock) -> None:
        self._catalog, self._sources, self._clock = catalog, sources, clock

    async def find(
        self, board: Rules, query: RankingQuery, player_id: str, reach: int = 0
    ) -> Standing | None:
        return await self.within(await self._catalog.ranking(board, query, self._clock()), player_id, reach)

    async def within(self, ranking: Ranking, player_id: str, reach: int = 0) -> Standing | None:
        board = ranking.board
        player = player_digest(board.game_id, player_id)
        part = await self._sources.ask(ranking, lambda ranks: ranks.around(ranking, player, reach))
        neighbors = entries_of(board, ranks_of(part, board), part.rows)
        for own in neighbors:
            if own.player_id == player_id:
                return Standing(
                    *heading(ranking, part, self._clock()),
                    own.rank, player_id, own.name, own.avatar, own.score, own.achieved_at, own.metadata,
                    100 * (part.total - own.rank + 1) / part.total, part.approximate, neighbors,
                )  # fmt: skip
        return None

    async def group(self, board: Rules, query: RankingQuery, players: Sequence[bytes]) -> Group:
        now_ms = self._clock()
        ranking = await self._catalog.ranking(board, query, now_ms)
        distinct = list(set(players))
        part = await self._sources.ask(ranking, lambda ranks: ranks.among(ranking, distinct))
        part.total, part.keys = len(part.rows), [row[0] for row in part.rows]
        return Group(*heading(ranking, part, now_ms), entries_of(board, ranks_of(part, board), part.rows))

    async def across(self, boards: Sequence[Rules], query: RankingQuery, player_id: str) -> list[Standing]:
        found, turn = [], Turn()
        for board in boards:
            if turn.is_over():
                await turn.share()
            with suppress(Invalid, UnknownPeriod):
                found.append(await self.find(board, query, player_id))
        return [standing for standing in found if standing]
