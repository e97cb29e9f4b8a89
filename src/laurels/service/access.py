"""Turns a credential into a caller, and issues credentials.

Keys are random, so one fast hash is enough to store them. A key names its game, and a token names it as its
audience, so each is checked against that game's own keys and secrets alone.
"""

import hmac
import secrets
from collections import OrderedDict
from hashlib import sha256
from typing import Any

import jwt

from laurels.domain.callers import Caller
from laurels.domain.errors import Conflict, Forbidden, Invalid, NotFound, Unauthenticated
from laurels.domain.ids import checked_player
from laurels.domain.moments import SECOND_MS, Clock, from_ms
from laurels.service.catalog import Catalog
from laurels.service.fresh import Fresh
from laurels.service.sessions import Sessions
from laurels.store import games
from laurels.store.database import Database
from laurels.store.games import Tenant
from laurels.wire.games import Key, NewKey, Secret, Token

KEY_PREFIX = "laurels_"
ALGORITHM = "HS256"
MAX_KEYS_PER_GAME = 200
MAX_CREDENTIAL_CHARS = 2048
MAX_CHECKED_TOKENS = 200_000
# The times are held against the service's own clock instead.
TOKEN_CHECKS: Any = {
    "require": ["sub", "aud", "exp"],
    "verify_exp": False,
    "verify_iat": False,
    "verify_nbf": False,
}

# Game, player, the secret that signed it, and when it is valid.
type Claims = tuple[str, str, str, int, int]


def key_digest(key: str) -> bytes:
    return sha256(key.encode()).digest()


def new_secret() -> str:
    return secrets.token_hex(32)


class Access:
    def __init__(self, db: Database, catalog: Catalog, clock: Clock) -> None:
        self._db, self._catalog, self._clock = db, catalog, clock
        self.sessions = Sessions(db, clock)
        self._admin = Fresh(self._load_admin, 1)
        self._checked_tokens: OrderedDict[bytes, Claims] = OrderedDict()

    async def caller(self, credential: str, game_id: str | None) -> Caller:
        """`game_id` is the game that the request names, if it names one."""
        if not 0 < len(credential) <= MAX_CREDENTIAL_CHARS:
            raise Unauthenticated("Send a key or a player token as `Authorization: Bearer …`.")
        digest = key_digest(credential)
        caller = None
        if credential.startswith(KEY_PREFIX):
            caller = await self._key_holder(credential, digest)
        elif credential.count(".") == 2 and credential.startswith("ey"):
            caller = await self._token_holder(credential, digest)
        if caller is None:
            return await self._admin_caller(credential, digest, game_id)
        if game_id is not None and game_id != caller.game.id:
            raise Forbidden(f"This credential belongs to game `{caller.game.id}`, and acts on no other.")
        return caller

    def forget_games(self) -> None:
        """The admin key may omit its game only while there is one."""
        self._admin.forget(None)

    async def keys(self, game_id: str) -> list[Key]:
        self._catalog.tenants.forget(game_id)
        return list((await self._catalog.tenant(game_id)).keys.values())

    async def add_key(self, game_id: str, new: NewKey) -> Key:
        if len(await self.keys(game_id)) >= MAX_KEYS_PER_GAME:
            raise Conflict(f"A game holds up to {MAX_KEYS_PER_GAME} keys. Delete one that is unused.")
        secret = f"{KEY_PREFIX}{new.role}_{game_id}_{secrets.token_hex(20)}"
        key = Key(secrets.token_hex(8), new.role, new.label, from_ms(self._clock()), secret)
        async with self._db.transaction() as tx:
            await games.add_key(tx, game_id, key, key_digest(secret))
        return key

    async def delete_key(self, game_id: str, key_id: str) -> None:
        async with self._db.transaction() as tx:
            if not key_id.isalnum() or not await games.delete_key(tx, game_id, key_id):
                raise NotFound(f"Game `{game_id}` has no key with this id. `GET …/keys` lists them.")
        self._catalog.tenants.forget(game_id)

    async def secret(self, game_id: str) -> Secret:
        return Secret((await self._catalog.tenant(game_id)).secrets[0])

    async def rotate_secret(self, game_id: str, keep_previous: bool) -> Secret:
        async with self._db.transaction() as tx:
            await games.rotate_secret(tx, game_id, secret := new_secret(), keep_previous)
        self._catalog.tenants.forget(game_id)
        return Secret(secret)

    async def issue_token(self, game_id: str, player_id: str, ttl_seconds: int) -> Token:
        expires = self._clock() // SECOND_MS + ttl_seconds
        claims = {"sub": checked_player(player_id), "aud": game_id, "exp": expires}
        token = jwt.encode(claims, _signing_key((await self.secret(game_id)).secret))
        return Token(token, from_ms(expires * SECOND_MS))

    async def _key_holder(self, key: str, digest: bytes) -> Caller | None:
        game_id = key[len(KEY_PREFIX) :].partition("_")[2].rpartition("_")[0][:65]
        tenant = await self._catalog.tenants.get(game_id)
        if tenant and digest not in tenant.keys:
            tenant = await self._catalog.tenants.reload(game_id)
        held = tenant.keys.get(digest) if tenant else None
        return Caller(held.role, f"key:{held.id}", tenant.game) if tenant and held else None

    async def _token_holder(self, token: str, digest: bytes) -> Caller | None:
        claims = self._checked_tokens.get(digest) or await self._check_token(token, digest)
        if claims is None:
            return None
        game_id, player_id, secret, valid_from_ms, expires_ms = claims
        tenant = await self._catalog.tenants.get(game_id)
        if not tenant or secret not in tenant.secrets:
            return None
        if not valid_from_ms <= self._clock() < expires_ms:
            raise Unauthenticated("The player token has expired, or is not valid yet. Get a new one.")
        return Caller("player", "player", tenant.game, player_id)

    async def _check_token(self, token: str, digest: bytes) -> Claims | None:
        try:
            audience = jwt.decode(token, options={"verify_signature": False}).get("aud")
        except jwt.InvalidTokenError:
            return None
        game_id = str(audience[0] if isinstance(audience, list) and len(audience) == 1 else audience)[:65]
        tenants = self._catalog.tenants
        claims = _verified(token, await tenants.get(game_id)) or _verified(
            token, await tenants.reload(game_id)
        )
        if claims:
            self._checked_tokens[digest] = claims
            if len(self._checked_tokens) > MAX_CHECKED_TOKENS:
                self._checked_tokens.popitem(last=False)
        return claims

    async def _admin_caller(self, key: str, digest: bytes, game_id: str | None) -> Caller:
        admin_digest, only_game = await self._admin.get(None)
        if not hmac.compare_digest(digest, admin_digest) and not await self.sessions.is_open(key):
            raise Unauthenticated("The credential is unknown or revoked. Check that it was copied whole.")
        game_id = only_game if game_id is None else game_id
        return Caller(
            "admin", "admin", None if game_id is None else (await self._catalog.tenant(game_id)).game
        )

    async def _load_admin(self, _: None) -> tuple[bytes, str | None]:
        installation = await games.installation(self._db)
        first = await games.page(self._db, "", 2)
        return installation.admin_key_digest if installation else b"", first[0].id if len(
            first
        ) == 1 else None


def _signing_key(secret: str) -> jwt.Key:
    return jwt.Key.from_secret(secret, ALGORITHM)


def _verified(token: str, tenant: Tenant | None) -> Claims | None:
    if tenant is None:
        return None
    for secret in tenant.secrets:
        try:
            claims = jwt.decode(token, _signing_key(secret), options=TOKEN_CHECKS, audience=tenant.game.id)
            valid = int(float(claims.get("nbf", 0)) * SECOND_MS), int(float(claims["exp"]) * SECOND_MS)
            return tenant.game.id, checked_player(claims["sub"]), secret, *valid
        except jwt.InvalidSignatureError:
            continue
        except jwt.InvalidTokenError, Invalid, ValueError, TypeError, OverflowError:
            raise Unauthenticated(
                f"A player token must be signed with {ALGORITHM} and carry a valid `sub`, `aud` and `exp`."
            ) from None
    return None
