import random

import pytest
from msgspec import msgpack

from laurels.domain.errors import RateLimited
from laurels.domain.pace import Limits
from laurels.wire.boards import Board


@pytest.mark.parametrize("seed", range(5))
def test_no_window_holds_more_than_the_limit_and_none_is_refused_much_too_early(seed):
    dice, limits = random.Random(seed), Limits(Board("b", max_per_second=3, max_per_hour=40))
    pace, now, taken = None, 0, []
    for _ in range(2000):
        now += dice.choice([1, 90, 400, 5000, 200_000])

        def within(span, now=now):
            return sum(now - span < ms for ms in taken[-50:])

        try:
            pace = limits.admitted(pace, now)
            taken.append(now)
            assert within(1000) <= 3
            assert within(3_600_000) <= 40
        except RateLimited:
            assert within(1050) >= 3 or within(3_780_000) >= 40
    assert 400 < len(taken) < 2000


def test_a_stored_pace_lists_the_seconds_buckets_and_then_the_hours():
    limits = Limits(Board("b", max_per_second=3, max_per_hour=4))
    stored = msgpack.encode([{900: 3, 2050: 1}, {3_780_000: 3}])
    pace = limits.admitted(stored, 1020)
    assert msgpack.decode(pace) == [{2050: 2}, {3_780_000: 4}]
    with pytest.raises(RateLimited, match="max_per_hour"):
        limits.admitted(pace, 5000)
