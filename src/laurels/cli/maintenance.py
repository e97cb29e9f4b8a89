"""`laurels verify`, `rebuild` and `reshard`."""

import asyncio
import sys
from collections.abc import Iterator
from typing import Annotated, Any

from cyclopts import Parameter
from rich.console import Console
from rich.progress import Progress

from laurels.cli.connection import NEARBY, Connection
from laurels.cli.output import AsJson, counted, note, printable
from laurels.client import Call
from laurels.wire.base import encode
from laurels.wire.maintenance import Mismatch, Step
lazy from laurels.app import resharding
lazy from laurels.settings import Settings

RETRY_SECONDS = 30
MISMATCHED = 4
REMEDIES = {
    "entry": "`laurels verify --repair` makes entries follow their history.",
    "index": "`laurels rebuild` loads the index afresh.",
    "final": "A damaged final can only be restored from a backup.",
}


def verify(
    board: str | None = None, /, *, repair: bool = False, json: AsJson = False, server: Connection = NEARBY
) -> int:
    """Checks entries against history, and the index and finals against entries, while the server runs.

    Prints one line for each mismatch, and exits with 4 if any is left.

    Args:
        board: Default: every board of --game, or of every game.
        repair: Make each entry that its history contradicts follow that history.
    """
    players = entries = rankings = found = repaired = 0
    remedies = set()
    for step in _steps(server, "verify", board=board, repair=repair):
        players, entries, rankings = players + step.players, entries + step.entries, rankings + step.rankings
        for mismatch in step.mismatches:
            print(encode(mismatch).decode() if json else _line(mismatch))
            found, repaired = found + 1, repaired + mismatch.repaired
            if not mismatch.repaired:
                remedies.add(REMEDIES[mismatch.part])
    verdict = f"Mismatches: {found:,}, of which {repaired:,} repaired." if found else "Everything agrees."
    note(f"Checked {counted(players, 'player')} and {_size(rankings, entries)}. {verdict}")
    for remedy in sorted(remedies):
        note(remedy)
    return MISMATCHED if remedies else 0


def rebuild(board: str | None = None, /, *, server: Connection = NEARBY) -> None:
    """Loads the index afresh from the database, one ranking after another, while the server runs.

    Args:
        board: Default: every board of --game, or of every game.
    """
    entries = rankings = 0
    for step in _steps(server, "rebuild", board=board):
        entries, rankings = entries + step.entries, rankings + step.rankings
    note(f"Rebuilt {_size(rankings, entries)}.")


def reshard(
    shards: int,
    /,
    *,
    database: Annotated[str, Parameter(env_var="LAURELS_DATABASE")],
    valkey: Annotated[str, Parameter(env_var="LAURELS_VALKEY")],
    kafka: Annotated[str | None, Parameter(env_var="LAURELS_KAFKA")] = None,
    kafka_config: Annotated[str | None, Parameter(env_var="LAURELS_KAFKA_CONFIG")] = None,
    without_kafka: bool = False,
) -> None:
    """Changes the number of shards. Every server and worker must be stopped, and Kafka drained.

    Args:
        shards: The new number.
        database: As for `laurels serve`.
        valkey: As for `laurels serve`.
        kafka: As for `laurels serve`.
        kafka_config: As for `laurels serve`.
        without_kafka: Do not look at Kafka, though it has been used. Whatever waits there is lost.
    """
    settings = Settings(database=database, valkey=valkey, kafka=kafka, kafka_config=kafka_config)
    before = asyncio.run(resharding.reshard(settings, shards, without_kafka))
    if before == shards:
        note(f"The data already has {counted(shards, 'shard')}.")
    else:
        note(f"Changed {counted(before, 'shard')} to {shards}. Start the servers, with no other --shards.")


def _steps(server: Connection, command: str, **body: Any) -> Iterator[Step]:
    """Shows a bar to a terminal, and to anything else a line for each tenth."""
    console = Console(stderr=True)
    bar = Progress(
        console=console, transient=True, disable=not console.is_terminal, redirect_stdout=sys.stdout.isatty()
    )
    with server.client(retry_seconds=RETRY_SECONDS, timeout=600) as client, bar:
        task, tenths, cursor = bar.add_task(command, total=1), 0, None
        while True:
            step = client.send(
                Call("POST", f"/v1/{command}", Step, body | {"cursor": cursor}, repeatable=True)
            )
            yield step
            if not (cursor := step.next_cursor):
                return
            bar.update(task, completed=step.share, description=step.doing)
            if bar.disable and int(step.share * 10) > tenths:
                tenths = int(step.share * 10)
                note(f"{step.share:.0%} {step.doing}")


def _size(rankings: int, entries: int) -> str:
    return f"{counted(rankings, 'ranking')} of {entries:,} {'entry' if entries == 1 else 'entries'}"


def _line(m: Mismatch) -> str:
    where = " ".join(filter(None, (f"{m.game_id}/{m.board_id}", m.window, m.period, m.segment, m.player_id)))
    return printable(f"{m.part} {where}: {m.detail}{' Repaired.' if m.repaired else ''}")
