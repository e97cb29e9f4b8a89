"""Exporting a whole ranking, in order, with no player repeated or dropped.

Paging through a live ranking would miss whoever climbs past the cursor. So it is read by player, and sorted
in runs on disk. A final one is paged, since it cannot move and has gaps to keep.
"""

import asyncio
import heapq
import os
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import batched, chain
from operator import itemgetter
from tempfile import TemporaryFile
from typing import IO

from msgspec import msgpack

from laurels.domain.csv_lines import csv_lines
from laurels.domain.errors import IndexBehind, Overloaded
from laurels.domain.rankings import Ranking, Row, Slice, Stage, ranks_of
from laurels.domain.sheets import header
from laurels.service.ranks import Ranks
from laurels.service.replies import entries_of
from laurels.service.sources import Sources
from laurels.store.database import Database
from laurels.store.exports import scan_rows
from laurels.wire.base import encode
from laurels.wire.files import Format

MAX_EXPORTS = 4
ROWS_PER_STEP = 1000
ROWS_PER_BLOCK = 100

type Ranked = tuple[Sequence[int], Sequence[Row]]

decode_block = msgpack.Decoder(list[Row]).decode


class Exports:
    def __init__(self, db: Database, sources: Sources) -> None:
        self._db, self._sources = db, sources
        self._running = 0

    @contextmanager
    def turn(self) -> Iterator[None]:
        if self._running >= MAX_EXPORTS:
            raise Overloaded(f"{MAX_EXPORTS} exports are under way. Try again when one has finished.", 5)
        self._running += 1
        try:
            yield
        finally:
            self._running -= 1

    async def chunks(self, ranking: Ranking, format: Format) -> AsyncGenerator[bytes]:
        if format == "csv":
            yield (",".join(header(ranking.board)) + "\n").encode()
        async for ranks, rows in (
            self._final(ranking) if ranking.stage == Stage.FINAL else self._live(ranking)
        ):
            if rows:
                yield (csv_lines if format == "csv" else _json_lines)(ranking, ranks, rows)
            await asyncio.sleep(0)

    async def _final(self, ranking: Ranking) -> AsyncIterator[Ranked]:
        async def page(offset: int, ranks: Ranks) -> Slice:
            return await ranks.page(ranking, offset, ROWS_PER_STEP)

        offset, total = 0, 1
        while offset < total:
            part = await self._sources.ask(ranking, partial(page, offset))
            if part.snapshot_ms is not None:
                raise IndexBehind(f"Board `{ranking.board.id}` is loading. Try again in a moment.")
            yield ranks_of(part, ranking.board), part.rows
            offset, total = offset + ROWS_PER_STEP, part.total

    async def _live(self, ranking: Ranking) -> AsyncIterator[Ranked]:
        tie_bytes = ranking.board.tie_bytes
        with TemporaryFile() as file:
            runs = [_spilled(file, rows) async for rows in scan_rows(self._db, ranking.id)]
            file.flush()
            merged = heapq.merge(*map(chain.from_iterable, runs), key=itemgetter(0))
            start, last, last_rank = 0, b"", 0
            for rows in map(list, batched(merged, ROWS_PER_STEP)):
                keys = [row[0] for row in rows]
                better = last_rank - 1 if keys[0][:tie_bytes] == last else start
                ranks = ranks_of(Slice(0, 0, start, better, keys, rows), ranking.board)
                yield ranks, rows
                start, last, last_rank = start + len(rows), keys[-1][:tie_bytes], ranks[-1]


def _spilled(file: IO[bytes], rows: list[Row]) -> Iterator[list[Row]]:
    """Writes the rows in order, and gives them back a block at a time."""
    rows.sort(key=itemgetter(0))
    blocks = [(file.tell(), file.write(msgpack.encode(block))) for block in batched(rows, ROWS_PER_BLOCK)]
    return (decode_block(os.pread(file.fileno(), size, offset)) for offset, size in blocks)


def _json_lines(ranking: Ranking, ranks: Sequence[int], rows: Sequence[Row]) -> bytes:
    period = ranking.period
    where = encode({"window": period.window, "period": period.name, "segment": ranking.segment or None})
    entries = entries_of(ranking.board, ranks, rows)
    for entry in entries:
        entry.name, entry.avatar = entry.name or None, entry.avatar or None
    ending = b"," + where[1:] + b"\n"
    return b"".join([encode(entry)[:-1] + ending for entry in entries])
