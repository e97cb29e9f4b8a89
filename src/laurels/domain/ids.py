"""How players, matches and submissions are identified.

A player's digest follows from the game and the id alone, so any process finds their shard and their rows
without a lookup, and an erased player's tombstone needs no id.
"""

from base64 import b64decode, urlsafe_b64encode
from hashlib import blake2b

from laurels.domain.errors import Invalid, NotFound

DIGEST_BYTES = 16
MATCH_DIGEST_BYTES = 12
MAX_SHARDS = 256

# Control characters, which no id may contain: a match that carries one cannot collide with a plain one.
BY_PLAYER = "\x01"
MATCH_PART = "\x02"


def player_digest(game_id: str, player_id: str) -> bytes:
    return blake2b(f"{game_id}/{player_id}".encode(), digest_size=DIGEST_BYTES).digest()


def checked_player(player_id: str, field: str = "player_id") -> str:
    if not 0 < len(player_id) <= 128 or not player_id.isprintable():
        raise Invalid(f"`{field}` must be 1 to 128 printable characters.")
    if "/" in player_id or player_id in ("me", ".", ".."):
        raise Invalid(f"`{field}` must not contain `/` or be `me`, `.` or `..`.")
    return player_id


def player_number(serial: int, digest: bytes) -> int:
    """Ends in the digest's first byte, so a sort key tells its shard whatever the number of shards."""
    return serial << 8 | digest[0]


def shard_of(digest: bytes, shards: int) -> int:
    return digest[0] % shards


def shard_of_number(number: int, shards: int) -> int:
    return (number & 0xFF) % shards


def checked_match(match_id: str, field: str = "match_id") -> str:
    if not match_id.isprintable():
        raise Invalid(f"`{field}` must be printable characters.")
    return match_id


def match_digest(match: str) -> bytes:
    return blake2b(match.encode(), digest_size=MATCH_DIGEST_BYTES).digest()


def shown_match(match: str) -> str:
    return match.removesuffix(BY_PLAYER).replace(MATCH_PART, ":")


def to_text(raw: bytes) -> str:
    return urlsafe_b64encode(raw, padded=False).decode()


def from_text(text: str) -> bytes:
    """Empty if `text` did not come from `to_text`."""
    try:
        return b64decode(text, b"-_", padded=False, ignorechars=b"", canonical=True)
    except ValueError:
        return b""


def submission_id(player: bytes, match: bytes, board: int) -> str:
    """Known before the write, and the same on every retry. `board` is one that the submission went to."""
    return to_text(player + match + board.to_bytes(5))


def parse_submission_id(text: str) -> tuple[bytes, bytes, int]:
    raw = from_text(text)
    if len(raw) != DIGEST_BYTES + MATCH_DIGEST_BYTES + 5:
        raise NotFound("No submission has this id. Use the `submission_id` that its reply gave.")
    return raw[:DIGEST_BYTES], raw[DIGEST_BYTES:-5], int.from_bytes(raw[-5:])
