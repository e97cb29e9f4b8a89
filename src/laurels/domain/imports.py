"""What an imported row means as a submission.

It depends only on the row, its place in the import and when the import first began. So a run that is repeated
or resumed makes the same submissions, which count once.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime

from msgspec import Struct

from laurels.domain.boards import Rules
from laurels.domain.callers import Caller
from laurels.domain.errors import Invalid, PeriodClosed
from laurels.domain.ids import checked_match, checked_player, match_digest, player_digest
from laurels.domain.moments import checked_ms, from_ms
from laurels.domain.periods import Period
from laurels.domain.scores import Values
from laurels.domain.submissions import Submission, Target, check
from laurels.wire.files import ImportRow
from laurels.wire.scores import NewScore


class Begun(Struct, frozen=True):
    source: str
    started_ms: int
    rows: int


class Destination(Struct):
    """One period, and perhaps one segment alone.

    Undated rows rank a millisecond apart from `first_ms` on, and all count as achieved at `first`.
    `achieved_ms` is set once `check` has accepted that time.
    """

    periods: tuple[Period]
    segment: str
    first_ms: int
    first: datetime
    achieved_ms: int = 0


def into(period: Period, segment: str | None = None) -> str:
    return "/".join(filter(None, (period.window, period.name, segment)))


def find_into(board: Rules, text: str, now_ms: int) -> tuple[Period, str]:
    """The period and the segment."""
    window, period, segment = (*text.split("/", 2), "", "")[:3]
    if segment and segment not in board.segments:
        raise Invalid(f"Board `{board.id}` has no segment `{segment}`.")
    return board.calendar.find(window, period, now_ms), segment


class Translator:
    def __init__(self, board: Rules, caller: Caller, begun: Begun, now_ms: int) -> None:
        self._board, self._caller, self._begun, self._now_ms = board, caller, begun, now_ms
        self._board_ids, self._boards = [board.id], (board,)
        self._destinations: dict[str, Destination] = {}
        # Totals share their match, so its digest is kept.
        self._match = "", b""

    def submission(self, row: ImportRow) -> Submission:
        match = row.match_id or f"import:{self._begun.source}:{row.number + 1}"
        if row.into is None:
            return self._result(row, checked_match(match))
        to = self._destinations.get(row.into) or self._destination(row.into)
        if row.achieved_at:
            ranked_ms = checked_ms(row.achieved_at, "achieved_at")
            moment = from_ms(_within(to.periods[0], ranked_ms))
        else:
            ranked_ms, moment = to.first_ms + row.number, to.first
            if to.achieved_ms and not (row.segments or row.metadata):
                return self._plain(row, match, to, ranked_ms)
        submission = self._checked(row, checked_match(match), moment)
        submission.ranked_ms = ranked_ms
        [target] = submission.targets
        target.periods = to.periods
        if to.segment:
            target.segments = (to.segment,)
        submission.weight = len(target.segments)
        if not row.achieved_at:
            to.achieved_ms = submission.achieved_ms
        return submission

    def _plain(self, row: ImportRow, match: str, to: Destination, ranked_ms: int) -> Submission:
        """All that `check` has not already accepted in an earlier row is the player and the score."""
        board, player_id = self._board, checked_player(row.player_id)
        target = Target(board, board.columns.parse(row.score), to.periods, (to.segment,))
        if match != self._match[0]:
            self._match = checked_match(match), match_digest(match)
        return Submission(
            board.game_id, player_id, player_digest(board.game_id, player_id), match, self._match[1],
            to.achieved_ms, ranked_ms, self._now_ms, row.name, row.avatar, None, [target], 1, True,
        )  # fmt: skip

    def _result(self, row: ImportRow, match: str) -> Submission:
        if row.achieved_at is None:
            raise Invalid("`achieved_at` is missing, so the row belongs to no period.")
        submission = self._checked(row, match, row.achieved_at)
        if not submission.targets[0].periods:
            raise PeriodClosed(f"`achieved_at` lies outside the season of board `{self._board.id}`.")
        return submission

    def _checked(self, row: ImportRow, match: str, moment: datetime) -> Submission:
        score = NewScore(
            match, self._board_ids, row.score, row.player_id, moment,
            row.name, row.avatar, row.segments, row.metadata,
        )  # fmt: skip
        submission = check(score, match, self._caller, self._boards, self._now_ms)
        submission.imported = True
        return submission

    def _destination(self, text: str) -> Destination:
        period, segment = find_into(self._board, text, self._now_ms)
        first_ms = min(self._begun.started_ms, period.ends_ms) - self._begun.rows
        found = Destination((period,), segment, first_ms, from_ms(_within(period, first_ms)))
        return self._destinations.setdefault(text, found)


def _within(period: Period, ms: int) -> int:
    return min(max(ms, period.starts_ms), period.ends_ms - 1)


class Last(Struct, array_like=True):
    """The latest total: the time that it came with, the time that it got, and its player's number."""

    values: Values
    given_ms: int
    ranked_ms: int
    player: int | None

    def reaches(self, values: Values, given_ms: int) -> bool:
        """Whether the next total, as given, would fail to rank behind this one."""
        return values == self.values and self.given_ms <= given_ms <= self.ranked_ms


def tied(totals: Sequence[Submission], last: Last | None) -> list[Submission]:
    """Those equal to a neighbour in score and time, and the last, whose neighbour is still to come."""
    marks = [(last.values, last.given_ms) if last else None]
    marks += [(each.targets[0].values, each.ranked_ms) for each in totals]
    marks.append(marks[-1])
    return [each for n, each in enumerate(totals, 1) if marks[n] in (marks[n - 1], marks[n + 1])]


def keep_order(totals: Sequence[Submission], numbers: Mapping[bytes, int], last: Last | None) -> Last | None:
    """Makes equal totals rank in the order given.

    Player numbers break their ties. Where those would reverse two of them, the second moves a millisecond on.
    """
    for each in totals:
        values, given_ms, player = each.targets[0].values, each.ranked_ms, numbers.get(each.player)
        if last and last.reaches(values, given_ms):
            follows = player is not None and last.player is not None and player >= last.player
            each.ranked_ms = last.ranked_ms + (not follows)
        last = Last(values, given_ms, each.ranked_ms, player)
    return last
