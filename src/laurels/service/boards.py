"""Creating, changing, listing and deleting boards."""

from typing import Any, Literal

from msgspec import structs

from laurels.domain.boards import Rules, check_change, check_settings, with_defaults
from laurels.domain.errors import AlreadyExists, BoardInUse, Invalid
from laurels.domain.moments import DAWN_MS, DUSK_MS, Clock, bound
from laurels.domain.rankings import Ranking, RankingName, Stage, state_of
from laurels.domain.submissions import check_writable
from laurels.service.catalog import Catalog, is_slug
from laurels.service.ledger import Ledger
from laurels.service.paging import paged, position
from laurels.service.turns import Turn
from laurels.store import boards, games, rankings, submissions, sweep
from laurels.store.database import Database, Transaction
from laurels.wire.boards import Board, BoardInfo, PeriodInfo, Periods, PeriodsQuery
from laurels.wire.games import Game


class BoardAdmin:
    def __init__(self, db: Database, catalog: Catalog, ledger: Ledger, clock: Clock) -> None:
        self._db, self._catalog, self._ledger, self._clock = db, catalog, ledger, clock

    async def save(
        self, game: Game, board_id: str, given: dict[str, Any], how: Literal["create", "replace", "change"]
    ) -> tuple[BoardInfo, bool]:
        """Also says whether the board is new. What is not given is a default, or with `change` is kept."""
        check_writable(game)
        if not is_slug(board_id):
            raise Invalid("`id` is required: up to 64 letters, digits, `_`, `.` or `-`.")
        if given.get("id", board_id) != board_id:
            raise Invalid("`id` must match the path, and cannot change. Leave it out.")
        if how == "change":
            await self._catalog.board(game.id, board_id)
        dropped = []
        async with self._ledger.exclusive() as tx:
            old = await boards.named(tx, game.id, board_id)
            if old and how == "create":
                raise AlreadyExists(
                    f"Board `{board_id}` exists. Change it with PUT or PATCH, or pick another `id`."
                )
            before = old.settings if old and how == "change" else None
            board = structs.replace(before or Board(board_id), **with_defaults(given, before))
            check_settings(board)
            if old is None:
                await boards.add(tx, game.id, board)
                if (stored := await games.lock(tx, game.id)).default_board is None:
                    await games.update(tx, structs.replace(stored, default_board=board_id))
            elif board != old.settings:
                dropped = await self._update(tx, old, board)
        for name in dropped:
            self._catalog.rankings.forget(name)
        self._forget(game.id, board_id)
        return await self.info(await self._catalog.board(game.id, board_id)), old is None

    async def delete(self, game: Game, board_id: str, confirm: str | None) -> None:
        check_writable(game)
        self._forget(game.id, board_id)
        number = (await self._catalog.board(game.id, board_id)).number
        async with self._ledger.exclusive() as tx:
            has_finals = await rankings.any_at(tx, number, Stage.FREEZING)
            if confirm != board_id and (has_finals or await submissions.time_span(tx, number)):
                raise BoardInUse(
                    f"Board `{board_id}` holds scores. Add `?confirm={board_id}` to delete them all."
                )
            await boards.delete(tx, number)
            if (stored := await games.lock(tx, game.id)).default_board == board_id:
                await games.update(tx, structs.replace(stored, default_board=None))
        self._forget(game.id, board_id)

    async def page(self, game_id: str, cursor: str | None, limit: int) -> tuple[list[Rules], str | None]:
        return paged(*await boards.page(self._db, game_id, position(cursor), limit), lambda board: board.id)

    async def info(self, board: Rules) -> BoardInfo:
        now_ms = self._clock()
        current = [board.calendar.current(window, now_ms) for window in board.calendar.windows]
        periods = tuple(
            [period_info(await self._catalog.ranking_of(board, period), now_ms) for period in current]
        )
        return BoardInfo(**structs.asdict(board.settings), periods=periods)

    async def periods(self, board: Rules, query: PeriodsQuery) -> Periods:
        """Window by window: the current period, then those before it that have scores."""
        now_ms, calendar = self._clock(), board.calendar
        windows = (
            [calendar.find(query.window, "current", now_ms).window] if query.window else [*calendar.windows]
        )
        resumed, _, before = position(query.cursor).partition(" ")
        found: list[Ranking] = []
        turn = Turn()
        for window in windows[windows.index(resumed) if resumed in windows else 0 :]:
            if len(found) > query.limit:
                break
            current = calendar.current(window, now_ms)
            if window != resumed:
                found.append(await self._catalog.ranking_of(board, current))
                before = current.name
            for ranking_id, name, stage in await rankings.periods(
                self._db, board.number, window, before, query.limit + 1
            ):
                found.append(Ranking(board, calendar.named(window, name), "", ranking_id, stage))
                if turn.is_over():
                    await turn.share()
        infos = [period_info(ranking, now_ms) for ranking in found]
        return Periods(*paged(infos, query.limit, lambda info: f"{info.window} {info.period}"))

    async def _update(self, tx: Transaction, old: Rules, board: Board) -> list[RankingName]:
        """Returns the rankings that it dropped."""
        dropped = []
        scored = await submissions.time_span(tx, old.number)
        has_finals = await rankings.any_at(tx, old.number, Stage.FREEZING)
        try:
            if await rankings.any_at(tx, old.number, Stage.OPEN):
                new = Rules(old.game_id, old.number, old.revision, board)
                check_change(old, new, scored or (DUSK_MS, DAWN_MS), has_finals, self._clock())
        except BoardInUse:
            if scored or has_finals:
                raise
            # Only empty rankings stand in the way, left by a refused score or an erased player.
            dropped = await sweep.drop_rankings(tx, old.number)
        await boards.update(tx, old.number, board)
        await rankings.reschedule(tx, old.number)
        return dropped

    def _forget(self, game_id: str, board_id: str) -> None:
        self._catalog.boards.forget((game_id, board_id))
        self._catalog.tenants.forget(game_id)


def period_info(ranking: Ranking, now_ms: int) -> PeriodInfo:
    period = ranking.period
    state = state_of(ranking, now_ms)
    return PeriodInfo(period.window, period.name, state, bound(period.starts_ms), bound(period.ends_ms))
