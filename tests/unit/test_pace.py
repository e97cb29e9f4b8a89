import random

import pytest
from msgspec import msgpack

from laurels.domain.errors import RateLimited
from laurels.domain.pace import admitted, limits_of
from laurels.wire.boards import Board


@pytest.mark.parametrize("seed", range(5))
def test_no_window_holds_more_than_the_limit_and_none_is_refused_much_too_early(seed):
    dice, limits = random.Random(seed), limits_of(Board("b", max_per_second=3, max_per_hour=40), 1)
    pace, now, taken = None, 0, []
    for _ in range(2000):
        now += dice.choice([1, 90, 400, 5000, 200_000])

        def within(span, now=now):
            return sum(now - span < ms for ms in taken[-50:])

        try:
            pace = admitted(pace, limits, now)
            taken.append(now)
            assert within(1000) <= 3
            assert within(3_600_000) <= 40
        except RateLimited:
            assert within(1050) >= 3 or within(3_780_000) >= 40
    assert 400 < len(taken) < 2000


@pytest.mark.parametrize("seed", range(5))
def test_boards_that_share_a_pace_count_as_each_would_alone(seed):
    dice = random.Random(seed)
    boards = [limits_of(Board("b", max_per_second=n % 3 or None, max_per_hour=5 * n), n) for n in range(1, 5)]
    shared, alone, now, refusals = None, [None] * len(boards), 0, 0
    for _ in range(2000):
        now += dice.choice([1, 400, 5000, 600_000])
        chosen = dice.sample(range(len(boards)), dice.randint(1, 2))
        together = [limit for n in chosen for limit in boards[n]]
        try:
            counted = {n: admitted(alone[n], boards[n], now) for n in chosen}
        except RateLimited as refused:
            refusals += 1
            with pytest.raises(RateLimited) as raised:
                admitted(shared, together, now)
            assert raised.value.details() == refused.details()
        else:
            alone = [counted.get(n, pace) for n, pace in enumerate(alone)]
            shared = admitted(shared, together, now)
    assert 200 < refusals < 1800


def test_a_pace_forgets_boards_that_are_idle():
    pace = None
    for number in range(1, 100):
        pace = admitted(pace, limits_of(Board("b", max_per_hour=1), number), number * 1_800_000)
    assert msgpack.decode(pace).keys() == {2 * number + 1 for number in (97, 98, 99)}


@pytest.mark.parametrize("seed", range(5))
def test_a_refusal_names_the_first_second_with_room(seed):
    dice, limits = random.Random(seed), limits_of(Board("b", max_per_hour=4), 1)
    pace, now, waits = None, 0, set()
    for _ in range(300):
        now += dice.randrange(900_000)
        try:
            pace = admitted(pace, limits, now)
        except RateLimited as refused:
            waits.add(wait := refused.retry_after_seconds)
            assert admitted(pace, limits, now + wait * 1000)
            with pytest.raises(RateLimited):
                admitted(pace, limits, now + (wait - 1) * 1000)
    assert len(waits) > 50


def test_a_clock_that_is_behind_counts_too_unless_it_has_jumped_past_the_window():
    limits, now = limits_of(Board("b", max_per_second=2), 1), 10**12
    pace = admitted(admitted(None, limits, now), limits, now - 300)
    for ms in (now - 1000, now + 1000):
        with pytest.raises(RateLimited):
            admitted(pace, limits, ms)
    assert admitted(pace, limits, now - 2000) == admitted(None, limits, now - 2000)


def test_a_pace_stays_small_under_steady_play():
    limits, pace = limits_of(Board("b", max_per_second=10, max_per_hour=1800), 1), None
    for minute in range(180):
        pace = admitted(pace, limits, 10**12 + minute * 60_000)
    assert len(pace) < 50
