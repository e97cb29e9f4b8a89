"""Turns stored events into what a game reads.

Players and scores are looked up at each reading, so an erased player's id and scores show in no old event.
"""

from collections.abc import Sequence
from typing import Any

from laurels.domain.feed import Happening
from laurels.domain.moments import from_ms
from laurels.domain.submissions import CARRIED
from laurels.service.history import describe
from laurels.service.write import SCORE_EVENT
from laurels.store import boards, players, submissions
from laurels.store.database import Reader
from laurels.wire.events import Event


async def rendered(db: Reader, game_id: str, happenings: Sequence[Happening]) -> list[Event]:
    """Leaves out scores that are no longer stored."""
    row_ids = [*each.item for each in happenings if each.type == SCORE_EVENT]
    rows = {row.id: row for row in await submissions.by_id(db, row_ids) if not row.marks & CARRIED}
    rules = await boards.numbered(db, {row.board for row in rows.values()})
    named = {each.item.get("player") for each in happenings if each.type != SCORE_EVENT} - {None}
    known = await players.by_number(db, named | {row.player for row in rows.values()})
    ids = {number: player.id for number, player in known.items() if player.id}
    events = []
    for each in happenings:
        data: Any
        if each.type == SCORE_EVENT:
            kept = [row for row in map(rows.get, each.item) if row and row.board in rules]
            if not kept or kept[0].player not in ids:
                continue
            data = describe(known[kept[0].player], kept, rules)
        else:
            data = {name: value for name, value in each.item.items() if name not in ("id", "player")}
            if "player" in each.item:
                data = {"player_id": ids.get(each.item["player"])} | data
        events.append(Event(each.id, each.type, from_ms(each.at_ms), game_id, data))
    return events
