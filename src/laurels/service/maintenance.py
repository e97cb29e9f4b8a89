"""`verify` and `rebuild`, in steps of about half a second.

All that a run remembers is in its cursor, so it needs no memory between steps, any process can take the next
one, and a run that is abandoned leaves nothing behind.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from time import monotonic
from typing import Annotated, Literal

from msgspec import DecodeError, Meta, Struct, msgpack

from laurels.domain.errors import IndexBehind, Invalid
from laurels.domain.ids import from_text, shard_of_number, to_text
from laurels.domain.rankings import Ranking, Stage
from laurels.service.checks import Checks, rankings_by_id
from laurels.service.ledger import Ledger
from laurels.service.ranks import Index
from laurels.service.refold import ROWS_PER_STEP, in_steps
from laurels.store import maintenance, players
from laurels.store.database import Database
from laurels.wire.maintenance import Mismatch, Step

STEP_SECONDS = 0.5
ROWS_PER_STRETCH = 500
ENOUGH_MISMATCHES = 100
MAX_WAITS_FOR_INDEX = 120

Count = Annotated[int, Meta(ge=0, lt=2**48)]


class Reach(Struct, frozen=True):
    """An empty `game_id` is every game, and board number 0 every board."""

    game_id: str = ""
    board: int = 0


EVERYTHING = Reach()


class Place(Struct, array_like=True):
    """Where a run stands. It walks players' histories, and then each ranking: by its order, then by player.

    Players who arrive after it began are left out, so that it ends however fast they come.
    """

    last_player: Count
    rankings: Count
    walk: Literal["histories", "next", "order", "final", "entries", "load"]
    ranking: Count = 0
    done: Count = 0
    player: Count = 0
    key: bytes = b""
    chunk: Annotated[int, Meta(ge=0, lt=2**24)] = 0
    # Of a final: how many entries it ranks, and how many are visible.
    ranked: Count = 0
    visible: Count = 0
    final: bool = False
    waits: Count = 0


decode_place = msgpack.Decoder(Place).decode

# Does a few milliseconds' work. False once nothing is left.
type Advance = Callable[[Place, Step], Awaitable[bool]]


class Maintenance:
    def __init__(self, db: Database, index: Index, ledger: Ledger) -> None:
        self._db, self._index, self._shards = db, index, ledger.shards
        self._checks = Checks(db, index, ledger)

    async def mismatches(self, reach: Reach = EVERYTHING) -> AsyncIterator[Mismatch]:
        """A whole run of `verify`."""
        step = None
        while step is None or step.next_cursor:
            step = await self.verify(reach, step.next_cursor if step else None)
            for mismatch in step.mismatches:
                yield mismatch

    async def verify(self, reach: Reach, cursor: str | None, repair: bool = False) -> Step:
        place = _place(cursor) if cursor else await self._start(reach, Stage.PRUNED, "histories")
        step = await self._step(place, partial(self._verify_some, reach, repair))
        # Histories are about half the work.
        in_histories = place.player / max(place.last_player, 1) if place.walk == "histories" else None
        step.share = min((1 + step.share if in_histories is None else in_histories) / 2, 1)
        return step

    async def rebuild(self, reach: Reach, cursor: str | None) -> Step:
        """Drops each ranking from the index in turn, and waits until it has been loaded from SQL again."""
        place = _place(cursor) if cursor else await self._start(reach, Stage.FINAL, "next")
        return await self._step(place, partial(self._rebuild_some, reach))

    async def _start(self, reach: Reach, below: Stage, walk: Literal["histories", "next"]) -> Place:
        count = await maintenance.count_rankings(self._db, reach.game_id, reach.board, below)
        return Place(await maintenance.last_player(self._db), count, walk)

    async def _step(self, place: Place, advance: Advance) -> Step:
        step, until = Step(), monotonic() + STEP_SECONDS
        while await advance(place, step):
            if monotonic() >= until or len(step.mismatches) >= ENOUGH_MISMATCHES:
                within = (1 + place.player / max(place.last_player, 1)) / 2 if place.walk == "entries" else 0
                step.share = min((place.done + within) / max(place.rankings, 1), 1)
                step.next_cursor = to_text(msgpack.encode(place))
                return step
            # On SQLite nothing above need have let a request in.
            await asyncio.sleep(0)
        step.share = 1
        return step

    async def _verify_some(self, reach: Reach, repair: bool, place: Place, step: Step) -> bool:
        if place.walk == "histories":
            await self._verify_histories(reach, repair, place, step)
            return True
        if place.walk == "next" and not await self._move_on(reach, Stage.PRUNED, place, "order"):
            return False
        ranking = await self._ranking(place, step, Stage.PRUNED)
        if ranking is None:
            return True
        if ranking.stage == Stage.FINAL and not place.final:
            place.walk, place.final, place.player = "final", True, 0
        try:
            if place.walk == "final":
                await self._verify_final(ranking, place, step)
            elif place.walk == "order":
                await self._verify_order(ranking, place, step)
            else:
                await self._verify_entries(ranking, repair, place, step)
        except IndexBehind:
            await self._wait(ranking, place, step)
        return True

    async def _verify_histories(self, reach: Reach, repair: bool, place: Place, step: Step) -> None:
        step.doing = "histories"
        sizes = await maintenance.history_sizes(self._db, place.player, ROWS_PER_STEP * min(self._shards, 8))
        known = await players.by_number(self._db, [number for number, _ in sizes])
        by_shard = defaultdict(list)
        for number, rows in sizes:
            if (player := known.get(number)) and player.id and reach.game_id in ("", player.game_id):
                by_shard[shard_of_number(number, self._shards)].append((player.digest, rows))
                step.players += 1
        for weighted in by_shard.values():
            for digests in in_steps(weighted):
                step.mismatches += await self._checks.histories(digests, reach.board, repair)
        place.player = sizes[-1][0] if sizes else place.last_player
        if place.player >= place.last_player:
            place.walk = "next"

    async def _verify_order(self, ranking: Ranking, place: Place, step: Step) -> None:
        if keys := await self._index.keys_after(ranking, place.key, ROWS_PER_STRETCH):
            step.mismatches += await self._checks.stored(ranking, keys)
            place.key = keys[-1]
        if len(keys) < ROWS_PER_STRETCH:
            place.walk = "entries"

    async def _verify_final(self, ranking: Ranking, place: Place, step: Step) -> None:
        found, ranked, more = await self._checks.chunk(ranking, place.chunk)
        step.mismatches += found
        place.chunk, place.ranked = place.chunk + 1, place.ranked + ranked
        place.walk = "final" if more else "entries"

    async def _verify_entries(self, ranking: Ranking, repair: bool, place: Place, step: Step) -> None:
        held = await maintenance.entries(self._db, ranking.id, place.player, ROWS_PER_STRETCH)
        if place.final:
            place.visible += sum(not each.hidden for each in held)
        else:
            # The index goes first, since it may be loading and have this stretch done again.
            step.mismatches += await self._checks.indexed(ranking, held)
            if ranking.stage < Stage.FREEZING:
                step.mismatches += await self._checks.sources(ranking, held, repair)
        step.entries += len(held)
        if len(held) == ROWS_PER_STRETCH and (place.final or held[-1].player < place.last_player):
            place.player = held[-1].player
            return
        # A final's entries only ever go, so those counted later can be fewer, and never more.
        if place.visible > place.ranked:
            step.mismatches += await self._checks.unranked(ranking, place.visible - place.ranked)
        _finish(place, step)

    async def _rebuild_some(self, reach: Reach, place: Place, step: Step) -> bool:
        if place.walk != "load":
            if not await self._move_on(reach, Stage.FINAL, place, "load"):
                return False
            await self._index.release(place.ranking)
        if ranking := await self._ranking(place, step, Stage.FINAL):
            try:
                await self._index.keys_after(ranking, b"", 1)
                step.entries += (await self._index.summary(ranking)).total
                _finish(place, step)
            except IndexBehind:
                await self._wait(ranking, place, step)
        return True

    async def _move_on(
        self, reach: Reach, below: Stage, place: Place, walk: Literal["order", "load"]
    ) -> bool:
        found = await maintenance.next_ranking(self._db, reach.game_id, reach.board, below, place.ranking)
        if found:
            place.walk, place.ranking, place.key, place.final = walk, found, b"", False
            place.player = place.chunk = place.ranked = place.visible = place.waits = 0
        return bool(found)

    async def _ranking(self, place: Place, step: Step, below: Stage) -> Ranking | None:
        """As it stands now. One that has gone since the run reached it is passed over."""
        ranking = (await rankings_by_id(self._db, [place.ranking])).get(place.ranking)
        if ranking is None or ranking.stage >= below:
            _finish(place, step)
            return None
        board = ranking.board
        step.doing = f"{board.game_id}/{board.id} {ranking.period.name} {ranking.segment}".rstrip()
        return ranking

    async def _wait(self, ranking: Ranking, place: Place, step: Step) -> None:
        """A load may take as long as it needs. An index that is behind and not loading gets a minute."""
        status = await self._index.status()
        place.waits = 0 if status.loading else place.waits + 1
        if place.waits > MAX_WAITS_FOR_INDEX or not status.reachable:
            raise IndexBehind(f"The index cannot load {step.doing}. `GET /v1/status` says how it is doing.")
        step.doing += " (loading)"
        await self._index.wait(ranking, STEP_SECONDS)


def _finish(place: Place, step: Step) -> None:
    place.walk, place.done = "next", place.done + 1
    step.rankings += 1


def _place(cursor: str) -> Place:
    try:
        return decode_place(from_text(cursor))
    except DecodeError, UnicodeDecodeError:
        raise Invalid("`cursor` must be the `next_cursor` of an earlier step.") from None
