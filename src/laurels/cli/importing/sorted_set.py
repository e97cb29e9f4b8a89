"""Reads a live Redis or Valkey sorted set, and writes nothing to it.

A scan, unlike paging by rank, misses no member that moves meanwhile. Ties keep their order in Redis.
"""

from decimal import Decimal
from itertools import batched, count

from laurels.cli.importing.options import Reading
from laurels.cli.importing.tables import Rows, Table
from laurels.cli.output import Failure
from laurels.store.scratch import Scratch
lazy from laurels.app.adapters import needs_extra

SCHEMES = ("redis://", "rediss://", "valkey://", "valkeys://")
MEMBERS_PER_STEP = 5000
WAIT_SECONDS = 30


def sorted_set(url: str, reading: Reading, descending: bool, scratch: Scratch) -> Table:
    with needs_extra("cluster", "Reading a sorted set"):
        import redis
    key = reading.zset
    if key is None:
        raise Failure("Name the sorted set to read with --zset.")
    url = "redis" + url.removeprefix("redis").removeprefix("valkey")
    try:
        with redis.Redis.from_url(url, socket_timeout=WAIT_SECONDS, socket_connect_timeout=5) as server:
            if server.type(key) != b"zset":
                raise Failure(f"That database has no sorted set `{key}`. Check --zset and the URL's number.")
            members = zip(server.zscan_iter(key, count=MEMBERS_PER_STEP), count())
            for step in batched(members, MEMBERS_PER_STEP):
                scratch.add([(member, score, n) for (member, score), n in step])
    except ValueError:
        # Its text may quote the password.
        raise Failure("The URL must be like redis://:password@host:6379/0.") from None
    except redis.RedisError as error:
        raise Failure(f"Cannot read the sorted set: {error}") from None

    def rows() -> Rows:
        for rank, (member, score, _) in enumerate(scratch.by_value(descending), 1):
            try:
                player_id = member.decode(reading.encoding)
            except UnicodeError, LookupError:
                raise Failure(f"Member {rank} is not {reading.encoding} text. Name its --encoding.") from None
            yield rank, [player_id, _number(score)]

    return Table(("player_id", "score"), rows, "member")


def _number(score: float) -> int | Decimal:
    """A fraction is the shortest that gives this double, which is what was sent to Redis."""
    return int(score) if score.is_integer() else Decimal(repr(score))
