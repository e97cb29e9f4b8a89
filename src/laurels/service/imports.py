"""Importing: rows become submissions for the one write function, a short transaction at a time.

A past period takes rows only if nothing but imports has ever scored in it. It is held open meanwhile, then
becomes final with no event, so an import neither hands out rewards nor changes who got them.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Sequence
from itertools import batched

import msgspec

from laurels.domain.boards import Rules
from laurels.domain.callers import Caller
from laurels.domain.errors import Invalid, NotFound, PeriodClosed, Problem, TryLater
from laurels.domain.ids import from_text, shard_of, to_text
from laurels.domain.imports import Begun, Last, Translator, find_into, into, keep_order, tied
from laurels.domain.moments import DAY_MS, DUSK_MS, MINUTE_MS, Clock, from_ms
from laurels.domain.periods import Period
from laurels.domain.submissions import Submission, check_writable
from laurels.service.change import Change
from laurels.service.intake import Intake, Outcomes
from laurels.service.ledger import Ledger
from laurels.service.ranks import Index
from laurels.service.write import write_scores
from laurels.store import imports, log, players, rankings
from laurels.store.database import Database
from laurels.wire.files import Imported, ImportPlan, ImportRows, ImportStart, RowFailure

# How long a past period stays open: for an interrupted import to resume, and for a further file to follow.
HOLD_UNFINISHED_MS = 7 * DAY_MS
HOLD_FINISHED_MS = 10 * MINUTE_MS
PERIODS_PER_STEP = 100
# More than the intake takes, which pays for fewer commits with some tens of milliseconds of others' waiting.
MAX_WEIGHT_PER_TRANSACTION = 5000

# Submissions by their row's place in the call.
type Part = dict[int, Submission]


class Imports:
    def __init__(self, db: Database, ledger: Ledger, index: Index, intake: Intake, clock: Clock) -> None:
        self._db, self._ledger, self._index, self._intake, self._clock = db, ledger, index, intake, clock

    async def begin(self, caller: Caller, board: Rules, plan: ImportPlan) -> ImportStart:
        check_writable(caller.game)
        now_ms, closed = self._clock(), []
        async for past in self._past(board, plan):
            # A period whose own scores are still queued would pass for one that had none.
            if not await self._intake.drained(max(period.closes_ms for period in past)):
                raise TryLater("Scores for a period of this import are still queued. Try again in a moment.")
            closed += await imports.closed(self._db, board.number, past)
        known = await imports.find(self._db, board.number, plan.source) is not None
        allowed = known or plan.skip_closed or not closed
        if allowed and not plan.dry_run:
            async with self._db.transaction() as tx:
                await imports.add(tx, board.number, Begun(plan.source, now_ms, plan.rows))
        return ImportStart(allowed, known, sorted(map(into, closed)), from_ms(now_ms))

    async def finish(self, board: Rules, plan: ImportPlan) -> None:
        await self._begun(board, plan.source)
        async for past in self._past(board, plan):
            async with self._ledger.exclusive() as tx:
                await imports.release(tx, board.number, past, self._clock() + HOLD_FINISHED_MS)

    async def write(self, caller: Caller, board: Rules, batch: ImportRows) -> Imported:
        """A row fails alone. Trouble that may pass fails the call, which is safe to repeat."""
        begun = await self._begun(board, batch.source)
        if any(row.number >= begun.rows for row in batch.rows):
            raise Invalid(f"A row's `number` must be below the {begun.rows} rows that the import began with.")
        reply, last = Imported(), _decoded(batch.after)
        for part in _parts(Translator(board, caller, begun, self._clock()), batch, reply):
            if totals := [
                each for n, each in part.items() if batch.rows[n].into and batch.rows[n].achieved_at
            ]:
                last = keep_order(totals, await self._numbers(tied(totals, last)), last)
            # Reads get a turn between making the submissions and writing them.
            await asyncio.sleep(0)
            shards = self._by_shard(part)
            written = await asyncio.gather(*(self._write(board, *each) for each in shards.items()))
            for rows, outcomes in zip(shards.values(), written, strict=True):
                for n, outcome in zip(rows, outcomes, strict=True):
                    if isinstance(outcome, Problem):
                        _note_failure(reply, n, outcome)
                    elif outcome.status == "duplicate":
                        reply.duplicates += 1
                    else:
                        reply.counted += 1
        reply.failures.sort(key=lambda failure: failure.row)
        reply.last = to_text(msgspec.msgpack.encode(last)) if last else None
        return reply

    async def _begun(self, board: Rules, source: str) -> Begun:
        if begun := await imports.find(self._db, board.number, source):
            return begun
        raise NotFound(f"No import with this `source` has begun on board `{board.id}`. Begin it first.")

    async def _past(self, board: Rules, plan: ImportPlan) -> AsyncIterator[list[Period]]:
        now_ms = self._clock()
        for named in batched(plan.periods, PERIODS_PER_STEP):
            periods = [find_into(board, text, now_ms)[0] for text in named]
            if past := [period for period in periods if period.closes_ms <= now_ms]:
                yield past
            await asyncio.sleep(0)

    def _by_shard(self, part: Part) -> dict[int, Part]:
        if self._ledger.shards == 1:
            return {0: part}
        shards: dict[int, Part] = defaultdict(dict)
        for n, submission in part.items():
            shards[shard_of(submission.player, self._ledger.shards)][n] = submission
        return shards

    async def _numbers(self, submissions: Sequence[Submission]) -> dict[bytes, int]:
        """These players' numbers. New players get theirs now, in this order across all shards."""
        numbers: dict[bytes, int] = {}
        serial = max(head.player_serial for head in await log.heads(self._db))
        for shard, part in self._by_shard(dict(enumerate(submissions))).items():
            async with self._ledger.change(shard) as change:
                known = await players.by_digest(change.tx, {each.player for each in part.values()})
                for n, each in part.items():
                    if each.player not in known:
                        change.head.player_serial = max(change.head.player_serial, serial + n)
                        player = known[each.player] = change.new_player(
                            each.game_id, each.player_id, each.player
                        )
                        player.name, player.avatar = each.name, each.avatar
                        change.save_player(player)
            numbers |= {digest: player.number for digest, player in known.items()}
        return numbers

    async def _write(self, board: Rules, shard: int, part: Part) -> Outcomes:
        async def write(change: Change) -> Outcomes:
            if closed := await _open_periods(change, board, submissions):
                for submission in submissions:
                    [target] = submission.targets
                    target.periods = [period for period in target.periods if period not in closed]
            return await write_scores(change, self._index, submissions)

        submissions = list(part.values())
        outcomes = await self._ledger.run(shard, write)
        late = PeriodClosed("Every period that the row belongs to is final or under review.")
        return [late if isinstance(outcome, PeriodClosed) else outcome for outcome in outcomes]


async def _open_periods(change: Change, board: Rules, submissions: Sequence[Submission]) -> set[Period]:
    """Returns the periods that must be left alone."""
    periods = {*submission.targets[0].periods for submission in submissions}
    past = {period for period in periods if period.closes_ms <= change.now_ms}
    closed = await imports.hold(change.tx, board.number, past, change.now_ms + HOLD_UNFINISHED_MS)
    if any(submission.targets[0].segments[0] for submission in submissions):
        # A period closes by its overall ranking, which a segment's totals would not open.
        await rankings.add(change.tx, [(board.number, p.window, p.name, "") for p in periods - past])
    return closed


def _parts(translator: Translator, batch: ImportRows, reply: Imported) -> Iterator[Part]:
    part: Part = {}
    weight = 0
    for n, row in enumerate(batch.rows):
        try:
            submission = part[n] = translator.submission(row)
        except Problem as problem:
            _note_failure(reply, n, problem)
            continue
        if (weight := weight + submission.weight) >= MAX_WEIGHT_PER_TRANSACTION:
            yield part
            part, weight = {}, 0
    if part:
        yield part


def _note_failure(reply: Imported, row: int, problem: Problem) -> None:
    if problem.status >= 500:
        raise problem
    reply.failures.append(RowFailure(row, problem.code, str(problem)))


def _decoded(after: str | None) -> Last | None:
    if after is None:
        return None
    try:
        last = msgspec.msgpack.decode(from_text(after), type=Last)
    except msgspec.DecodeError:
        last = None
    if last is None or not last.given_ms <= last.ranked_ms < DUSK_MS:
        raise Invalid("`after` must be the `last` of the call before.")
    return last
