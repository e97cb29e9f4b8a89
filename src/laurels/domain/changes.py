"""One committed transaction of one shard, as an index needs to hear of it."""

from msgspec import Struct

# Ranking id, the key that leaves, the key that arrives, the arriving entry's metadata.
# The keys are equal when only the metadata changed, and both none when a hidden entry did.
# Replaying moves in order is idempotent.
type Move = tuple[int, bytes | None, bytes | None, bytes | None]


class Profile(Struct, array_like=True, gc=False):
    """How a player is shown. `id` is none once they are erased. A `new` one is on no page yet."""

    game_id: str
    number: int
    digest: bytes
    id: str | None
    name: str | None
    avatar: str | None
    new: bool


class Record(Struct, array_like=True, gc=False):
    """`seq` has no gaps. `tag` is random, so a restored database cannot pass for this one."""

    shard: int
    seq: int
    tag: int
    previous_tag: int
    moves: list[Move]
    profiles: list[Profile]
