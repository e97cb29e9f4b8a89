"""What a board's settings mean, and which changes its stored scores allow."""

from typing import Any

from laurels.domain.errors import BoardInUse, Invalid
from laurels.domain.keys import KeyFormat
from laurels.domain.moments import SECOND_MS, shown
from laurels.domain.pace import limits_of
from laurels.domain.periods import ROLLING_DAYS, Calendar
from laurels.domain.scores import Columns
from laurels.domain.windows import name_of
from laurels.wire.base import Score
from laurels.wire.boards import Board

MAX_RANKINGS_PER_SCORE = 256
CLIENT_RATE_LIMITS = {"max_per_second": 10, "max_per_hour": 1800}


class Rules:
    """One revision of a board, ready to use. `number` is never reused, so a recreated board starts empty."""

    def __init__(self, game_id: str, number: int, revision: int, settings: Board) -> None:
        self.game_id, self.number, self.revision, self.settings = game_id, number, revision, settings
        self.id = settings.id
        self.columns = Columns(settings.columns)
        self.keys = KeyFormat(settings.columns)
        self.calendar = Calendar(settings)
        # Entries share a rank when this many leading bytes of their keys agree.
        self.tie_bytes = self.keys.score_bytes if settings.ties == "shared" else self.keys.width
        self.limits = limits_of(settings, number)
        self.segments = {f"{name}:{value}" for name, values in settings.segments.items() for value in values}

    def score_of(self, key: bytes) -> Score:
        if self.columns.plain:
            return self.keys.first_value(key)
        return self.columns.show(self.keys.values_of(key))


def with_defaults(given: dict[str, Any], before: Board | None) -> dict[str, Any]:
    """Opening a board to players also turns on the guards that the caller left unsaid."""
    if not given.get("client_submissions") or (before and before.client_submissions):
        return given
    guards: dict[str, Any] = {
        name: getattr(before, name, None) or limit for name, limit in CLIENT_RATE_LIMITS.items()
    }
    if given.get("rule", before.rule if before else "best") == "best":
        guards["history"] = "improvements"
    return guards | given


def check_settings(board: Board) -> None:
    """Refuses settings that are each well typed, and make no sense together."""
    Rules("", 0, 0, board)
    if board.history == "improvements" and board.rule != "best":
        raise Invalid("`history` can be `improvements` only with the rule `best`. Use `all`.")
    first = board.columns[0]
    winning_side = "max" if first.order == "desc" else "min"
    if board.client_submissions and getattr(first, winning_side) is None:
        raise Invalid(f"`client_submissions` needs a `{winning_side}` on column `{first.name}`.")
    periods = sum(ROLLING_DAYS if window == "rolling_7d" else 1 for window in board.windows)
    if periods * (1 + len(board.segments)) > MAX_RANKINGS_PER_SCORE:
        raise Invalid(
            f"`windows` and `segments` would put one score in over {MAX_RANKINGS_PER_SCORE} rankings."
        )


def check_change(old: Rules, new: Rules, scored: tuple[int, int], has_finals: bool, now_ms: int) -> None:
    """Refuses what would make stored entries meaningless. `scored` is the first and last score's time."""
    was, will = old.settings, new.settings
    refusals = {
        "`rule` cannot change": was.rule != will.rule,
        "`columns` cannot change in number, order or decimals": (
            [(c.order, c.decimals) for c in was.columns] != [(c.order, c.decimals) for c in will.columns]
        ),
        "`windows` can be added to, but not removed or rescheduled": (
            any(window not in will.windows for window in was.windows)
        ),
        "`segments` can be added to, but not removed": not old.segments <= new.segments,
        "`time_zone` cannot change": (
            was.time_zone != will.time_zone and any(name_of(window) != "all_time" for window in was.windows)
        ),
        "`ties` cannot change, since final ranks never renumber": was.ties != will.ties and has_finals,
        f"`starts_at` cannot pass the first score, of {shown(scored[0])}": (
            was.starts_at != will.starts_at and new.calendar.starts_ms > scored[0]
        ),
        f"`ends_at` must be later than the last score, of {shown(scored[1])}": (
            was.ends_at != will.ends_at and new.calendar.ends_ms <= scored[1]
        ),
        "`ends_at` cannot change after the season has closed": (
            was.ends_at != will.ends_at and old.calendar.ends_ms + was.grace_seconds * SECOND_MS <= now_ms
        ),
    }
    for reason, refused in refusals.items():
        if refused:
            raise BoardInUse(f"Board `{old.id}` holds scores, so {reason}. Create a new board instead.")
