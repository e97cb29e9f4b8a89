"""Per-player rate limits over sliding windows.

Scores are counted in buckets that expire a little late, so no window ever holds more than its limit.
"""

import math
from collections.abc import Iterable

from msgspec import Struct, msgpack

from laurels.domain.errors import RateLimited
from laurels.domain.moments import HOUR_MS, SECOND_MS
from laurels.wire.boards import Board

# A player's recent scores on every board, in MessagePack: `Buckets` by slot.
type Pace = bytes
# When the last bucket expires, and each bucket's count, oldest first.
type Buckets = tuple[int, list[int]]

WINDOWS = {"max_per_second": SECOND_MS, "max_per_hour": HOUR_MS}
BUCKETS_PER_WINDOW = 20
LIVE_BUCKETS = BUCKETS_PER_WINDOW + 1

_encode, _decode = msgpack.Encoder().encode, msgpack.Decoder(dict[int, Buckets]).decode


class Limit(Struct, gc=False):
    """One setting of one board. `slot` is its place in a pace."""

    board_id: str
    setting: str
    slot: int
    most: int
    step_ms: int


def limits_of(board: Board, number: int) -> list[Limit]:
    return [
        Limit(board.id, setting, 2 * number + n, most, span_ms // BUCKETS_PER_WINDOW)
        for n, (setting, span_ms) in enumerate(WINDOWS.items())
        if (most := getattr(board, setting))
    ]


def admitted(pace: Pace | None, limits: Iterable[Limit], now_ms: int) -> Pace:
    """The pace with one more score, and without idle slots. Raises `RateLimited` if a limit has no room."""
    before, after = _decode(pace) if pace else {}, {}
    for limit in limits:
        step_ms = limit.step_ms
        until_ms = (now_ms // step_ms + LIVE_BUCKETS) * step_ms
        was_ms, counts = before.pop(limit.slot, (0, []))
        steps = (until_ms - was_ms) // step_ms
        # The lower bound forgets what was counted before a clock jumped back.
        if not (counts and -LIVE_BUCKETS < steps < LIVE_BUCKETS):
            counts = [0]
        elif steps > 0:
            counts = (counts + [0] * steps)[-LIVE_BUCKETS:]
        else:
            until_ms = was_ms
        if sum(counts) >= limit.most:
            raise _refusal(limit, counts, until_ms - now_ms)
        counts[-1] += 1
        after[limit.slot] = until_ms, counts
    if before:
        after |= {slot: buckets for slot, buckets in before.items() if now_ms < buckets[0]}
    return _encode(after)


def _refusal(limit: Limit, counts: list[int], left_ms: int) -> RateLimited:
    later_buckets = max(n for n, count in enumerate(reversed(counts)) if count)
    return RateLimited(
        f"The player is over `{limit.setting}` ({limit.most}) on board `{limit.board_id}`. "
        "Send it again later.",
        retry_after_seconds=math.ceil((left_ms - later_buckets * limit.step_ms) / SECOND_MS),
    )
