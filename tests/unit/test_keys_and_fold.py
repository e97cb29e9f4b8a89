import random
from functools import partial, reduce

import pytest

from laurels.domain.errors import ScoreOutOfRange
from laurels.domain.fold import Tally, fold
from laurels.domain.keys import KeyFormat, player_of, time_of
from laurels.domain.moments import DAWN_MS, DUSK_MS
from laurels.wire.boards import Column

EDGES = [-(2**63), -(2**53) - 1, -256, -1, 0, 1, 255, 256, 2**53, 2**53 + 1, 2**63 - 1]


def random_columns(dice):
    return [Column(f"c{n}", dice.choice(["asc", "desc"])) for n in range(dice.randint(1, 5))]


def worseness(columns, values):
    return [
        -value if column.order == "desc" else value for column, value in zip(columns, values, strict=True)
    ]


@pytest.mark.parametrize("seed", range(20))
def test_keys_sort_by_columns_then_time_then_player(seed):
    dice = random.Random(seed)
    columns = random_columns(dice)
    keys = KeyFormat(columns)
    entries = [
        (tuple(dice.choices(EDGES, k=len(columns))), dice.choice([DAWN_MS, -1, 0, 1, DUSK_MS]), player)
        for player in dice.sample([*range(200), 2**40 - 1], 201)
    ]
    read_back = [
        (keys.values_of(key), time_of(key), player_of(key)) for key in sorted(keys.pack(*e) for e in entries)
    ]
    assert read_back == sorted(entries, key=lambda entry: (worseness(columns, entry[0]), *entry[1:]))


@pytest.mark.parametrize("order", ["asc", "desc"])
@pytest.mark.parametrize("value", [2**63, -(2**63) - 1, 2**64 - 2, -(2**64)])
def test_a_value_past_64_bits_is_refused(order, value):
    with pytest.raises(ScoreOutOfRange):
        KeyFormat([Column(order=order)]).pack((value,), 0, 1)


def by_the_book(rule, columns, played):
    """The entry's score, and the (score, time, match) that gave it its time."""
    in_order = sorted(played, key=lambda each: each[1:])
    if rule == "best":
        source = min(in_order, key=lambda each: worseness(columns, each[0]))
        return source[0], source
    if rule == "latest":
        return in_order[-1][0], in_order[-1]
    scoring = [each for each in in_order if any(each[0])]
    return tuple(map(sum, zip(*(each[0] for each in played), strict=True))), (scoring or in_order[:1])[-1]


@pytest.mark.parametrize("rule", ["best", "sum", "latest"])
@pytest.mark.parametrize("seed", range(5))
def test_fold_gives_the_stated_entry_in_any_order_and_grouping(rule, seed):
    dice = random.Random(seed)
    for _ in range(100):
        columns = random_columns(dice)[:2]
        keys = KeyFormat(columns)
        played = [
            (tuple(dice.choices([-1, 0, 0, 0, 2], k=len(columns))), dice.randint(0, 3), f"m{n}")
            for n in range(dice.randint(1, 7))
        ]
        score, (_, ms, match) = by_the_book(rule, columns, played)
        tallies = [Tally(keys.pack(v, at, 7), m, 0, m.encode(), any(v)) for v, at, m in played]
        dice.shuffle(tallies)
        cut, folded = dice.randrange(len(tallies)), partial(fold, rule, keys)
        entry = reduce(folded, [*tallies[:cut], reduce(folded, tallies[cut:], None)], None)
        assert (keys.values_of(entry.key), time_of(entry.key), entry.metadata) == (score, ms, match.encode())


@pytest.mark.parametrize("order", ["asc", "desc"])
def test_keys_sum_as_their_values_do_up_to_64_bits(order):
    keys = KeyFormat([Column("a"), Column("b", order=order)])
    for one in EDGES:
        for other in EDGES:
            both = keys.pack((1, one), 0, 1), keys.pack((-3, other), 0, 1)
            if -(2**63) <= one + other < 2**63:
                assert keys.values_of(keys.summed(*both)) == (-2, one + other)
            else:
                with pytest.raises(ScoreOutOfRange):
                    keys.summed(*both)
