"""The review queue. A flag hides nothing, and a player has one open flag at most of each board and kind."""

from typing import Any

from laurels.domain.boards import Rules
from laurels.domain.callers import Caller
from laurels.domain.errors import Conflict, NotFound
from laurels.domain.ids import checked_player, player_digest, shard_of_number
from laurels.domain.moments import DAY_MS, DUSK_MS
from laurels.domain.players import Player
from laurels.domain.submissions import check_writable
from laurels.service.audit import before, number_of, record, serial
from laurels.service.catalog import Catalog
from laurels.service.change import Change
from laurels.service.ledger import Ledger
from laurels.service.paging import paged
from laurels.store import flags, players
from laurels.store.database import Database, Reader
from laurels.wire.flags import Flag, FlagKind, Flags, FlagsQuery, NewFlag, Verdict

SERVICE = Caller("moderator", "laurels")
QUIET_AFTER_REVIEW_MS = 7 * DAY_MS


class Reviews:
    def __init__(self, db: Database, catalog: Catalog, ledger: Ledger) -> None:
        self._db, self._catalog, self._ledger = db, catalog, ledger

    async def page(self, game_id: str, query: FlagsQuery) -> Flags:
        board = (await self._catalog.board(game_id, query.board)).number if query.board else None
        player = await number_of(self._db, game_id, query.player_id)
        found = await flags.page(
            self._db, game_id, query.state, board, player, before(query.cursor), query.limit + 1
        )
        return Flags(*paged(found, query.limit, lambda flag: flag.id))

    async def flag(self, caller: Caller, wanted: NewFlag) -> tuple[Flag, bool]:
        """Also says whether the flag is new."""
        game_id = caller.game.id
        check_writable(caller.game)
        board = await self._catalog.board(game_id, wanted.board_id) if wanted.board_id else None
        digest = player_digest(game_id, checked_player(wanted.player_id))
        async with self._ledger.change_of(digest) as change:
            player = (await players.by_digest(change.tx, [digest])).get(digest)
            if not (player and player.id):
                raise NotFound(f"Player `{wanted.player_id}` has no profile and no score in this game.")
            number = board.number if board else flags.NO_BOARD
            standing = await flags.standing(change.tx, player.number, number, "manual", DUSK_MS)
            flag = standing or await _raise(change, caller, player, board, "manual", wanted.reason, {})
            return await _found(change.tx, game_id, flag), not standing

    async def suspect(
        self, board: Rules, number: int, kind: FlagKind, reason: str, evidence: dict[str, Any]
    ) -> bool:
        """Raises the service's own flag, unless the player is hidden, flagged or lately reviewed."""
        async with self._ledger.change(shard_of_number(number, self._ledger.shards)) as change:
            player = (await players.by_number(change.tx, [number]))[number]
            quiet_ms = change.now_ms - QUIET_AFTER_REVIEW_MS
            if not player.id or player.hidden_on(board.number):
                return False
            if await flags.standing(change.tx, number, board.number, kind, quiet_ms):
                return False
            await _raise(change, SERVICE, player, board, kind, reason, evidence)
        return True

    async def resolve(self, caller: Caller, flag_id: str, verdict: Verdict) -> Flag:
        game_id, number = caller.game.id, serial(flag_id)
        check_writable(caller.game)
        digest = player_digest(game_id, (await _found(self._db, game_id, number)).player_id or "")
        async with self._ledger.change_of(digest) as change:
            flag = await _found(change.tx, game_id, number)
            if flag.resolution == verdict.resolution:
                return flag
            if flag.resolution:
                raise Conflict(f"The flag is already {flag.resolution}. Raise a new one to review it again.")
            await flags.resolve(change.tx, number, verdict, caller.actor, change.now_ms)
            await record(
                change, caller, "flag.resolved", (await players.by_digest(change.tx, [digest]))[digest],
                verdict.note, flag_id=flag.id, board_id=flag.board_id, kind=flag.kind,
                resolution=verdict.resolution,
            )  # fmt: skip
            return await _found(change.tx, game_id, number)


async def _raise(
    change: Change,
    caller: Caller,
    player: Player,
    board: Rules | None,
    kind: FlagKind,
    reason: str | None,
    evidence: dict[str, Any],
) -> int:
    number, board_id = (board.number, board.id) if board else (flags.NO_BOARD, None)
    flag = await flags.add(change.tx, player, number, kind, reason, evidence, caller.actor, change.now_ms)
    await record(
        change, caller, "flag.raised", player, reason, flag_id=str(flag), board_id=board_id, kind=kind
    )
    return flag


async def _found(db: Reader, game_id: str, flag: int) -> Flag:
    found = await flags.find(db, game_id, flag)
    if found is None:
        raise NotFound("No flag has this id. `GET /v1/flags` lists them.")
    return found
