"""Asks a studio's social service for a player's friends.

A slow or failing one costs its own game a bounded number of open calls, and is given a rest.
"""

import hmac
import logging
import secrets
from collections import Counter

from msgspec import DecodeError

from laurels.domain.errors import Overloaded, TryLater
from laurels.domain.moments import SECOND_MS, Clock
from laurels.service.catalog import Catalog
from laurels.service.outbound import NoAnswer, Outbound, signed, signing_secret
from laurels.wire.base import decoder, encode
from laurels.wire.players import MAX_FRIENDS
from laurels.wire.social import FriendsAnswer, FriendsQuestion

ANSWER_SECONDS = 2.0
MAX_ANSWER_BYTES = 2**20
MAX_CALLS = 1024
MAX_CALLS_PER_GAME = 128
FAILURES_BEFORE_REST = 5
REST_SECONDS = 5

decode_answer = decoder(FriendsAnswer).decode
log = logging.getLogger(__name__)


class Social:
    def __init__(self, catalog: Catalog, outbound: Outbound, clock: Clock) -> None:
        self._catalog, self._outbound, self._clock = catalog, outbound, clock
        self._calls: Counter[str] = Counter()
        # By game: the URL, its failures in a row, and when the last was.
        self._failing: dict[str, tuple[str, int, int]] = {}

    async def secrets(self, game_id: str) -> list[str]:
        """They follow the game's token secrets through a rotation, and cannot sign a token."""
        tenant = await self._catalog.tenant(game_id)
        return [
            signing_secret(hmac.digest(each.encode(), b"friends_url", "sha256")) for each in tenant.secrets
        ]

    async def friends(self, game_id: str, url: str, player_id: str) -> list[str]:
        """Raises `TryLater` for anything but a sound answer."""
        body = await self._ask(game_id, url, encode(FriendsQuestion(game_id, player_id)))
        try:
            return decode_answer(body).friends
        except DecodeError, UnicodeDecodeError, RecursionError:
            raise _unavailable(
                game_id, f'must answer 200 with `{{"friends": […]}}`, of up to {MAX_FRIENDS} ids and 1 MiB'
            ) from None

    async def _ask(self, game_id: str, url: str, body: bytes) -> bytes:
        headers = signed(await self.secrets(game_id), "msg_" + secrets.token_hex(16), self._clock(), body)
        failures, failed_ms = self._failures(game_id, url)
        if failures >= FAILURES_BEFORE_REST and 0 <= self._clock() - failed_ms < REST_SECONDS * SECOND_MS:
            raise TryLater("The game's `friends_url` keeps failing. Try again later.", REST_SECONDS)
        if self._calls[game_id] >= MAX_CALLS_PER_GAME or self._calls.total() >= MAX_CALLS:
            raise Overloaded("Too many calls to `friends_url` are waiting for an answer. Try again.")
        self._calls[game_id] += 1
        try:
            answer = await self._outbound.post(url, headers, body, ANSWER_SECONDS, MAX_ANSWER_BYTES)
            if answer.status >= 500 or answer.status == 429:
                raise NoAnswer(f"answered {answer.status}")
        except NoAnswer as why:
            self._failing[game_id] = url, self._failures(game_id, url)[0] + 1, self._clock()
            raise _unavailable(game_id, str(why)) from None
        finally:
            self._calls -= Counter([game_id])
        # An answer that is wrong for one player is no reason to stop asking about the others.
        self._failing.pop(game_id, None)
        if answer.status != 200:
            raise _unavailable(game_id, f"answered {answer.status}")
        return answer.body or b""

    def _failures(self, game_id: str, url: str) -> tuple[int, int]:
        failing = self._failing.get(game_id)
        return failing[1:] if failing and failing[0] == url else (0, 0)


def _unavailable(game_id: str, why: str) -> TryLater:
    log.warning("friends_url failed", extra={"game": game_id, "cause": why})
    return TryLater(f"The game's `friends_url` {why}.")
