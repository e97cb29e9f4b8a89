"""A running Nakama as a target, given the same players and the same work.

Nakama has no call that loads scores in bulk, so they go straight into its database, where it finds
them when it next starts. Players call with their own session tokens, which is its only way to take
scores without custom server code.
"""

import asyncio
import subprocess
import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import asyncpg
import jwt

from bench import checks
from bench.model import Board, first_scores, player_id, player_name, player_number
from bench.operations import Operation
from bench.report import progress
from bench.scenarios import BEST, RANK, SUM, Call, Dataset, Scenario, Stream
from bench.target import Entry, Proof
from bench.web import Failure, Request, send

OPERATORS = {BEST: 0, SUM: 2}
CALLS = (Call.SUBMIT, Call.BATCH, Call.TOP, Call.RANK, Call.AROUND, Call.LOOKUP)
SESSION_SECONDS = 24 * 3600

# Nakama's default session key is shorter than PyJWT likes.
warnings.filterwarnings("ignore", message="The HMAC key is")


@dataclass(frozen=True)
class NakamaSettings:
    address: str
    database_url: str
    session_key: str
    stop_command: str | None
    start_command: str | None


class Nakama:
    name = "Nakama"
    retries_safely = False
    lag_seconds: float = 0

    def __init__(self, settings: NakamaSettings, players: int) -> None:
        self.address = settings.address
        self._settings = settings
        self._players = players
        self._boards: dict[Dataset, Board] = {}
        self._reader = self._session(0)

    def adapt(self, scenario: Scenario) -> Scenario | None:
        if scenario.restart and not self._settings.start_command:
            return None
        if any(stream.call not in CALLS or stream.dataset not in OPERATORS for stream in scenario.streams):
            return None
        singly = [
            replace(s, call=Call.SUBMIT, size=1) if s.call is Call.BATCH else s for s in scenario.streams
        ]
        return replace(scenario, streams=tuple(singly))

    def boards(self, dataset: Dataset) -> Sequence[Board]:
        if dataset not in self._boards:
            board = Board(dataset, f"bench-{dataset.name}-{self._players}", first_scores(1, self._players)[0])
            asyncio.run(self._load(board))
            self._restart_unless_known(board)
            checks.await_exact_ranks(self, board)
            self._boards[dataset] = board
        return [self._boards[dataset]]

    def prepare(self, stream: Stream) -> None:
        """Sessions are signed here, so there is nothing to ask the server for."""

    def request(self, operation: Operation) -> Request:
        stream, board, players, points, _ = operation
        path = f"/v2/leaderboard/{board.game}"
        session = self._session(players[0]) if stream.tokens or stream.call.writes else self._reader
        match stream.call:
            case Call.SUBMIT:
                return Request("POST", path, session, {"score": points[0]})
            case Call.TOP:
                path += f"?limit={stream.size}"
            case Call.AROUND:
                path += f"/owner/{player_id(players[0])}?limit={2 * stream.size + 1}"
            case _:
                path += "?" + "&".join(f"owner_ids={player_id(player)}" for player in players)
        return Request("GET", path, session)

    def proof(self, stream: Stream) -> Proof:
        # A write overtaken by another of the same player's is stored but has no rank. It still counts.
        return Proof(['"score":' if stream.call.writes else '"rank":'])

    def entries(self, operation: Operation, reply: Any) -> list[Entry]:
        call = operation.stream.call
        listed = "owner_records" if call in (Call.RANK, Call.LOOKUP) else "records"
        entries = [
            Entry(player_number(row["owner_id"]), row["username"], int(row["score"]), int(row.get("rank", 0)))
            for row in ([reply] if call.writes else reply.get(listed, []))
        ]
        if call is Call.LOOKUP:
            # Nakama gives each friend's overall rank, and leaves the order among them to the caller.
            ordered = sorted(entries, key=lambda entry: entry.rank)
            return [entry._replace(rank=rank) for rank, entry in enumerate(ordered, 1)]
        return entries

    def stop(self) -> None:
        subprocess.run(str(self._settings.stop_command), shell=True, check=True)

    def start(self) -> None:
        subprocess.run(str(self._settings.start_command), shell=True, check=True)

    def _session(self, player: int) -> str:
        now, uuid = int(time.time()), player_id(player)
        claims = {
            "tid": uuid,
            "uid": uuid,
            "usn": player_name(player),
            "iat": now,
            "exp": now + SESSION_SECONDS,
        }
        return jwt.encode(claims, jwt.Key.from_secret(self._settings.session_key))

    async def _load(self, board: Board) -> None:
        """Stores the board, or if an earlier run did, takes the scores as that run left them."""
        database = await asyncpg.connect(self._settings.database_url)
        try:
            stored = "SELECT owner_id::text, score FROM leaderboard_record WHERE leaderboard_id = $1"
            if rows := await database.fetch(stored, board.game):
                board.scores[[player_number(row[0]) for row in rows]] = [row[1] for row in rows]
                return
            async with database.transaction():
                create = "INSERT INTO leaderboard (id, sort_order, operator) VALUES ($1, 1, $2)"
                await database.execute(create, board.game, OPERATORS[board.dataset])
                await database.copy_records_to_table(
                    "leaderboard_record",
                    columns=["leaderboard_id", "owner_id", "username", "score"],
                    records=(
                        (board.game, player_id(player), player_name(player), int(score))
                        for player, score in enumerate(board.scores)
                    ),
                )
            # Leave no chores from the load to run during the measurements.
            await database.execute("VACUUM ANALYZE leaderboard_record")
            await database.execute("CHECKPOINT")
            progress(f"Loaded {len(board):,} players into Nakama's {board.game}.")
        finally:
            await database.close()

    def _restart_unless_known(self, board: Board) -> None:
        try:
            send(self.address, self.request(Operation(RANK, board, [0])))
        except Failure as failure:
            if "Leaderboard not found" not in str(failure):
                raise
            if not self._settings.start_command:
                raise Failure(
                    f"{board.game} is now in Nakama's database, which it reads only as it starts. "
                    "Restart Nakama and run this again, or give --nakama-stop and --nakama-start."
                ) from None
            self.stop()
            self.start()
