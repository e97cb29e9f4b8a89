"""Looks over the last hour's submissions for players to flag.

It runs off the write path and keeps nothing between looks. It rests so that it works for a fortieth of the
time at most, so a busier installation is looked over less often, and is no slower.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from time import monotonic
from typing import Any

from laurels.domain.boards import Rules
from laurels.domain.errors import IndexBehind, ScoreOutOfRange, UnknownPeriod
from laurels.domain.keys import player_of, time_of
from laurels.domain.moments import HOUR_MS, Clock
from laurels.domain.rankings import Ranking, Stage
from laurels.domain.refold import Folding, ranking_ids
from laurels.domain.submissions import CARRIED, VOIDED
from laurels.domain.suspicion import (
    CLIMB_MIN_RESULTS,
    MIN_PLAYERS,
    TOP,
    Earnings,
    Leader,
    fast_earners,
    jumpers,
    landmarks,
    merit_of,
)
from laurels.service.catalog import Catalog
from laurels.service.flags import Reviews
from laurels.service.ranks import Index
from laurels.service.refold import ROWS_PER_STEP
from laurels.store import boards, flags, recent, refolds
from laurels.store.database import Database
from laurels.wire.flags import FlagKind

REST_PER_WORK = 39
WORK_SECONDS = 0.01
MAX_OPEN_PER_BOARD = 50
MAX_SUSPECTS = 1000

# Player number, kind, reason, evidence.
type Suspect = tuple[int, FlagKind, str, dict[str, Any]]


class Watch:
    def __init__(self, db: Database, catalog: Catalog, index: Index, reviews: Reviews, clock: Clock) -> None:
        self._db, self._catalog, self._index, self._reviews, self._clock = db, catalog, index, reviews, clock
        self._woke = 0.0

    async def look(self) -> None:
        self._woke = monotonic()
        since_ms = self._clock() - HOUR_MS
        active: dict[int, tuple[Rules, Earnings]] = {}
        async for run in recent.keys(self._db, since_ms):
            for number, board in (await boards.numbered(self._db, run.keys() - active.keys())).items():
                active[number] = board, Earnings(board.keys.width, since_ms)
            for number in run.keys() & active.keys():
                await asyncio.to_thread(active[number][1].add, run[number])
            await self._rest()
        for board, earnings in active.values():
            room = MAX_OPEN_PER_BOARD - await flags.open_on(self._db, board.game_id, board.number)
            async for suspect in self._suspects(board, earnings, since_ms):
                if room <= 0:
                    break
                room -= await self._reviews.suspect(board, *suspect)
                await self._rest()
            await self._rest()

    async def _rest(self) -> None:
        worked = monotonic() - self._woke
        if worked > WORK_SECONDS:
            await asyncio.sleep(worked * REST_PER_WORK)
            self._woke = monotonic()

    async def _suspects(self, board: Rules, earnings: Earnings, since_ms: int) -> AsyncIterator[Suspect]:
        with suppress(IndexBehind, UnknownPeriod):
            period = board.calendar.current(board.calendar.windows[0], self._clock())
            for suspect in await self._jumpers(await self._catalog.ranking_of(board, period), since_ms):
                yield suspect
        first = board.settings.columns[0]
        # Times, and ratings that each score replaces, are not points that add up.
        if first.order == "asc" or board.settings.rule == "latest":
            return
        players, points = await asyncio.to_thread(earnings.totals)
        outliers = await asyncio.to_thread(fast_earners, points)
        unit = 10**first.decimals
        mean, deviation = outliers.mean / unit, outliers.deviation / unit
        for place in outliers.places[:MAX_SUSPECTS]:
            earned = float(points[place]) / unit
            yield (
                int(players[place]),
                "points_per_hour",
                f"Earned {earned:,.10g} points in an hour, where the board's mean is {round(mean, 2):,.10g}.",
                {"points": earned, "mean": mean, "standard_deviation": deviation, "players": len(players)},
            )

    async def _jumpers(self, ranking: Ranking, since_ms: int) -> list[Suspect]:
        if not ranking.id or ranking.stage != Stage.OPEN:
            return []
        total = (await self._index.summary(ranking)).total
        if total < MIN_PLAYERS:
            return []
        top = await self._index.keys_at(ranking, range(TOP))
        marks = [*await self._index.keys_at(ranking, [place]) for place in landmarks(total)]
        if len(marks) < len(landmarks(total)):
            return []
        pasts = [await self._before(ranking, key, since_ms) for key in top]
        leaders = [
            Leader(merit_of(key), merit_of(old) if old else None, results)
            for key, (old, results) in zip(top, pasts, strict=True)
        ]
        found: list[Suspect] = []
        for place in jumpers(total, [*map(merit_of, marks)], leaders):
            old = pasts[place][0]
            rank_before = (await self._index.count_before(ranking, [old]))[0] if old else None
            evidence = {
                "window": ranking.period.window,
                "period": ranking.period.name,
                "rank": place + 1,
                "score": ranking.board.score_of(top[place]),
                "previous_score": ranking.board.score_of(old) if old else None,
                "players": total,
            }
            start = (
                f"a score that would rank {max(rank_before, 1):,}" if rank_before is not None else "no score"
            )
            reason = f"Went from {start} to rank {place + 1} of {total:,} within an hour."
            found.append((player_of(top[place]), "sudden_jump", reason, evidence))
        return found

    async def _before(self, ranking: Ranking, key: bytes, since_ms: int) -> tuple[bytes | None, int]:
        """The key that this entry had at that instant, and from how many results."""
        if time_of(key) < since_ms:
            return key, 0
        folding, results, after = Folding(ranking.board), 0, b""
        while rows := await refolds.page_of(self._db, player_of(key), after, ROWS_PER_STEP):
            for row in rows:
                if time_of(row.key) < since_ms and ranking.id in ranking_ids(row.rankings):
                    folding.add(row)
                    results += CLIMB_MIN_RESULTS if row.marks & CARRIED else not row.marks & VOIDED
            after = rows[-1].match_digest
            await asyncio.sleep(0)
            await self._rest()
        try:
            tally = folding.tallies({ranking.id}).get(ranking.id)
        except ScoreOutOfRange:
            return key, results
        return tally.key if tally else None, results
