"""Writes a queue's records, each exactly once.

A partition's offset commits in the transaction that writes its scores, under the shard's lock, so a worker
that dies loses nothing and two that overlap double nothing. A record that cannot be written is marked failed.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import DecodeError, Struct, msgpack

from laurels.domain.boards import Rules
from laurels.domain.errors import NotFound, Problem, TryLater, UnknownBoard
from laurels.domain.ids import match_digest, parse_submission_id, player_digest, shard_of
from laurels.domain.moments import DAY_MS, Clock
from laurels.domain.submissions import Receipt, Submission, Target
from laurels.service.catalog import is_slug
from laurels.service.change import Change
from laurels.service.intake import MAX_WEIGHT_PER_TRANSACTION
from laurels.service.ledger import Ledger
from laurels.service.ranks import Index
from laurels.service.write import write_scores
from laurels.store import boards, queue
from laurels.store.database import Database
from laurels.store.queue import Outcome
from laurels.wire.base import Score

KEEP_OUTCOMES_MS = 7 * DAY_MS
OUTCOMES_PER_STEP = 1000
UNWRITABLE = Problem("The queued score could not be written. The service's log has the cause.")

log = logging.getLogger(__name__)


class Queued(Struct, array_like=True, gc=False):
    """A record's value. Records outlive upgrades: add fields only at the end, with defaults.

    The score is as its sender wrote it, so that it can be checked again against a board that has changed.
    """

    player_id: str
    match: str
    score: Score
    segments_by_board: dict[int, Sequence[str]]
    achieved_ms: int
    ranked_ms: int
    accepted_ms: int
    name: str | None
    avatar: str | None
    metadata: bytes | None
    weight: int


class Delivery(Struct, gc=False):
    """A record as read back. `queued` is None if it cannot be written, and `id` empty if it names nobody."""

    offset: int
    game_id: str = ""
    id: str = ""
    queued: Queued | None = None


class Rewound(Exception):
    """The stored offset went backwards, as after a restore of the database. Read again from there."""


decode_queued = msgpack.Decoder(Queued).decode


def record_of(submission: Submission, known_as: str) -> tuple[str, bytes]:
    """A key and a value. The key alone says whom to tell if the value cannot be read."""
    s, first = submission, submission.targets[0]
    queued = Queued(
        s.player_id, s.match, first.board.columns.show(first.values),
        {target.board.number: target.segments for target in s.targets},
        s.achieved_ms, s.ranked_ms, s.accepted_ms, s.name, s.avatar, s.metadata, s.weight,
    )  # fmt: skip
    return f"{s.game_id}/{known_as}", msgpack.encode(queued)


def delivery_of(offset: int, key: bytes, value: bytes) -> Delivery:
    delivery = Delivery(offset)
    with suppress(NotFound, DecodeError, UnicodeDecodeError):
        game_id, _, known_as = key.decode().partition("/")
        if is_slug(game_id) and parse_submission_id(known_as):
            delivery.game_id, delivery.id = game_id, known_as
            delivery.queued = decode_queued(value)
    return delivery


class Backlog:
    def __init__(self, db: Database, ledger: Ledger, index: Index, clock: Clock) -> None:
        self._db, self._ledger, self._index, self._clock = db, ledger, index, clock

    async def offsets(self, topic: str) -> list[int]:
        return await queue.offsets(self._db, topic, self._ledger.shards)

    async def move(self, topic: str, shard: int, old: int, new: int) -> bool:
        """Sets an offset without writing a record, unless it is no longer `old`."""
        async with self._ledger.change(shard) as change:
            if unchanged := (await queue.offsets(change.tx, topic, shard + 1))[shard] == old:
                queue.advance(change.tx, topic, shard, new)
        return unchanged

    async def write(self, topic: str, shard: int, since: int, deliveries: Sequence[Delivery]) -> None:
        """Every record before these has been written, provided that the stored offset has reached `since`."""
        for part in _parts(deliveries):
            try:
                await self._commit(topic, shard, since, part)
            except TryLater, Rewound:
                raise
            except Exception:
                if len(part) == 1:
                    log.exception("a queued score failed", extra={"shard": shard, "offset": part[0].offset})
                    part[0].queued = None
                    await self._commit(topic, shard, since, part)
                else:
                    middle = len(part) // 2
                    await self.write(topic, shard, since, part[:middle])
                    await self.write(topic, shard, max(since, part[middle - 1].offset + 1), part[middle:])
            since = max(since, part[-1].offset + 1)

    async def trim_outcomes(self) -> None:
        trimmed = OUTCOMES_PER_STEP
        while trimmed == OUTCOMES_PER_STEP:
            async with self._db.transaction() as tx:
                trimmed = await queue.trim_outcomes(tx, self._clock() - KEEP_OUTCOMES_MS, OUTCOMES_PER_STEP)

    async def _commit(self, topic: str, shard: int, since: int, deliveries: Sequence[Delivery]) -> None:
        async with self._ledger.change(shard) as change:
            stored = (await queue.offsets(change.tx, topic, shard + 1))[shard]
            if stored < since:
                raise Rewound
            if fresh := [delivery for delivery in deliveries if delivery.offset >= stored]:
                outcomes = {}
                for delivery, result in zip(fresh, await self._results(change, fresh), strict=True):
                    if result is UNWRITABLE:
                        log.error("a record is skipped", extra={"shard": shard, "offset": delivery.offset})
                    if delivery.id and (isinstance(result, Problem) or result.id != delivery.id):
                        outcomes[parse_submission_id(delivery.id)] = _outcome(delivery.game_id, result)
                queue.save_outcomes(change.tx, outcomes, change.now_ms)
                queue.advance(change.tx, topic, shard, fresh[-1].offset + 1)

    async def _results(self, change: Change, deliveries: Sequence[Delivery]) -> list[Receipt | Problem]:
        numbers = {*each.queued.segments_by_board for each in deliveries if each.queued}
        current = await boards.numbered(change.tx, numbers)
        checked: list[Submission | Problem] = []
        for delivery in deliveries:
            try:
                checked.append(self._submission(delivery, change.head.shard, current))
            except Problem as problem:
                checked.append(problem)
        sound = [each for each in checked if isinstance(each, Submission)]
        written = iter(await write_scores(change, self._index, sound))
        return [next(written) if isinstance(each, Submission) else each for each in checked]

    def _submission(self, delivery: Delivery, shard: int, current: dict[int, Rules]) -> Submission | Problem:
        """As the boards now stand. What has been deleted from under the score is left out of it."""
        game_id, q = delivery.game_id, delivery.queued
        if q is None or shard_of(player := player_digest(game_id, q.player_id), self._ledger.shards) != shard:
            return UNWRITABLE
        targets = [
            Target(
                board,
                board.columns.parse(q.score),
                board.calendar.containing(q.achieved_ms),
                [segment for segment in segments if not segment or segment in board.segments],
            )
            for number, segments in q.segments_by_board.items()
            if (board := current.get(number)) and board.game_id == game_id
        ]
        if not targets:
            return UnknownBoard("Every board in `board_ids` was deleted while the score was queued.")
        return Submission(
            game_id, q.player_id, player, q.match, match_digest(q.match),
            q.achieved_ms, q.ranked_ms, q.accepted_ms, q.name, q.avatar, q.metadata, targets, q.weight,
        )  # fmt: skip


def _parts(deliveries: Sequence[Delivery]) -> Iterator[Sequence[Delivery]]:
    start = weight = 0
    for stop, delivery in enumerate(deliveries, 1):
        weight += delivery.queued.weight if delivery.queued else 1
        if weight >= MAX_WEIGHT_PER_TRANSACTION or stop == len(deliveries):
            yield deliveries[start:stop]
            start, weight = stop, 0


def _outcome(game_id: str, result: Receipt | Problem) -> Outcome:
    if isinstance(result, Problem):
        return Outcome(game_id, error=result.details())
    return Outcome(game_id, parse_submission_id(result.id)[2] if result.id else None)
