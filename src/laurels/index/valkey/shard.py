"""One shard's keys in Valkey. Questions that arrive together share one script call, and one instant."""

import asyncio
from binascii import crc_hqx
from collections import deque
from collections.abc import Sequence
from functools import cache
from itertools import count
from typing import Any

from msgspec import Struct, msgpack

from laurels.domain.changes import Record
from laurels.domain.errors import IndexBehind
from laurels.domain.keys import PLAYER_BYTES
from laurels.domain.rankings import VERSIONED_DEPTH, Ranking
from laurels.index.valkey.link import Link, Script

SLOTS = 16_384
# A script holds up its whole server, so a call takes about this many entries and no more.
ENTRIES_PER_CALL = 1000
MAX_WAITING_QUESTIONS = 100_000
ABANDONED_AFTER_MS = 60_000
WHOLE = b"whole"

READ, WRITE, TIDY = Script("read"), Script("write"), Script("tidy")

decode_profile = msgpack.Decoder(tuple[str | None, str | None, str | None]).decode


def encode_player(number: int, digest: bytes, *profile: str | None) -> bytes:
    """`profile` is the id, the name and the avatar."""
    return digest + number.to_bytes(PLAYER_BYTES) + msgpack.encode(profile)


class NotLoaded(IndexBehind):
    pass


class Position(Struct):
    """`seq` is -1 in an empty index. `roster` is `WHOLE`, or the last player number that it has taken in."""

    epoch: bytes
    seq: int
    tag: bytes
    roster: bytes


class Contents(Struct):
    """`loaded` and `expected` count the entries of the rankings that are `loading`."""

    seq: int
    roster: bytes
    rankings: int
    entries: int
    loading: int
    loaded: int
    expected: int


@cache
def hash_tag(shard: int, shards: int) -> str:
    """Spaces the shards evenly over the slots, so that nodes with equal ranges hold equal shares."""
    first = (2 * shard + 1) * SLOTS // (2 * shards)
    return next(tag for n in count() if 0 <= crc_hqx((tag := f"{n:x}").encode(), 0) % SLOTS - first < 16)


class Shard:
    """`floor` is the last record known to be committed: an answer from before it is refused."""

    def __init__(self, link: Link, prefix: str, number: int, shards: int) -> None:
        self._link, self.number = link, number
        self._head = f"{prefix}{{{hash_tag(number, shards)}}}head".encode()
        self.floor = 0
        self._waiting: deque[tuple[Sequence[Any], int, asyncio.Future[Any]]] = deque()
        self._asking: asyncio.Task[None] | None = None

    async def write(self, step: str, *args: Any) -> Any:
        return await self._link.run(WRITE, self._head, step, *args)

    async def tidy(self, step: str, *args: Any) -> Any:
        return await self._link.run(TIDY, self._head, step, *args)

    async def position(self) -> Position:
        return Position(*await self.tidy("position"))

    async def contents(self) -> Contents:
        return Contents(*await self.tidy("contents"))

    async def sweep(self, unused_since_ms: int = 0) -> None:
        """Frees what was dropped or abandoned, and rankings that no one has used since then."""
        while await self.tidy("sweep", unused_since_ms, ABANDONED_AFTER_MS):
            pass

    async def apply(self, record: Record) -> bool:
        """Whether the shard now stands at this record."""
        order = record.seq, record.tag, record.previous_tag, VERSIONED_DEPTH
        return bool(await self.write("apply", *order, *_profile_arguments(record), *_move_arguments(record)))

    def ask(self, kind: bytes, ranking: Ranking, entries: int, *args: Any) -> asyncio.Future[Any]:
        """`entries` is how many the answer looks at."""
        answer = asyncio.get_running_loop().create_future()
        if len(self._waiting) >= MAX_WAITING_QUESTIONS:
            answer.set_exception(IndexBehind("Too many reads are waiting for the index. Try again."))
            return answer
        self._waiting.append(((kind, ranking.id, ranking.board.game_id, len(args), *args), entries, answer))
        if self._asking is None:
            self._asking = asyncio.create_task(self._ask_waiting())
        return answer

    async def _ask_waiting(self) -> None:
        try:
            while self._waiting:
                args: list[Any] = []
                answers, entries = [], 0
                while self._waiting and entries < ENTRIES_PER_CALL:
                    question, weight, answer = self._waiting.popleft()
                    args += question
                    entries += weight
                    answers.append(answer)
                await self._settle(args, answers)
        finally:
            self._asking = None

    async def _settle(self, args: list[Any], answers: list[asyncio.Future[Any]]) -> None:
        floor = self.floor
        try:
            seq, *replies = await self._link.run(READ, self._head, *args)
            if seq < floor:
                raise IndexBehind("The index is catching up. Try again in a moment.")
        except Exception as error:
            replies = [error] * len(answers)
        for answer, reply in zip(answers, replies, strict=True):
            if answer.done():
                continue
            if reply is None:
                answer.set_exception(NotLoaded("The ranking is loading. Try again in a moment."))
            elif isinstance(reply, Exception):
                answer.set_exception(reply)
            else:
                answer.set_result(reply)


def _profile_arguments(record: Record) -> list[Any]:
    players = [encode_player(p.number, p.digest, p.id, p.name, p.avatar) for p in record.profiles]
    renamed = {profile.game_id for profile in record.profiles if not profile.new}
    return [len(players), *players, len(renamed), *renamed]


def _move_arguments(record: Record) -> list[Any]:
    """For each ranking: every key that left, and where each player ended up."""
    rankings: dict[int, tuple[list[bytes], dict[bytes, tuple[bytes | None, bytes | None]]]] = {}
    for ranking, old, new, metadata in record.moves:
        if key := old or new:
            gone, ends = rankings.get(ranking) or rankings.setdefault(ranking, ([], {}))
            if old:
                gone.append(old)
            ends[key[-PLAYER_BYTES:]] = new, metadata
    args: list[Any] = []
    for ranking, (gone, ends) in rankings.items():
        come = [key for key, _ in ends.values() if key]
        left = [player for player, (key, _) in ends.items() if not key]
        meta = [*(player, data) for player, (key, data) in ends.items() if key and data]
        best = min(gone + come)
        args += ranking, best, len(best), b"".join(gone), b"".join(come), len(left), *left, len(meta), *meta
    return args
