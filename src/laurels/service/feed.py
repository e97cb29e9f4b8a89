"""The one reader of events. The feed's callers and each webhook are cursors into it.

A cursor never skips and never repeats: where it cannot go on exactly, it is refused. Each shard's events
come in commit order, and shards are merged by time.
"""

import asyncio
import heapq
from collections import defaultdict
from collections.abc import Sequence
from hashlib import blake2b

from msgspec import Struct, msgpack

from laurels.domain.errors import CursorPruned
from laurels.domain.feed import KEEP_MS, KINDS, STAMPS, Cursor, Happening, Mark, parse_cursor, parse_types
from laurels.domain.moments import Clock
from laurels.service.events import rendered
from laurels.service.write import SCORE_EVENT
from laurels.store import events, log
from laurels.store.database import Database
from laurels.store.events import EventRow
from laurels.wire.events import EVENT_TYPES, Event, Events, EventsQuery, EventType

EVENTS_PER_STEP = 250
ROWS_PER_STEP = 256
MAX_STEPS_PER_PAGE = 50
PRUNED_PER_STEP = 200
START_AGAIN = "Read without `after` to start from the oldest event kept, and skip the ids that you have seen."


class Reading(Struct):
    """`missed` says that events were pruned before the cursor reached them."""

    happenings: list[Happening]
    cursor: Cursor
    more: bool
    missed: bool


class Feed:
    def __init__(self, db: Database, clock: Clock) -> None:
        self._file, self._db, self._clock = db.file, db.filed, clock

    async def page(self, game_id: str, query: EventsQuery) -> Events:
        types = parse_types(query.types)
        if query.after == "now":
            return Events([], str(await self.end(game_id)), False)
        if SCORE_EVENT in types:
            await self._file()
        cursor = parse_cursor(query.after) if query.after else Cursor(0, [])
        await self._check_history(game_id, cursor)
        found: list[Event] = []
        for _ in range(MAX_STEPS_PER_PAGE):
            reading = await self.read(game_id, cursor, types, min(query.limit - len(found), EVENTS_PER_STEP))
            if reading.missed and query.after:
                raise CursorPruned(f"Events after this cursor are no longer kept. {START_AGAIN}")
            cursor = reading.cursor
            found += await rendered(self._db, game_id, reading.happenings)
            if not reading.more or len(found) == query.limit:
                break
            await asyncio.sleep(0)
        return Events(found, str(cursor), reading.more)

    async def end(self, game_id: str) -> Cursor:
        """A cursor past every event so far."""
        await self._file()
        step = max((step for _, step in (await events.pruned(self._db, game_id)).values()), default=0)
        shards = await events.shards(self._db)
        last = [(0, 0) for _ in shards]
        for (kind, shard), seq in (await events.last_seqs(self._db, game_id, EVENT_TYPES, shards)).items():
            last[shard] = max(last[shard], (seq, KINDS[kind]))
        rows = [(EVENT_TYPES[kind], shard, seq) for shard, (seq, kind) in enumerate(last)]
        times = await events.times(self._db, game_id, rows)
        return Cursor(step, [Mark(*last[shard], 0, times.get(shard, 0) % STAMPS) for shard in shards])

    async def read(self, game_id: str, cursor: Cursor, types: Sequence[EventType], limit: int) -> Reading:
        """Up to `limit` events, at a bounded cost: there may be `more` even after fewer."""
        shards = await events.shards(self._db)
        marks = cursor.marks + [Mark()] * (len(shards) - len(cursor.marks))
        began = marks.copy()
        rows, last_rows = await self._unread(game_id, marks, types, limit)
        happenings: list[Happening] = []
        more = False
        for row in rows:
            if more := len(happenings) == limit:
                break
            items, mark, kind = msgpack.decode(row.items), marks[row.shard], KINDS[row.type]
            start = max(len(items) - mark.left, 0) if (row.seq, kind) == (mark.seq, mark.kind) else 0
            stop = min(start + limit - len(happenings), len(items))
            happenings += [_happening(game_id, row, n, items[n]) for n in range(start, stop)]
            marks[row.shard] = Mark(row.seq, kind, len(items) - stop, row.at_ms % STAMPS)
            # Past the last row fetched of a lane, its unfetched rows might come next.
            if more := stop < len(items) or (row.type, row.shard, row.seq) in last_rows:
                break
        # Asked last, so that a pruning during the read is noticed.
        pruned = await events.pruned(self._db, game_id)
        missed = any(
            step > cursor.step and seq >= (began[shard].first_unread(kind) if shard < len(began) else 0)
            for (kind, shard), (seq, step) in pruned.items()
            if kind in types
        )
        step = max((step for _, step in pruned.values()), default=0)
        return Reading(happenings, Cursor(step, marks), more, missed)

    async def prune(self) -> None:
        for kind, keep_ms in KEEP_MS.items():
            while await events.any_before(self._db, kind, before_ms := self._clock() - keep_ms):
                async with self._db.transaction() as tx:
                    await events.prune(tx, kind, before_ms, PRUNED_PER_STEP)

    async def _unread(
        self, game_id: str, marks: list[Mark], types: Sequence[EventType], limit: int
    ) -> tuple[list[EventRow], set[tuple[EventType, int, int]]]:
        """The next rows in order, and which of them end a lane that has more."""
        # Heads first: a commit between two of the reads below must show in neither.
        heads = {head.shard: head.seq for head in await log.heads(self._db)}
        lasts = await events.last_seqs(self._db, game_id, types, range(len(marks)))
        spans = {
            (kind, shard): (first, last)
            for (kind, shard), seq in lasts.items()
            if (first := marks[shard].first_unread(kind)) <= (last := min(seq, heads.get(shard, seq)))
        }
        by_shard: defaultdict[int, list[EventRow]] = defaultdict(list)
        last_rows = set()
        for lane, (first, last) in spans.items():
            share = min(limit, ROWS_PER_STEP // len(spans) + 1)
            rows = await events.between(self._db, game_id, lane, first, last, share)
            by_shard[lane[1]] += rows
            if rows and rows[-1].seq < last:
                last_rows.add((*lane, rows[-1].seq))
        ordered = [sorted(rows, key=lambda row: (row.seq, KINDS[row.type])) for rows in by_shard.values()]
        return list(heapq.merge(*ordered, key=lambda row: row.at_ms)), last_rows

    async def _check_history(self, game_id: str, cursor: Cursor) -> None:
        """The rows that a cursor names are either as it saw them, or pruned."""
        rows = [(EVENT_TYPES[mark.kind], n, mark.seq) for n, mark in enumerate(cursor.marks) if mark.seq]
        times = await events.times(self._db, game_id, rows)
        pruned = await events.pruned(self._db, game_id) if len(times) < len(rows) else {}
        for kind, shard, seq in rows:
            if shard in times:
                sound = times[shard] % STAMPS == cursor.marks[shard].stamp
            else:
                sound = seq <= pruned.get((kind, shard), (0, 0))[0]
            if not sound:
                raise CursorPruned(
                    f"This cursor is another game's, or the database was restored since. {START_AGAIN}"
                )


def _happening(game_id: str, row: EventRow, place: int, item: object) -> Happening:
    known_as = item.get("id") if isinstance(item, dict) else None
    if known_as is None:
        where = f"{game_id} {row.type} {row.shard} {row.seq} {row.at_ms} {place}"
        known_as = "evt_" + blake2b(where.encode(), digest_size=16).hexdigest()
    return Happening(str(known_as), row.type, row.at_ms, item)
