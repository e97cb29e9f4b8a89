"""Checks a submitted score against its game and boards, and works out where it would count.

Whether it is a retry, too late or too frequent depends on what is stored, so the write decides those.
"""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from laurels.domain.boards import MAX_RANKINGS_PER_SCORE, Rules
from laurels.domain.callers import Caller
from laurels.domain.errors import BoardPaused, Forbidden, GameRetired, Invalid
from laurels.domain.fold import Tally
from laurels.domain.ids import BY_PLAYER, match_digest, player_digest
from laurels.domain.moments import DAY_MS, MINUTE_MS, checked_ms, shown, to_ms
from laurels.domain.periods import Period
from laurels.domain.players import check_profile
from laurels.domain.rankings import Ranking
from laurels.domain.scores import Values
from laurels.wire.base import encode
from laurels.wire.games import Game
from laurels.wire.scores import NewScore, Outcome, Reason, Status

MAX_METADATA_BYTES = 2048
# One player's metadata is in every player's page, and common JSON parsers stop at 64 levels.
MAX_METADATA_LEVELS = 32
MAX_FUTURE_MS = 5 * MINUTE_MS
OVERALL = ("",)
REASONS: tuple[Reason, ...] = ("none", "personal_best", "leaderboard", "both")

# The bits of a stored submission's marks.
PERSONAL_BEST, LEADERBOARD, APPLIED, VOIDED = 1, 2, 4, 8
# It stands for pruned submissions: it folds like one, and is no part of the history.
CARRIED = 16
# A carried sum of zero whose parts were not all zeros.
BALANCED = 32


class Target(Struct, gc=False):
    """Where a submission counts on one board: in each period, overall and in each segment."""

    board: Rules
    values: Values
    periods: Sequence[Period]
    segments: Sequence[str]


class Submission(Struct, gc=False):
    """`achieved_ms` picked the periods; `ranked_ms` breaks ties. `weight` counts its rankings."""

    game_id: str
    player_id: str
    player: bytes
    match: str
    match_digest: bytes
    achieved_ms: int
    ranked_ms: int
    accepted_ms: int
    name: str | None
    avatar: str | None
    metadata: bytes | None
    targets: list[Target]
    weight: int
    # An operator's import: never late, exempt from rate limits, and given no score event and no id in reply.
    imported: bool = False


class Effect(Struct, gc=False):
    """What a submission did to one ranking: the player's sort key before and after, and any new entry."""

    ranking: Ranking
    outcome: Outcome
    old: bytes | None = None
    new: bytes | None = None
    hidden: bool = False
    improved: bool = False
    tally: Tally | None = None


class Receipt(Struct, gc=False):
    """A duplicate has the `marks` of the submission that it repeats."""

    id: str | None
    status: Status
    effects: list[Effect]
    marks: int = 0


def reason_for(marks: int) -> Reason:
    return REASONS[marks & (PERSONAL_BEST | LEADERBOARD)]


def checked_metadata(metadata: dict[str, Any]) -> bytes:
    if _nests_deeper(metadata, MAX_METADATA_LEVELS):
        raise Invalid(f"`metadata` nests too deeply. Keep it to {MAX_METADATA_LEVELS} levels.")
    encoded = encode(metadata)
    if len(encoded) > MAX_METADATA_BYTES:
        raise Invalid(f"`metadata` is {len(encoded)} bytes of JSON. Keep it to {MAX_METADATA_BYTES}.")
    return encoded


def _nests_deeper(outer: dict[str, Any] | list[Any], levels: int) -> bool:
    for value in outer.values() if isinstance(outer, dict) else outer:
        if isinstance(value, (dict, list)) and (levels == 1 or _nests_deeper(value, levels - 1)):
            return True
    return False


def check_writable(game: Game) -> None:
    if game.status == "retired":
        raise GameRetired(f"Game `{game.id}` is retired and read-only. Set its `status` to `live` first.")


def check(score: NewScore, match: str, caller: Caller, boards: Sequence[Rules], now_ms: int) -> Submission:
    game = caller.game
    check_writable(game)
    player_id = caller.own(score.player_id)
    achieved_ms = ranked_ms = _achieved_ms(score, game, now_ms)
    if caller.role == "player":
        _check_player_may_submit(score, caller, boards, now_ms)
        match, ranked_ms = match + BY_PLAYER, now_ms
    targets, weight = [], 0
    for board in boards:
        if board.settings.paused:
            raise BoardPaused(f"Board `{board.id}` is paused. Keep the score and send it again.", 30)
        segments = _segments(score.segments, board, boards) if score.segments else OVERALL
        periods = board.calendar.containing(achieved_ms)
        targets.append(Target(board, board.columns.parse(score.score), periods, segments))
        weight += len(periods) * len(segments)
    if weight > MAX_RANKINGS_PER_SCORE:
        raise Invalid(f"`board_ids` make {weight} rankings, over {MAX_RANKINGS_PER_SCORE}. Split the call.")
    metadata = checked_metadata(score.metadata) if score.metadata else None
    return Submission(
        game.id, player_id, player_digest(game.id, player_id), match, match_digest(match),
        achieved_ms, ranked_ms, now_ms, score.name, score.avatar, metadata,
        targets, weight or 1,
    )  # fmt: skip


def _achieved_ms(score: NewScore, game: Game, now_ms: int) -> int:
    if score.achieved_at is None:
        if game.history_days or game.pruned_before:
            raise Invalid("`achieved_at` is required in a game whose history is pruned by `history_days`.")
        return now_ms
    ms = checked_ms(score.achieved_at, "achieved_at")
    if ms > now_ms + MAX_FUTURE_MS:
        raise Invalid(f"`achieved_at` is over 5 minutes ahead of {shown(now_ms)}. Check the sender's clock.")
    if game.history_days and ms < now_ms - game.history_days * DAY_MS:
        raise Invalid(f"`achieved_at` is older than the game's `history_days` ({game.history_days}).")
    # Receipts are gone before this, whatever `history_days` has become since.
    if game.pruned_before and ms < (floor_ms := to_ms(game.pruned_before)):
        raise Invalid(f"`achieved_at` is before {shown(floor_ms)}, up to which history was pruned.")
    return ms


def _check_player_may_submit(score: NewScore, caller: Caller, boards: Sequence[Rules], now_ms: int) -> None:
    game = caller.game
    if game.status == "prelaunch" and (game.launch_at is None or now_ms < to_ms(game.launch_at)):
        raise Forbidden(f"Game `{game.id}` takes scores from players only after its `launch_at`.")
    for board in boards:
        if not board.settings.client_submissions:
            raise Forbidden(f"Board `{board.id}` has no `client_submissions`. Submit with a server key.")
    check_profile(caller, score.name, score.avatar)


def _segments(named: dict[str, str], board: Rules, boards: Sequence[Rules]) -> list[str]:
    """A segment applies on the boards that have it, and at least one must."""
    segments = [""]
    for name, value in named.items():
        if name in board.settings.segments:
            if (segment := f"{name}:{value}") not in board.segments:
                allowed = ", ".join(board.settings.segments[name][:20])
                raise Invalid(f"`segments.{name}` must be one of board `{board.id}`'s values: {allowed}.")
            segments.append(segment)
        elif not any(name in other.settings.segments for other in boards):
            raise Invalid(f"`segments.{name[:64]}` is on none of these boards. Add it to the board first.")
    return segments
