"""The one write function. Every score, however it arrives, is stored by `write_scores`.

It reads what a batch needs in a few statements, decides each submission in order and in memory, then writes.
A submission is decided whole before anything of it is kept, so a refused one leaves no trace.
"""

from collections.abc import Sequence

from laurels.domain.errors import BoardChanged, MatchConflict, PeriodClosed, PlayerErased, Problem
from laurels.domain.fold import Tally, fold
from laurels.domain.ids import shown_match, submission_id
from laurels.domain.moments import shown
from laurels.domain.pace import Limit, admitted
from laurels.domain.players import Player
from laurels.domain.rankings import Ranking
from laurels.domain.submissions import (
    APPLIED,
    LEADERBOARD,
    PERSONAL_BEST,
    Effect,
    Receipt,
    Submission,
    Target,
)
from laurels.service.change import Change
from laurels.service.placing import Placed, place
from laurels.service.ranks import Index
from laurels.service.turns import Turn
from laurels.store import entries, players, submissions
from laurels.store.entries import Place
from laurels.store.submissions import Match, Stored

SCORE_EVENT = "score.submitted"


async def write_scores(change: Change, index: Index, batch: Sequence[Submission]) -> list[Receipt | Problem]:
    """All of `batch` must belong to the change's shard. Returns what became of each."""
    placing = await place(change.tx, index, batch)
    writing = Writing(change, placing.cutoffs)
    outcomes: list[Receipt | Problem] = []
    turn = Turn()
    whose = await writing.read(batch, placing.placed)
    for submission, player, placed in zip(batch, whose, placing.placed, strict=True):
        if turn.is_over():
            await turn.share()
        try:
            outcomes.append(writing.decide(submission, player, placed))
        except Problem as problem:
            outcomes.append(problem)
    writing.save()
    return outcomes


class Writing:
    def __init__(self, change: Change, cutoffs: dict[int, bytes]) -> None:
        self._change, self._cutoffs = change, cutoffs
        self._receipts: dict[Match, Stored] = {}
        self._tallies: dict[Place, Tally] = {}
        self._new_rows: list[Stored] = []
        self._changed: dict[Place, tuple[Place, Tally, bool]] = {}

    async def read(
        self, batch: Sequence[Submission], placements: list[Sequence[Placed] | None]
    ) -> list[Player]:
        """Returns each submission's player."""
        change, tx = self._change, self._change.tx
        known = await players.by_digest(tx, {submission.player for submission in batch})
        arrivals: dict[bytes, Player] = {}
        whose, matches, places = [], set(), set()
        for submission, placed in zip(batch, placements, strict=True):
            digest = submission.player
            if player := known.get(digest):
                number = player.number
                for n, where in enumerate(placed or ()):
                    matches.add((number, submission.match_digest, submission.targets[n].board.number))
                    for ranking in where.open:
                        places.add((ranking.id, number))
            elif not (player := arrivals.get(digest)):
                player = arrivals[digest] = change.new_player(
                    submission.game_id, submission.player_id, digest
                )
            whose.append(player)
        # In this order, a preview that sees an entry also sees the receipts of all that led to it.
        self._tallies = await entries.tallies(tx, places)
        self._receipts = await submissions.receipts(tx, matches)
        return whose

    def save(self) -> None:
        tx = self._change.tx
        submissions.add(tx, self._new_rows)
        entries.save(tx, self._changed.values())

    def decide(self, submission: Submission, player: Player, placed: Sequence[Placed] | None) -> Receipt:
        if placed is None:
            raise BoardChanged("A board changed while the score was on its way. Send it again.")
        # A score that was still queued at the erasure must not bring the player back, whatever its time says.
        if (
            player.erased_ms is not None
            and min(submission.achieved_ms, submission.accepted_ms) <= player.erased_ms
        ):
            raise PlayerErased(f"The player was erased at {shown(player.erased_ms)}, after `achieved_at`.")
        effects: list[Effect] = []
        rows: list[Stored] = []
        limits: list[Limit] = []
        earlier: Stored | None = None
        counted = False
        for n, where in enumerate(placed):
            target = submission.targets[n]
            stored = self._receipts.get((player.number, submission.match_digest, target.board.number))
            if stored:
                earlier = stored if earlier is None or stored.id > earlier.id else earlier
                effects += self._retried(stored, target, player, where.open)
            elif where.open:
                counted = True
                if row := self._count(submission, target, player, where, effects):
                    rows.append(row)
                    limits += target.board.limits
            for ranking in where.closed:
                effects.append(Effect(ranking, "duplicate" if stored else "closed"))
        if limits and not submission.imported:
            player.pace = admitted(player.pace, limits, submission.accepted_ms)
            self._change.save_pace(player)
        if counted:
            self._note_profile(submission, player)
        if rows:
            return self._keep(submission, player, rows, effects)
        if earlier:
            known_as = submission_id(submission.player, submission.match_digest, earlier.lead_board)
            return Receipt(known_as, "duplicate", effects, earlier.marks)
        if not counted:
            raise _closed(submission)
        return Receipt(None, "ignored", effects)

    def _retried(
        self, stored: Stored, target: Target, player: Player, rankings: list[Ranking]
    ) -> list[Effect]:
        board = target.board
        if board.keys.values_of(stored.key) != target.values:
            raise MatchConflict(
                f"`match_id` {shown_match(stored.match)} is stored on board `{board.id}` with the score "
                f"{board.score_of(stored.key)}. A different result needs its own `match_id`."
            )
        effects = []
        for ranking in rankings:
            held = self._tallies.get((ranking.id, player.number))
            key = held.key if held else None
            effects.append(Effect(ranking, "duplicate", key, key, player.hidden_on(board.number)))
        return effects

    def _count(
        self, submission: Submission, target: Target, player: Player, where: Placed, effects: list[Effect]
    ) -> Stored | None:
        """Adds to `effects`, and returns the row to store unless the board drops it."""
        board, number = target.board, player.number
        keys, hidden = board.keys, player.hidden_on(board.number)
        key = keys.pack(target.values, submission.ranked_ms, number)
        new = Tally(
            key, submission.match, self._change.new_submission_row(), submission.metadata, any(target.values)
        )
        marks = 0
        for ranking in where.open:
            held = self._tallies.get((ranking.id, number))
            folded = fold(board.settings.rule, keys, held, new)
            old, now = held.key if held else None, folded.key
            if folded is held:
                effects.append(Effect(ranking, "ignored", old, now, hidden))
                continue
            improved = old is None or now[: keys.score_bytes] < old[: keys.score_bytes]
            effects.append(Effect(ranking, "applied", old, now, hidden, improved, folded))
            marks |= APPLIED
            if improved and not ranking.segment and ranking.period.window == board.calendar.windows[0]:
                marks |= PERSONAL_BEST
            cutoff = self._cutoffs.get(ranking.id, b"")
            if not hidden and (now <= cutoff or (old and old <= cutoff)):
                marks |= LEADERBOARD
        if not marks and board.settings.history == "improvements":
            return None
        return Stored(
            new.submission, number, submission.match_digest, board.number, board.number, key,
            submission.achieved_ms, submission.accepted_ms, marks,
            where.ids, submission.match, where.segments, submission.metadata,
        )  # fmt: skip

    def _note_profile(self, submission: Submission, player: Player) -> None:
        name = player.name if submission.name is None or player.name_locked else submission.name
        avatar = submission.avatar or player.avatar
        if name != player.name or avatar != player.avatar or not player.id or self._change.is_new(player):
            player.id, player.name, player.avatar = submission.player_id, name, avatar
            self._change.save_player(player)

    def _keep(
        self, submission: Submission, player: Player, rows: list[Stored], effects: list[Effect]
    ) -> Receipt:
        change, number, lead_board = self._change, player.number, rows[0].board
        marks, ids = 0, []
        for row in rows:
            row.lead_board = lead_board
            marks |= row.marks
            ids.append(row.id)
            self._new_rows.append(row)
            self._receipts[number, row.match_digest, row.board] = row
        for effect in effects:
            if tally := effect.tally:
                place = effect.ranking.id, number
                self._tallies[place], self._changed[place] = tally, (place, tally, effect.hidden)
                if not effect.hidden:
                    change.moves.append((place[0], effect.old, tally.key, tally.metadata))
        known_as = None
        if not submission.imported:
            change.announce(submission.game_id, SCORE_EVENT, ids)
            known_as = submission_id(submission.player, submission.match_digest, lead_board)
        return Receipt(known_as, "applied" if marks else "ignored", effects, marks)


def _closed(submission: Submission) -> PeriodClosed:
    target = submission.targets[0]
    board = target.board
    if target.periods:
        return PeriodClosed(
            f"Board `{board.id}` has closed {target.periods[0].name}, where `achieved_at` falls."
        )
    if submission.achieved_ms < board.calendar.starts_ms:
        return PeriodClosed(
            f"Board `{board.id}` starts at {shown(board.calendar.starts_ms)}, after `achieved_at`."
        )
    return PeriodClosed(f"Board `{board.id}` ended at {shown(board.calendar.ends_ms)}, before `achieved_at`.")
