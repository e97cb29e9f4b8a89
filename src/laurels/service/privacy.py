"""Giving out everything that is held about a player, and erasing it.

Erasing cuts the player's number loose from their id in one transaction. The digest gets a new number, as a
tombstone, so nothing that still names the old one (a final, an event, the audit log) leads back to them, even
if they play again. Their submissions, by then nobody's, are deleted in short steps that resume after a crash.
"""

import asyncio
import secrets
from itertools import batched, groupby

from msgspec import Raw, structs

from laurels.domain.callers import Caller
from laurels.domain.errors import Invalid, NotFound
from laurels.domain.ids import DIGEST_BYTES, MATCH_DIGEST_BYTES, from_text, player_digest, to_text
from laurels.domain.keys import time_of
from laurels.domain.moments import Clock, from_ms
from laurels.domain.players import Player
from laurels.domain.refold import ranking_ids
from laurels.domain.submissions import CARRIED
from laurels.service.audit import NEWEST, record
from laurels.service.history import describe
from laurels.service.ledger import Ledger
from laurels.service.refold import ROWS_PER_STEP, Refolder, Scope
from laurels.service.sanctions import Sanctioning
from laurels.store import actions, boards, erasures, flags, players, refolds
from laurels.store.database import Database
from laurels.wire.moderation import HeldEntry, PlayerData

STEPS_PER_PAGE = 20
MAX_NOTES = 10_000


class Privacy:
    def __init__(
        self, db: Database, ledger: Ledger, refolder: Refolder, sanctioning: Sanctioning, clock: Clock
    ) -> None:
        self._db, self._ledger, self._refolder = db, ledger, refolder
        self._sanctioning, self._clock = sanctioning, clock

    async def erase(self, caller: Caller, player_id: str) -> None:
        """Works in a retired game, and for an unknown player, whose first score may be on its way."""
        game_id = caller.game.id
        digest = player_digest(game_id, player_id)
        async with self._refolder.open([digest], Scope(None)) as refold:
            change = refold.change
            old = refold.players.get(digest) or change.new_player(game_id, player_id, digest)
            tombstone = change.new_player(game_id, player_id, digest)
            tombstone.id, tombstone.erased_ms = None, max(change.now_ms, old.erased_ms or 0)
            tombstone.banned, tombstone.removed_from = old.banned, old.removed_from
            # The first byte decides the shard.
            alias = digest[:1] + secrets.token_bytes(DIGEST_BYTES - 1)
            await erasures.disown(change.tx, old, alias)
            old.digest, old.id, old.name, old.avatar, old.pace = alias, None, None, None, None
            await record(change, caller, "player.erased", old)
            await refold.settle()
            change.save_player(old)
            change.save_player(tombstone)
        await self._delete_submissions(old)

    async def finish_erasures(self) -> None:
        for player in (await players.by_number(self._db, await erasures.pending(self._db))).values():
            await self._delete_submissions(player)

    async def _delete_submissions(self, player: Player) -> None:
        more = True
        while more:
            async with self._ledger.change_of(player.digest) as change:
                more = await erasures.delete_submissions(change.tx, player.number)

    async def export(self, caller: Caller, player_id: str, cursor: str | None) -> PlayerData:
        game_id = caller.game.id
        digest = player_digest(game_id, player_id)
        after = from_text(cursor or "")
        if cursor and len(after) != MATCH_DIGEST_BYTES:
            raise Invalid("`cursor` must be the `next_cursor` of an earlier page.")
        player = (await players.by_digest(self._db, [digest])).get(digest)
        friends = await players.friends(self._db, digest)
        if player is None and not friends:
            raise NotFound(f"Nothing is held about player `{player_id}` in this game.")
        data = PlayerData(*structs.astuple(await self._sanctioning.of_player(game_id, player_id)))
        if not cursor:
            data.friends = sorted(p.id for p in (await players.by_digest(self._db, friends)).values() if p.id)
            data.other_friends = len(friends) - len(data.friends)
        if player:
            data.name, data.avatar = player.name, player.avatar
            data.erased_at = None if player.erased_ms is None else from_ms(player.erased_ms)
            await self._add_submissions(data, player, after)
        if player and not cursor:
            data.entries = await self._entries(player)
            data.flags = await flags.page(self._db, game_id, "all", None, player.number, NEWEST, MAX_NOTES)
            data.actions = await actions.page(self._db, game_id, player.number, NEWEST, MAX_NOTES)
            async with self._db.transaction() as tx:
                await actions.add(
                    tx, game_id, "player.exported", self._clock(), caller.actor, player.number, None, {}
                )
        return data

    async def _add_submissions(self, data: PlayerData, player: Player, after: bytes) -> None:
        for _ in range(STEPS_PER_PAGE):
            rows = await refolds.page_of(self._db, player.number, after, ROWS_PER_STEP)
            rules = await boards.numbered(self._db, {row.board for row in rows})
            kept = [row for row in rows if row.board in rules and not row.marks & CARRIED]
            kept.sort(key=lambda row: (row.match_digest, row.lead_board, row.id))
            for _, sent in groupby(kept, lambda row: (row.match_digest, row.lead_board)):
                data.submissions.append(describe(player, list(sent), rules))
            # Carried rows sort last.
            if len(rows) <= ROWS_PER_STEP or rows[-1].marks & CARRIED:
                break
            after = rows[-1].match_digest
            await asyncio.sleep(0)
        else:
            data.next_cursor = to_text(after)
        data.submissions.sort(key=lambda submission: submission.achieved_at or 0, reverse=True)

    async def _entries(self, player: Player) -> list[HeldEntry]:
        lists = await erasures.ranking_lists(self._db, player.number)
        rankings = sorted({*ranking_ids(each) for each in lists})
        found = []
        for some in batched(rankings, ROWS_PER_STEP):
            rows = await erasures.entries_in(self._db, player.number, some)
            rules = await boards.numbered(self._db, {row[0] for row in rows})
            found += [
                HeldEntry(
                    rules[board].id, window, period, segment or None, rules[board].score_of(key),
                    from_ms(time_of(key)), Raw(metadata or b"{}"), player.hidden_on(board),
                )
                for board, window, period, segment, key, metadata in rows
                if board in rules
            ]  # fmt: skip
            await asyncio.sleep(0)
        return sorted(
            found, key=lambda entry: (entry.board_id, entry.window, entry.period, entry.segment or "")
        )
