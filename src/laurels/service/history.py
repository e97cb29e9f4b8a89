"""What became of past submissions."""

from collections.abc import Sequence
from itertools import groupby
from typing import Literal

from msgspec import Raw

from laurels.domain.boards import Rules
from laurels.domain.callers import Caller
from laurels.domain.errors import Invalid, MatchConflict, NotFound, TryLater
from laurels.domain.ids import parse_submission_id, player_digest, shown_match, submission_id
from laurels.domain.moments import from_ms
from laurels.domain.players import Player
from laurels.domain.rankings import Ranking
from laurels.domain.submissions import APPLIED, CARRIED, VOIDED, reason_for
from laurels.service.intake import Intake
from laurels.service.paging import paged, position
from laurels.store import boards, entries, players, queue, submissions
from laurels.store.database import Database
from laurels.store.queue import Outcome, Promise
from laurels.store.submissions import Stored
from laurels.wire.scores import History, SubmissionInfo

type Found = tuple[Player, list[Stored], dict[int, Rules]]


class Histories:
    def __init__(self, db: Database, intake: Intake) -> None:
        self._db, self._intake = db, intake

    async def rows(self, caller: Caller, known_as: str) -> Found:
        """A submission's player, its rows on boards that still exist, and those boards."""
        found = await self._find(caller, parse_submission_id(known_as))
        if found == "queued":
            raise TryLater("The submission is still queued. Send the same request again.")
        if isinstance(found, Outcome):
            raise NotFound("This submission was queued and never stored, so nothing of it is held.")
        return found

    async def submission(self, caller: Caller, known_as: str) -> SubmissionInfo:
        promise = parse_submission_id(known_as)
        found = await self._find(caller, promise)
        if found == "queued":
            return SubmissionInfo(known_as, "queued")
        if isinstance(found, Outcome):
            if found.error:
                return SubmissionInfo(known_as, "failed", error=found.error)
            return SubmissionInfo(known_as, "ignored", "none")
        info = describe(*found)
        # Another score for the same match has the same id, and its sender has no other way to hear of it.
        later = await queue.outcome(self._db, caller.game.id, promise)
        if later and later.error and later.error.code == MatchConflict.code:
            info.error = later.error
        return info

    async def _find(self, caller: Caller, promise: Promise) -> Found | Outcome | Literal["queued"]:
        """A queued submission has no trace in SQL, so an id is unknown only once the queue is past it."""
        (digest, match, board), game_id = promise, caller.game.id
        if caller.player_id is None or digest == player_digest(game_id, caller.player_id):
            if found := await self._stored(game_id, promise):
                return found
            settled = await self._intake.settled(digest)
            outcome = await queue.outcome(self._db, game_id, promise)
            found = await self._stored(game_id, promise)
            if not found and outcome and outcome.lead_board:
                found = await self._stored(game_id, (digest, match, outcome.lead_board))
            if found:
                return found
            if outcome and not outcome.lead_board:
                return outcome
            rules = (await boards.numbered(self._db, {board})).get(board)
            if not settled and rules and rules.game_id == game_id:
                return "queued"
        raise NotFound("No submission has this id. Use the `submission_id` that its reply gave.")

    async def _stored(self, game_id: str, promise: Promise) -> Found | None:
        digest, match, board = promise
        player = (await players.by_digest(self._db, [digest])).get(digest)
        if player is None or player.game_id != game_id:
            return None
        rows = await submissions.sent_together(self._db, player.number, match, board)
        rules = await boards.numbered(self._db, {row.board for row in rows})
        rows = [row for row in rows if row.board in rules]
        return (player, rows, rules) if rows else None

    async def of_player(
        self, game_id: str, player_id: str, board: Rules | None, cursor: str | None, limit: int
    ) -> History:
        before = position(cursor) or str(2**62)
        if not before.isdigit() or int(before[:20]) > 2**62:
            raise Invalid("`cursor` must be the `next_cursor` of an earlier page.")
        digest = player_digest(game_id, player_id)
        player = (await players.by_digest(self._db, [digest])).get(digest)
        if player is None:
            return History([], None)
        rows = await submissions.history(
            self._db, player.number, board.number if board else 0, int(before), limit + 1
        )
        sent = [list(group) for _, group in groupby(rows, lambda row: (row.match_digest, row.lead_board))]
        sent, next_cursor = paged(sent, limit, lambda group: str(group[0].id))
        rules = await boards.numbered(self._db, {row.board for row in rows})
        kept = [[row for row in group if row.board in rules] for group in sent]
        return History([describe(player, group, rules) for group in kept if group], next_cursor)

    async def source_of_entry(self, ranking: Ranking, player_id: str) -> str | None:
        """The id of the submission that gave the player's entry its time, while history holds it."""
        digest = player_digest(ranking.board.game_id, player_id)
        known = await players.by_digest(self._db, [digest])
        held = await entries.tallies(self._db, [(ranking.id, player.number) for player in known.values()])
        for row in await submissions.by_id(self._db, [tally.submission for tally in held.values()]):
            if not row.marks & CARRIED:
                return submission_id(digest, row.match_digest, row.lead_board)
        return None


def describe(player: Player, rows: Sequence[Stored], rules: dict[int, Rules]) -> SubmissionInfo:
    """`rows` are those of one submission."""
    first, marks = rows[0], 0
    for row in rows:
        marks |= row.marks
    return SubmissionInfo(
        submission_id=submission_id(player.digest, first.match_digest, first.lead_board),
        status="applied" if marks & APPLIED else "ignored",
        applied_reason=reason_for(marks),
        player_id=player.id,
        match_id=shown_match(first.match),
        board_ids=[rules[row.board].id for row in rows],
        score=rules[first.board].score_of(first.key),
        achieved_at=from_ms(first.achieved_ms),
        accepted_at=from_ms(first.accepted_ms),
        segments=dict(segment.split(":") for row in rows for segment in row.segments.split()),
        metadata=Raw(first.metadata or b"{}"),
        voided=bool(marks & VOIDED),
    )
