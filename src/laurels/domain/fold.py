"""How submissions add up to an entry.

A submission is the tally that it would make alone, and `fold` is commutative and associative. So the same
submissions give the same entry in any order, and any of them can be replaced by their fold.
"""

from msgspec import Struct

from laurels.domain.keys import TIME, KeyFormat
from laurels.wire.boards import Rule


class Tally(Struct, gc=False):
    """An entry's sort key, and the submission that gave it its time."""

    key: bytes
    match: str
    submission: int
    metadata: bytes | None
    nonzero: bool


def fold(rule: Rule, keys: KeyFormat, held: Tally | None, new: Tally) -> Tally:
    """Returns `held` itself when `new` changes nothing."""
    if held is None:
        return new
    if rule == "best":
        return new if (new.key, new.match) < (held.key, held.match) else held
    later = (new.key[TIME], new.match) > (held.key[TIME], held.match)
    if rule == "latest":
        return new if later else held
    if not new.nonzero:
        return held if held.nonzero or later else new
    source = new if later or not held.nonzero else held
    key = keys.summed(held.key, new.key) + source.key[keys.score_bytes :]
    return Tally(key, source.match, source.submission, source.metadata, True)
