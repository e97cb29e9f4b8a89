"""Compares what a target answers with what the model says."""

import random
import time
from collections.abc import Callable, Sequence
from itertools import islice

from bench.model import Board, player_name
from bench.operations import Operation, circle, operations
from bench.scenarios import FRIENDS, RANK, Call, Stream
from bench.target import Entry, Target
from bench.web import Failure, send

SAMPLES = 5
AUDITED_WRITES = 100
POLL_SECONDS = 0.01


def verify(target: Target, operation: Operation) -> None:
    """Makes one call, and raises `Failure` unless the reply is right."""
    reply = send(target.address, target.request(operation))
    if operation.points:
        operation.board.apply(operation.players, operation.points)
    entries = target.entries(operation, reply)
    if fault := _wrong_entry(operation, entries) or _wrong_list(operation, entries):
        raise Failure(f"{target.name} answered {operation.stream.call.name.lower()} wrongly: {fault}.")


def sample(target: Target, stream: Stream) -> None:
    for operation in islice(operations(stream, target.boards(stream.dataset)), SAMPLES):
        verify(target, operation)
        audit(target, [operation] if operation.points else [])


def audit(target: Target, writes: Sequence[Operation]) -> None:
    """Reads back the last writes and some earlier ones: each must have counted, once."""
    chosen = [*writes[-AUDITED_WRITES:], *random.sample(writes, min(AUDITED_WRITES, len(writes)))]
    for write in chosen:
        lookup = Operation(FRIENDS, write.board, list(set(write.players))[: FRIENDS.size])
        _eventually(target, lookup, target.lag_seconds)
        _eventually(target, Operation(RANK, write.board, write.players[-1:]), target.lag_seconds)


def await_exact_ranks(target: Target, board: Board) -> None:
    exact_ranks(target, board)()


def exact_ranks(target: Target, board: Board) -> Callable[[], None]:
    """A function that waits for the last player's rank, which is right only once all are counted."""
    last = int(board.scores.argmin())
    board.ranks(last)  # Sorts the model now, so that timing the wait does not time that too.
    patience_seconds = 30 + target.lag_seconds + len(board) / 20_000
    return lambda: _eventually(target, Operation(RANK, board, [last]), patience_seconds)


def _eventually(target: Target, operation: Operation, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while True:
        try:
            return verify(target, operation)
        except Failure, ConnectionError:
            if time.monotonic() >= deadline:
                raise
        time.sleep(POLL_SECONDS)


def _wrong_entry(operation: Operation, entries: Sequence[Entry]) -> str | None:
    board = operation.board
    for entry in entries:
        name, score = player_name(entry.player), board.scores[entry.player]
        if (entry.name, entry.score) != (name, score):
            return f"{entry} should be {name} with {score}"
        if not operation.stream.call.among_friends and entry.rank not in (ranks := board.ranks(entry.player)):
            return f"{entry} should rank from {ranks[0]} to {ranks[-1]}"
    return None


def _wrong_list(operation: Operation, entries: Sequence[Entry]) -> str | None:
    stream, board, players, _, offset = operation
    if stream.call.writes:
        return None
    ranks = {entry.player: entry.rank for entry in entries}
    if stream.call.among_friends:
        asked = players if stream.call is Call.LOOKUP else circle(stream, board, players[0])
        if set(ranks) != set(asked):
            return f"it listed {len(ranks)} players, who are not the {len(asked)} asked for"
        first, last = 1, len(asked)
    elif stream.call in (Call.RANK, Call.AROUND):
        if players[0] not in ranks:
            return f"{player_name(players[0])} is missing"
        reach = stream.size if stream.call is Call.AROUND else 0
        first, last = max(1, ranks[players[0]] - reach), min(len(board), ranks[players[0]] + reach)
        # At either end of the board, a server may fill the list from the other side.
        if first == 1 or last == len(board):
            first, last = min(first, *ranks.values()), max(last, *ranks.values())
    else:
        first, last = offset + 1, min(len(board), offset + stream.size)
    if len(ranks) != len(entries) or list(ranks.values()) != list(range(first, last + 1)):
        return f"ranks {first} to {last} came as {[entry.rank for entry in entries][:200]}"
    if (scores := [entry.score for entry in entries]) != sorted(scores, reverse=True):
        return "the entries are out of order"
    return None
