"""Runs one scenario on one target: check, warm up, measure, check again."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from bench import checks, wrk
from bench.operations import Operation, mixed, operations
from bench.report import Figure
from bench.scenarios import CONNECTIONS, Call, Scenario, Stream
from bench.target import Proof, Target
from bench.web import Failure, send

WARM_UP_SECONDS = 1
WARM_UP_PLAYERS = 40_000

# Requests are made before the run, with some to spare. A run that uses them all up is repeated.
HEADROOM = 2

# Streams that share one wrk, mixed by their `share`.
Group = Sequence[Stream]


def measure(target: Target, scenario: Scenario, seconds: float) -> list[Figure]:
    """A figure for each of the scenario's streams."""
    streams = scenario.streams
    for stream in streams:
        target.prepare(stream)
        checks.sample(target, stream)
    if scenario.restart:
        figures = [_restart(target, streams[0])]
    else:
        if scenario.of_peak:
            (peak,) = _run(target, [streams], seconds)
            offered = scenario.of_peak * peak.ok / peak.seconds
            streams = tuple(replace(stream, rate=offered * stream.share) for stream in streams)
        tallies = _run(target, [[stream] for stream in streams], seconds)
        figures = [_figure(*pair) for pair in zip(streams, tallies, strict=True)]
    for stream in streams:
        checks.sample(target, stream)
    return figures


def _restart(target: Target, stream: Stream) -> Figure:
    wait = checks.exact_ranks(target, target.boards(stream.dataset)[0])
    target.stop()
    started = time.monotonic()
    target.start()
    wait()
    return Figure(time.monotonic() - started, "s")


def _run(target: Target, groups: Sequence[Group], seconds: float) -> list[wrk.Tally]:
    counts = [WARM_UP_PLAYERS // _players_named(group) for group in groups]
    tallies = _replay(target, groups, counts, WARM_UP_SECONDS)
    while True:
        rates = [g[0].rate or tally.sent / tally.seconds for g, tally in zip(groups, tallies, strict=True)]
        counts = [math.ceil(rate * seconds * HEADROOM) + CONNECTIONS for rate in rates]
        tallies = _replay(target, groups, counts, seconds)
        if all(tally.sent < count for tally, count in zip(tallies, counts, strict=True)):
            return tallies


def _players_named(group: Group) -> int:
    """The most players in one of the group's requests, which is what makes it costly to prepare."""
    return max(stream.size if stream.call is Call.LOOKUP else stream.work for stream in group)


def _replay(
    target: Target, groups: Sequence[Group], counts: Sequence[int], seconds: float
) -> list[wrk.Tally]:
    planned = [list(islice(_operations(target, g), count)) for g, count in zip(groups, counts, strict=True)]
    requests = [[target.request(operation) for operation in plan] for plan in planned]
    loads = [
        wrk.Load(batch, _proof(target, group), sum(stream.connections for stream in group), group[0].rate)
        for group, batch in zip(groups, requests, strict=True)
    ]
    tallies = wrk.replay(target.address, loads, seconds)
    writes: list[Operation] = []
    for plan, batch, tally in zip(planned, requests, tallies, strict=True):
        for operation, request in islice(zip(plan, batch, strict=True), tally.sent):
            if not operation.points:
                continue
            # wrk cannot say which were turned away, so send all again, as a game server would.
            if tally.ok < tally.sent and target.retries_safely:
                send(target.address, request)
            operation.board.apply(operation.players, operation.points)
            writes.append(operation)
    for tally in tallies:
        if tally.errors or not tally.ok:
            summary = f"{tally.errors:,} errors and {tally.refused:,} refusals in {tally.sent:,} requests"
            raise Failure(f"{target.name} gave {summary}. {tally.wrong_reply}")
    checks.audit(target, writes)
    return tallies


def _operations(target: Target, group: Group) -> Iterator[Operation]:
    sources = [operations(stream, target.boards(stream.dataset)) for stream in group]
    return sources[0] if len(group) == 1 else mixed(sources, [stream.share for stream in group])


def _proof(target: Target, group: Group) -> Proof:
    proofs = [target.proof(stream) for stream in group]
    return Proof(
        sorted({*proof.wanted for proof in proofs}),
        sorted({*proof.unwanted for proof in proofs}),
    )


def _figure(stream: Stream, tally: wrk.Tally) -> Figure:
    return Figure(
        tally.ok * stream.work / tally.seconds,
        "scores/s" if stream.call.writes else "reads/s",
        offered=stream.rate and stream.rate * stream.work,
        seconds=tally.seconds,
        p50_ms=tally.p50_ms,
        p95_ms=tally.p95_ms,
        p99_ms=tally.p99_ms,
        refused=tally.refused,
    )
