"""Seeded damage to values that were sound. LAURELS_TEST_FUZZ=20 runs 20 times as many."""

import os
import random

from msgspec import DecodeError, msgpack

from laurels.domain.ids import from_text, to_text

EFFORT = int(os.environ.get("LAURELS_TEST_FUZZ", "1"))
SCRAPS = [
    *"\0\n\r\t \"'\\,;|.:-+_/%{}[]=eETZW019²٣é\u2028\ufeff🏆",
    *("NaN", "sNaN", "Infinity", "null", "true", "1e400", "1e-400", "1e99999999999999999999", "\\ud800"),
    *("0000", "9999", "-0", "9" * 19, "9" * 40, "9" * 5000, "+24:00", "-23:59", "24:00:00", "[" * 1100),
]
EDGES = [0, 1, -1, 255, 2**24 - 1, 2**31, 2**40, 2**48, 2**62, 2**63 - 1, -(2**63), 2**64 - 1]
OTHERS = [None, True, 0.5, "", "\0", "order", "final", "entries", "load", b"", b"\0", b"\xff" * 19, [], {}]


def damaged(rng: random.Random, text: str) -> str:
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        start = rng.randint(0, len(text))
        scrap = rng.choice(
            [rng.choice(SCRAPS), rng.choice(SCRAPS), str(rng.randrange(100)), "", text[start:]]
        )
        text = text[:start] + scrap + text[start + rng.choice([0, 0, 1, 2, 4, 30]) :]
    return text


def forged(rng: random.Random, cursor: str) -> str:
    """Mostly changes what a cursor holds and encodes it properly, to get past the first check."""
    raw = from_text(cursor)
    if rng.random() < 0.15:
        return damaged(rng, cursor)
    try:
        if isinstance(held := msgpack.decode(raw), list):
            return to_text(msgpack.encode(_replaced(rng, held)))
    except DecodeError, UnicodeError:
        pass
    if raw.isascii():
        return to_text(damaged(rng, raw.decode()).encode())
    start, filler = rng.randrange(len(raw)), rng.choice([b"\0", b"\xff", rng.randbytes(1)])
    return to_text((raw[:start] + filler * rng.randint(1, 9)).ljust(len(raw), filler)[: len(raw)])


def _replaced(rng, value):
    if isinstance(value, list) and value and rng.random() < 0.95:
        places = rng.choices(range(len(value)), k=2)
        changed = [_replaced(rng, each) if n in places else each for n, each in enumerate(value)]
        return changed * rng.choice([1] * 9 + [2])
    return rng.choice(EDGES if type(value) is int and rng.random() < 0.9 else OTHERS)
