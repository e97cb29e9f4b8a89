"""Per-player rate limits over sliding windows.

Scores are counted in buckets that expire a little late, so no window ever holds more than its limit.
"""

from msgspec import msgpack

from laurels.domain.errors import RateLimited
from laurels.domain.moments import HOUR_MS, SECOND_MS
from laurels.wire.boards import Board

# How many scores stop counting at each instant.
Buckets = dict[int, int]
# The second's buckets and the hour's, in MessagePack. As bytes, a batch of them is no work for the collector.
Pace = bytes

BUCKETS_PER_WINDOW = 20

_encode, _decode = msgpack.Encoder().encode, msgpack.Decoder(tuple[Buckets, Buckets]).decode


def admitted(pace: Pace | None, board: Board, now_ms: int) -> Pace:
    """The pace with one more score. Raises `RateLimited` if there is no room for it."""
    second, hour = _decode(pace) if pace else ({}, {})
    second = _counted(second, board.max_per_second, SECOND_MS, now_ms, "max_per_second", board.id)
    hour = _counted(hour, board.max_per_hour, HOUR_MS, now_ms, "max_per_hour", board.id)
    return _encode((second, hour))


def _counted(
    buckets: Buckets, limit: int | None, window_ms: int, now_ms: int, setting: str, board_id: str
) -> Buckets:
    if limit is None:
        return {}
    step_ms = window_ms // BUCKETS_PER_WINDOW
    expires_ms = now_ms - now_ms % step_ms + step_ms + window_ms
    # The upper bound forgets what was counted before a clock jumped back.
    live, total = {}, 0
    for ms, count in buckets.items():
        if now_ms < ms <= expires_ms + window_ms:
            live[ms] = count
            total += count
    if total >= limit:
        raise RateLimited(
            f"The player is over `{setting}` ({limit}) on board `{board_id}`. Send it again later.",
            retry_after_seconds=-((now_ms - min(live)) // SECOND_MS),
        )
    live[expires_ms] = live.get(expires_ms, 0) + 1
    return live
