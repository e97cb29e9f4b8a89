"""Makes calls as one player: with the token that the game was given, or as a guest."""

import re
from base64 import urlsafe_b64decode
from collections.abc import Callable
from dataclasses import replace

from msgspec import json

from laurels.client.device import Device
from laurels.client.errors import LaurelsError, Refused
from laurels.client.exchange import Call, Connection, Steps
from laurels.wire.guests import Guest, GuestSecret, NewGuest


class NotSignedIn(LaurelsError):
    """No fault of the call that needed it."""


def holder_of(key: str) -> tuple[str, str]:
    """The game and the player that a credential names. A public key names no player."""
    if public := re.fullmatch(r"laurels_public_(.+)_\w+", key):
        return public[1], ""
    try:
        claims = json.decode(urlsafe_b64decode(key.split(".")[1]))
        return "".join(claims["aud"]), claims["sub"]
    except LookupError, ValueError, TypeError:
        raise ValueError(
            "`key` must be a public key or a player token. Never ship any other key in a game."
        ) from None


class GuestCalls:
    """`on_erased` hears that the device's guest is gone, before a new one starts."""

    def __init__(
        self, connection: Connection, device: Device, on_erased: Callable[[LaurelsError], None]
    ) -> None:
        self._connection, self._device, self._on_erased = connection, device, on_erased

    def signed_in[T](self, use: Callable[[str], Steps[T]]) -> Steps[T]:
        """The service says when a token has expired, since the device's clock may be wrong."""
        guest = self._device.guest() or (yield from self.sign_in())
        try:
            return (yield from use(guest.token))
        except Refused as error:
            if error.status != 401:
                raise
        return (yield from use((yield from self.sign_in()).token))

    def sign_in(self) -> Steps[Guest]:
        known = self._device.guest()
        call = Call("POST", "/v1/guests", Guest, NewGuest())
        if known:
            call = replace(call, path="/v1/guests/token", body=GuestSecret(known.secret))
        try:
            guest = yield from self._connection.exchange(call)
        except LaurelsError as error:
            if error.code != "unknown_guest":
                raise NotSignedIn(error.problem, error.retry_after_seconds) from error
            self._on_erased(error)
            self._device.forget_guest()
            return (yield from self.sign_in())
        # Another copy of the game may have started a guest meanwhile.
        self._device.keep_guest(guest, replace=bool(known))
        return self._device.guest() or guest
