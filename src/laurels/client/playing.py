"""One player's side of a game, as steps that `Player` and `AsyncPlayer` perform.

A score is stored on the device before anything is sent, and leaves only once the service has taken it, has
refused it for good, or has just said that it would change nothing.
"""

import math
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal
from weakref import WeakValueDictionary

from laurels.client.device import Device, Played
from laurels.client.errors import LaurelsError, Refused, log
from laurels.client.exchange import Call, Connection, Steps, pause_seconds
from laurels.client.filter import cannot_matter
from laurels.client.operations import Method
from laurels.client.signing_in import GuestCalls, NotSignedIn, holder_of
from laurels.wire.base import ProblemDetails, Score
from laurels.wire.game_over import ScoreContext, SessionAccepted, SessionScore
from laurels.wire.players import Profile, ProfileChange
from laurels.wire.rankings import Entry

Outcome = Literal["sent", "skipped", "waiting", "refused"]

MAX_WAITING_SCORES = 1000
CLOCK_JUMP_SECONDS = 2
BUFFER_FULL = ProblemDetails(409, "buffer_full", "Conflict", "Too many scores are waiting.")


@dataclass
class Screen:
    """What a game shows after a match. Unless `online`, the ranking is the last known."""

    outcome: Outcome | None = None
    new_best: bool = False
    online: bool = False
    error: LaurelsError | None = None
    waiting: int = 0
    personal_best: Score | None = None
    rank: int | None = None
    cutoff_score: Score | None = None
    total: int = 0
    entries: list[Entry] = field(default_factory=list)
    as_of: datetime | None = None


def _warn(played: Played, error: LaurelsError) -> None:
    log.warning("Laurels refused the score %s: %s", played.score, error)


class Playing(Connection):
    def __init__(
        self,
        url: str,
        key: str,
        file: str | Path,
        *,
        limit: int = 100,
        on_refused: Callable[[Played, LaurelsError], object] = _warn,
        auto_retry: bool = True,
        clock: Callable[[], float] = time.time,
        **http: Any,
    ) -> None:
        """`key` is a public key, which plays as a guest, or a player token. `limit` is the top's length."""
        self._game_id, self._player_id = holder_of(key)
        http.setdefault("timeout", 10)
        super().__init__(url, key, retry_seconds=0, clock=clock, **http)
        self._device = Device(Path(file), f"{url.rstrip('/')} {self._game_id}/{self._player_id}")
        self._guest = GuestCalls(self, self._device, self._erased)
        self._limit, self._on_refused = limit, on_refused
        # Weak, for a call that is cancelled before its first step.
        self._submitting: WeakValueDictionary[int, Screen] = WeakValueDictionary()
        self._holds: dict[str, tuple[float, LaurelsError]] = {}
        self._clock_error, self._clock_origin = timedelta(), math.inf
        self._retry_at, self._failures = 0.0, 0
        self._start(auto_retry)

    @property
    def id(self) -> str | None:
        """None until a guest has first reached the service."""
        return self._player_id or ((guest := self._device.guest()) and guest.player_id) or None

    @property
    def waiting(self) -> int:
        return self._device.count()

    def renew(self, token: str) -> None:
        """Takes a newer token of the same player."""
        if holder_of(token) != (self._game_id, self._player_id):
            raise ValueError("This is another player's token.")
        self.key, self._retry_at = token, 0

    @Method
    def submit(
        self,
        score: Score | float | str,
        *,
        board: str = "",
        match_id: str | None = None,
        segments: dict[str, str] | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> Steps[Screen]:
        """Stores the score, sends it if it can matter, and gives the game-over screen. Works offline."""
        now, screen = self.now(), Screen("waiting")
        # The last check of the device's clock holds until it jumps. Otherwise the next check dates the score.
        checked = abs(self.clock() - time.monotonic() - self._clock_origin) < CLOCK_JUMP_SECONDS
        achieved_at = now + self._clock_error if checked else None
        played = Played(match_id or secrets.token_hex(12), board, score, segments, metadata, now, achieved_at)
        number = self._device.add(played)
        self._submitting[number] = screen
        if self.waiting > MAX_WAITING_SCORES:
            self._refuse(number, played, Refused(BUFFER_FULL))

        def steps() -> Steps[Screen]:
            try:
                yield from self._show(board, screen)
            finally:
                del self._submitting[number]
            if screen.outcome == "waiting" and not self._device.holds(number):
                screen.outcome = "sent"  # by another copy of the game
            return screen

        return steps()

    @Method
    def screen(self, *, board: str = "") -> Steps[Screen]:
        """The same screen, without a new score."""
        return self._show(board, Screen())

    @Method
    def flush(self) -> Steps[int]:
        """Tries every waiting score now, and gives how many are left."""
        pause = math.inf
        for board in dict.fromkeys(played.board for _, played in self._device.scores()):
            _, error = yield from self._deliver(board)
            if error and error.temporary:
                pause = min(pause, pause_seconds(self._failures, error))
            if _stops_everything(error):
                break
        self._retry_at, self._failures = (
            time.monotonic() + pause,
            0 if pause == math.inf else self._failures + 1,
        )
        return self.waiting

    @Method
    def rename(self, name: str | None) -> Steps[Profile]:
        return self._call(Call("PUT", "/v1/players/me", Profile, ProfileChange(name)))

    def _start(self, auto_retry: bool) -> None:
        raise NotImplementedError

    def _show(self, board: str, screen: Screen) -> Steps[Screen]:
        self._retry_at = 0
        context, error = yield from self._deliver(board)
        if context is None and not _stops_everything(error):
            try:
                context = yield from self._read(board)
            except LaurelsError as failure:
                error = error or failure
        self._retry_at = time.monotonic() + (error.retry_after_seconds if error else 0)
        screen.online, screen.error, screen.waiting = bool(context), screen.error or error, self.waiting
        if known := context or self._device.context(board):
            for name in ("personal_best", "rank", "cutoff_score", "total", "entries", "as_of"):
                setattr(screen, name, getattr(known, name))
        return screen

    def _deliver(self, board: str) -> Steps[tuple[ScoreContext | None, LaurelsError | None]]:
        """Sends one board's scores in the order they were played. Gives the context if still current."""
        known, context, read_for = self._device.context(board), None, None
        for number, played in (each for each in self._device.scores() if each[1].board == board):
            try:
                # What is remembered only says when to ask: a reset or a void may have come since.
                if not played.achieved_at or (
                    known and cannot_matter(played.score, played.achieved_at, known.to_beat)
                ):
                    segments = ",".join(map(":".join, (played.segments or {}).items()))
                    if context is None or read_for != segments:
                        known = context = yield from self._read(board, segments)
                        read_for = segments
                    corrected = min(played.device_time + self._clock_error, context.now)
                    played.achieved_at = played.achieved_at or corrected
                    if cannot_matter(played.score, played.achieved_at, context.to_beat):
                        self._settle(number, "skipped")
                        continue
                    self._device.update(number, played)
                since, cause = self._holds.get(board, (0, None))
                if cause and 0 <= self.clock() - since < cause.retry_after_seconds:
                    return context, cause
                context = None
                yield from self._send(number, played)
            except LaurelsError as error:
                if error.temporary or error.status == 401 or isinstance(error, NotSignedIn):
                    self._holds[board] = self.clock(), error
                    return None, error
                self._refuse(number, played, error)
        return context, None

    def _send(self, number: int, played: Played) -> Steps[None]:
        body = SessionScore(
            played.match_id, played.score,
            achieved_at=played.achieved_at, segments=played.segments, metadata=played.metadata,
        )  # fmt: skip
        path, query = f"/v1/games/{self._game_id}/scores", {"board": played.board or None}

        def send(key: str | None) -> Steps[None]:
            # Signing in may have found the guest erased, and refused their scores.
            if self._device.holds(number):
                reply = yield from self.exchange(Call("POST", path, SessionAccepted, body, query, key=key))
                self._settle(number, "sent").new_best = reply.likely_updates.personal_best

        return self._signed_in(send)

    def _read(self, board: str, segments: str = "") -> Steps[ScoreContext]:
        query = {"board": board or None, "segments": segments or None, "limit": self._limit}
        path = f"/v1/games/{self._game_id}/score-context"
        context = yield from self._call(Call("GET", path, ScoreContext, query=query))
        self._clock_error, self._clock_origin = context.now - self.now(), self.clock() - time.monotonic()
        self._device.keep_context(board, context)
        return context

    def _call[T](self, call: Call[T]) -> Steps[T]:
        return self._signed_in(lambda key: self.exchange(replace(call, key=key)))

    def _signed_in[T](self, use: Callable[[str | None], Steps[T]]) -> Steps[T]:
        return use(None) if self._player_id else self._guest.signed_in(use)

    def _erased(self, error: LaurelsError) -> None:
        """Only the match that has just ended belongs to the next guest."""
        for number, played in self._device.scores():
            if number not in self._submitting:
                self._refuse(number, played, error)

    def _refuse(self, number: int, played: Played, error: LaurelsError) -> None:
        try:
            self._on_refused(played, error)
        except Exception:
            log.exception("`on_refused` failed")
        self._settle(number, "refused").error = error

    def _settle(self, number: int, outcome: Outcome) -> Screen:
        screen = self._submitting.get(number, Screen())
        if self._device.holds(number):
            self._device.remove(number)
            screen.outcome = outcome
        return screen


def _stops_everything(error: LaurelsError | None) -> bool:
    return error is not None and (error.code == "unreachable" or isinstance(error, NotSignedIn))
