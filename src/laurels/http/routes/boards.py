from typing import Any

from laurels.domain.boards import Rules
from laurels.domain.callers import EVERYONE, MANAGERS, Caller
from laurels.http.routing import JSON, Response, given, partial, route
from laurels.service.boards import BoardAdmin
from laurels.service.turns import Turn
from laurels.wire.base import Body, PageQuery, encode
from laurels.wire.boards import BoardInfo, Boards, DeleteBoardQuery, Periods, PeriodsQuery

BoardSettings = partial(BoardInfo, "BoardSettings")


def _settings(body: Body) -> dict[str, Any]:
    """`periods` is passed over, so that a board as read can be sent back."""
    return {field: value for field, value in given(body).items() if field != "periods"}


class BoardRoutes:
    """Boards."""

    def __init__(self, boards: BoardAdmin) -> None:
        self._boards = boards

    @route("POST", "/v1/boards", MANAGERS, 201, body=BoardSettings)
    async def create_board(self, caller: Caller, body: Body) -> BoardInfo:
        """Creates a board. Only `id` is required."""
        settings = _settings(body)
        return (await self._boards.save(caller.game, settings.get("id", ""), settings, "create"))[0]

    @route("GET", "/v1/boards", EVERYONE)
    async def list_boards(self, caller: Caller, query: PageQuery) -> Boards:
        """Lists the game's boards, each with its current periods."""
        boards, next_cursor = await self._boards.page(caller.game.id, query.cursor, query.limit)
        infos, turn = [], Turn()
        for board in boards:
            infos.append(await self._boards.info(board))
            if turn.is_over():
                await turn.share()
        return Boards(infos, next_cursor)

    @route("GET", "/v1/boards/{board}", EVERYONE)
    async def get_board(self, board: Rules) -> BoardInfo:
        """Gives a board's settings and current periods."""
        return await self._boards.info(board)

    @route("PUT", "/v1/boards/{board}", MANAGERS, 200, 201, body=BoardSettings)
    async def put_board(self, caller: Caller, board: str, body: Body) -> BoardInfo | Response:
        """Creates a board or replaces its settings. What is left out takes its default."""
        info, created = await self._boards.save(caller.game, board, _settings(body), "replace")
        return Response(encode(info), [JSON], 201) if created else info

    @route("PATCH", "/v1/boards/{board}", MANAGERS, body=BoardSettings)
    async def change_board(self, caller: Caller, board: str, body: Body) -> BoardInfo:
        """Changes the settings that are given, and keeps the rest."""
        return (await self._boards.save(caller.game, board, _settings(body), "change"))[0]

    @route("DELETE", "/v1/boards/{board}", MANAGERS, 204)
    async def delete_board(self, caller: Caller, board: str, query: DeleteBoardQuery) -> None:
        """Deletes a board with all its scores."""
        await self._boards.delete(caller.game, board, query.confirm)

    @route("GET", "/v1/boards/{board}/periods", EVERYONE)
    async def list_periods(self, board: Rules, query: PeriodsQuery) -> Periods:
        """Lists each window's current period, and the earlier ones that have scores."""
        return await self._boards.periods(board, query)
