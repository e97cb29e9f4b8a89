"""Per-player rate limits over sliding windows.

Scores are counted in buckets that expire a little late, so no window ever holds more than its limit.
"""

from collections.abc import Iterable

from msgspec import Struct, msgpack

from laurels.domain.errors import RateLimited
from laurels.domain.moments import HOUR_MS, SECOND_MS
from laurels.wire.boards import Board

# A player's recent scores on every board, in MessagePack: by slot, how many stop counting at each instant.
Pace = bytes

WINDOWS = {"max_per_second": SECOND_MS, "max_per_hour": HOUR_MS}
BUCKETS_PER_WINDOW = 20

_encode, _decode = msgpack.Encoder().encode, msgpack.Decoder(dict[int, dict[int, int]]).decode


class Limit(Struct, gc=False):
    """One setting of one board. `slot` is its place in a pace."""

    board_id: str
    setting: str
    slot: int
    most: int
    span_ms: int
    step_ms: int


def limits_of(board: Board, number: int) -> list[Limit]:
    return [
        Limit(board.id, setting, 2 * number + n, most, span_ms, span_ms // BUCKETS_PER_WINDOW)
        for n, (setting, span_ms) in enumerate(WINDOWS.items())
        if (most := getattr(board, setting))
    ]


def admitted(pace: Pace | None, limits: Iterable[Limit], now_ms: int) -> Pace:
    """The pace with one more score, and without idle slots. Raises `RateLimited` if a limit has no room."""
    before, after = _decode(pace) if pace else {}, {}
    for limit in limits:
        expires_ms = (now_ms // limit.step_ms + (BUCKETS_PER_WINDOW + 1)) * limit.step_ms
        live, total = {}, 0
        for ms, count in before.pop(limit.slot, {}).items():
            # The upper bound forgets what was counted before a clock jumped back.
            if now_ms < ms <= expires_ms + limit.span_ms:
                live[ms] = count
                total += count
        if total >= limit.most:
            raise RateLimited(
                f"The player is over `{limit.setting}` ({limit.most}) on board `{limit.board_id}`. "
                "Send it again later.",
                retry_after_seconds=-((now_ms - min(live)) // SECOND_MS),
            )
        live[expires_ms] = live.get(expires_ms, 0) + 1
        after[limit.slot] = live
    if before:
        after |= {slot: buckets for slot, buckets in before.items() if now_ms < max(buckets)}
    return _encode(after)
