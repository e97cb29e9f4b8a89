"""Players and their friend lists."""

from collections.abc import Iterable

from msgspec import msgpack

from laurels.domain.ids import DIGEST_BYTES
from laurels.domain.players import Player
from laurels.store.database import Patch, Reader, Row, Table, Transaction

PLAYERS = Table(
    "players",
    """number BIGINT, digest BYTEA, game TEXT, id TEXT, name TEXT, avatar TEXT,
       name_locked BOOLEAN, banned BOOLEAN, erased_ms BIGINT, removed_from BYTEA, pace BYTEA""",
    "digest",
    """(number) DO UPDATE SET id = excluded.id, name = excluded.name, avatar = excluded.avatar,
       name_locked = excluded.name_locked, banned = excluded.banned,
       erased_ms = excluded.erased_ms, removed_from = excluded.removed_from, pace = excluded.pace""",
)
BY_NUMBER = PLAYERS.by("number")
PACES = Patch(PLAYERS, "number", "pace")


def _player(row: Row) -> Player:
    player = Player(*row)
    player.name_locked, player.banned = bool(player.name_locked), bool(player.banned)
    player.removed_from = tuple(msgpack.decode(row[-2])) if row[-2] else ()
    return player


async def by_digest(db: Reader, digests: Iterable[bytes]) -> dict[bytes, Player]:
    return {row[1]: _player(row) for row in (await db.find(PLAYERS, [*zip(digests, strict=True)])).values()}


async def by_number(db: Reader, numbers: Iterable[int]) -> dict[int, Player]:
    return {row[0]: _player(row) for row in (await db.find(BY_NUMBER, [*zip(numbers, strict=True)])).values()}


def _rows(players: Iterable[Player]) -> list[Row]:
    return [
        (p.number, p.digest, p.game_id, p.id, p.name, p.avatar, p.name_locked, p.banned,
         p.erased_ms, msgpack.encode(p.removed_from) if p.removed_from else None, p.pace)
        for p in players
    ]  # fmt: skip


def save(tx: Transaction, changed: Iterable[Player], paced: Iterable[Player]) -> None:
    """`paced` are other players, who are stored already and differ only in their pace."""
    tx.write(PLAYERS, _rows(changed))
    tx.write(PACES, _rows(paced))


async def friends(db: Reader, player: bytes) -> list[bytes]:
    rows = await db.fetch("SELECT digests FROM friends WHERE player = $1", player)
    packed = rows[0][0] if rows else b""
    return [packed[at : at + DIGEST_BYTES] for at in range(0, len(packed), DIGEST_BYTES)]


async def save_friends(tx: Transaction, game_id: str, player: bytes, digests: Iterable[bytes]) -> None:
    sql = "INSERT INTO friends VALUES ($1, $2, $3) ON CONFLICT (player) DO UPDATE SET digests = $3"
    await tx.execute(sql, player, game_id, b"".join(digests))
