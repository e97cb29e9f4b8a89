"""Reads and checks the whole source, asks the server whether its periods take scores, and only then sends."""

import gc
import shutil
import sys
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import Annotated, cast

from cyclopts import Parameter
from msgspec import Raw, Struct
from msgspec.structs import asdict

from laurels.cli.connection import NEARBY, Connection, game_of
from laurels.cli.importing.checking import MAX_FAULTS, Checking
from laurels.cli.importing.layout import Layout, is_header
from laurels.cli.importing.options import AS_FOUND, RESULTS, UNNAMED, Naming, Reading, Totals
from laurels.cli.importing.rows import RowReader
from laurels.cli.importing.sorted_set import SCHEMES, sorted_set
from laurels.cli.importing.spool import Spool
from laurels.cli.importing.tables import Table, open_table
from laurels.cli.output import AsJson, Failure, counted, note, print_json
from laurels.cli.progress import progress
from laurels.client import Client, LaurelsError
from laurels.domain.boards import Rules
from laurels.domain.callers import Caller
from laurels.domain.errors import PeriodClosed
from laurels.domain.imports import Begun, Translator, into
from laurels.domain.moments import to_ms
from laurels.store.scratch import scratch
from laurels.wire.files import Imported, ImportPlan, ImportRow, ImportStart

NO_SOURCE = "0" * 32
RIDE_OUT_SECONDS = 60


class Summary(Struct):
    """`rows` were checked. Each is then `imported`, a duplicate, in `closed` periods, or `failed`."""

    rows: int
    skipped: int
    dry_run: bool
    imported: int = 0
    duplicates: int = 0
    closed: int = 0
    failed: int = 0


def import_(
    board: str,
    file: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    dry_run: bool = False,
    skip_closed: bool = False,
    json: AsJson = False,
    totals: Totals = RESULTS,
    naming: Naming = UNNAMED,
    reading: Reading = AS_FOUND,
    server: Connection = NEARBY,
) -> int:
    """Load scores. Running it again, or after an interruption, counts nothing twice.

    Rows with `achieved_at` count in every period that contains that time. Rows without count in `all_time`
    only, and the file's order breaks their ties.

    Args:
        file: CSV, JSON or JSON Lines; - for standard input; or a redis:// URL with --zset.
        dry_run: Check everything, and write nothing.
        skip_closed: Leave out periods that are final or under review, and count the rows in their others.
    """
    # Rows make no cycles, and the collector would otherwise look for them all the time.
    gc.set_threshold(100_000)
    with server.client() as client, ExitStack() as stack:
        game = client.get_game(game_of(client))
        rules = Rules(game.id, 0, 0, client.get_board(board))
        # Before any reading, this tells the server's time, and whether the key may import.
        now_ms = to_ms(client.begin_import(board, NO_SOURCE, 0, [], dry_run=True).now)

        table = _table(file, rules, naming, reading, stack)
        layout = Layout(table, rules, naming)
        reader = RowReader(table, layout, rules, reading, totals, now_ms)
        translator = Translator(rules, Caller("manager", "", game), Begun(NO_SOURCE, now_ms, 0), now_ms)
        checked = Checking(table, reader, translator, stack.enter_context(scratch()))
        spool = Spool(stack.enter_context(TemporaryFile()))
        with progress("Checking") as advance:
            checked.fill(spool, advance)
        _say_how_it_was_read(rules, layout, reader)

        plan = ImportPlan(
            checked.fingerprint, checked.rows, sorted(map(into, checked.periods)), skip_closed, dry_run
        )
        start = client.begin_import(board, **asdict(plan))
        _check_periods(start)
        summary = Summary(checked.rows, reader.skipped.total(), dry_run)
        if not dry_run:
            client.retry_seconds = RIDE_OUT_SECONDS
            try:
                _send(client, board, plan, spool, table.unit, summary)
            except LaurelsError, KeyboardInterrupt:
                note("The import stopped part way. Run the same command again to finish it.")
                raise
    print_json(summary) if json else print(_sentence(summary))
    return int(summary.failed > 0)


def _table(source: str, board: Rules, naming: Naming, reading: Reading, stack: ExitStack) -> Table:
    if source.startswith(SCHEMES):
        descending = board.settings.columns[0].order == "desc"
        return sorted_set(source, reading, descending, stack.enter_context(scratch()))
    path = Path(source)
    if source == "-" or not path.is_file():
        # A pipe can be read only once.
        copy = stack.enter_context(NamedTemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(sys.stdin.buffer if source == "-" else stack.enter_context(path.open("rb")), copy)
        copy.flush()
        path = Path(copy.name)
    return open_table(path, reading.encoding, partial(is_header, board, naming))


def _say_how_it_was_read(board: Rules, layout: Layout, reader: RowReader) -> None:
    if layout.guessed:
        note(f"The file has no header, so its columns were read as: {', '.join(layout.headings.cells)}.")
    if ignored := layout.ignored():
        note(f"Columns left out: {', '.join(ignored[:30])}.")
    if reader.moments.used_zone:
        note(f"Times without an offset were read as {reader.moments.zone}. --time-zone changes that.")
    if reader.destinations.fixed and len(board.calendar.windows) > 1:
        note(f"The rows count only in {reader.destinations.fixed}.")
    for reason, count in reader.skipped.items():
        note(f"Passed over {counted(count, 'row')} {reason}.")


def _check_periods(start: ImportStart) -> None:
    if not start.closed:
        return
    closed = ", ".join(start.closed[:5]) + (
        f" and {len(start.closed) - 5:,} more" if start.closed[5:] else ""
    )
    if not start.allowed:
        raise Failure(
            f"Nothing was imported, because rows belong to periods that are final or under review: {closed}. "
            "Add --skip-closed to count the rows in their other periods."
        )
    note(f"Left as they are, being final or under review: {closed}.")


def _replies(client: Client, board: str, source: str, spool: Spool) -> Iterator[tuple[list[int], Imported]]:
    """Each call's line numbers and its reply."""

    def send(lines: list[int], rows: bytes, after: str | None = None) -> tuple[list[int], Imported]:
        return lines, client.import_rows(board, source, cast(list[ImportRow], Raw(rows)), after)

    # With two calls open, the server prepares one while it commits the other.
    with ThreadPoolExecutor(2) as threads:
        open_calls: deque[Future[tuple[list[int], Imported]]] = deque()
        for call in spool.calls(in_order=False):
            if len(open_calls) == 2:
                yield open_calls.popleft().result()
            open_calls.append(threads.submit(send, *call))
        yield from (each.result() for each in open_calls)
    # One at a time, since arrival order numbers new players.
    after = None
    for lines, rows in spool.calls(in_order=True):
        yield (answered := send(lines, rows, after))
        after = answered[1].last


def _send(client: Client, board: str, plan: ImportPlan, spool: Spool, unit: str, summary: Summary) -> None:
    with progress("Importing", plan.rows) as advance:
        for lines, reply in _replies(client, board, plan.source, spool):
            summary.imported += reply.counted
            summary.duplicates += reply.duplicates
            for failure in reply.failures:
                if plan.skip_closed and failure.code == PeriodClosed.code:
                    summary.closed += 1
                    continue
                summary.failed += 1
                if summary.failed <= MAX_FAULTS:
                    note(f"{unit} {lines[failure.row]}: {failure.detail}")
            advance(len(lines))
    client.finish_import(board, **asdict(plan))


def _sentence(summary: Summary) -> str:
    if summary.dry_run:
        return f"Checked {counted(summary.rows, 'row')}. Nothing was written."
    others = {
        "already there": summary.duplicates,
        "in closed periods": summary.closed,
        "failed": summary.failed,
    }
    rest = "".join(f", {count:,} {what}" for what, count in others.items() if count)
    return f"Imported {counted(summary.imported, 'row')}{rest}."
