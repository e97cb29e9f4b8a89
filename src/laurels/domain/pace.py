"""Per-player rate limits over sliding windows.

Scores are counted in buckets that expire a little late, so no window ever holds more than its limit.
"""

from msgspec import msgpack

from laurels.domain.errors import RateLimited
from laurels.domain.moments import HOUR_MS, SECOND_MS
from laurels.wire.boards import Board

# For each window, how many scores stop counting at each instant. It stays in MessagePack between scores.
Pace = bytes

WINDOWS = {"max_per_second": SECOND_MS, "max_per_hour": HOUR_MS}
BUCKETS_PER_WINDOW = 20

_encode, _decode = msgpack.Encoder().encode, msgpack.Decoder(list[dict[int, int]]).decode
_IDLE = _encode([{} for _ in WINDOWS])


class Limits:
    def __init__(self, board: Board) -> None:
        self._board_id = board.id
        self._windows = [
            (n, setting, limit, span_ms, span_ms // BUCKETS_PER_WINDOW)
            for n, (setting, span_ms) in enumerate(WINDOWS.items())
            if (limit := getattr(board, setting))
        ]

    def admitted(self, pace: Pace | None, now_ms: int) -> Pace:
        """The pace with one more score. Raises `RateLimited` if there is no room for it."""
        buckets = _decode(pace or _IDLE)
        for n, setting, limit, span_ms, step_ms in self._windows:
            expires_ms = (now_ms // step_ms + (BUCKETS_PER_WINDOW + 1)) * step_ms
            live, total = {}, 0
            for ms, count in buckets[n].items():
                # The upper bound forgets what was counted before a clock jumped back.
                if now_ms < ms <= expires_ms + span_ms:
                    live[ms] = count
                    total += count
            if total >= limit:
                raise RateLimited(
                    f"The player is over `{setting}` ({limit}) on board `{self._board_id}`. "
                    "Send it again later.",
                    retry_after_seconds=-((now_ms - min(live)) // SECOND_MS),
                )
            live[expires_ms] = live.get(expires_ms, 0) + 1
            buckets[n] = live
        return _encode(buckets)
