"""The connection to one primary or to a Cluster. Every failure becomes `IndexBehind`.

After one, calls fail at once until `connect` gets through again, so a server that hangs delays few callers.
"""

import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from hashlib import sha1
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

from redis import exceptions
from redis.asyncio import Redis, RedisCluster
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from laurels.domain.errors import CannotStart, IndexBehind

TIMEOUT_SECONDS = 3
OPTIONS: dict[str, Any] = {
    "protocol": 2,
    "socket_timeout": TIMEOUT_SECONDS,
    "socket_connect_timeout": TIMEOUT_SECONDS,
    "max_connections": 4096,
    # The follower repairs whatever a failed call leaves undone.
    "retry": Retry(NoBackoff(), 0),
}
DRIVER_ERRORS = (OSError, exceptions.RedisError, exceptions.RedisClusterException)
UNREACHABLE = "The index cannot be reached. Try again in a moment."

log = logging.getLogger(__name__)


class IndexFull(IndexBehind):
    pass


class Script:
    def __init__(self, name: str) -> None:
        folder = files("laurels.index.valkey")
        flags, _, body = folder.joinpath(f"{name}.lua").read_text("utf-8").partition("\n")
        self.text = "\n".join([flags, folder.joinpath("layout.lua").read_text("utf-8"), body])
        self.digest = sha1(self.text.encode(), usedforsecurity=False).hexdigest()


def _each_server(url: str) -> list[str]:
    """A URL may list several servers, with commas between them."""
    parts = urlsplit(url)
    login, at, hosts = parts.netloc.rpartition("@")
    scheme = parts.scheme.replace("valkey", "redis")
    return [parts._replace(scheme=scheme, netloc=login + at + host).geturl() for host in hosts.split(",")]


class Link:
    def __init__(self, url: str) -> None:
        self._url = url
        self._client: Any = None
        self.up = False

    async def connect(self) -> None:
        """Raises `CannotStart` if a server answers that cannot be used as it is set up."""
        try:
            # A Cluster's client follows failovers itself, and may know more nodes than the URL does.
            if not isinstance(self._client, RedisCluster):
                await self.close()
                self._client = await self._find_primary()
            memory = await self._memory()
        except ValueError:
            # Its text may quote the password.
            raise CannotStart("--valkey must be like valkey://:password@host:6379.") from None
        except (exceptions.AuthenticationError, exceptions.NoPermissionError) as error:
            raise CannotStart(f"Valkey refuses the login in --valkey: {error}") from None
        except DRIVER_ERRORS as error:
            raise IndexBehind(UNREACHABLE) from error
        # No key here expires, so the `volatile` policies never take one.
        if any(node["maxmemory"] and node["maxmemory_policy"].startswith("allkeys") for node in memory):
            raise CannotStart("Valkey may evict keys, which would falsify ranks. Set it to `noeviction`.")
        self.up = True

    async def _find_primary(self) -> Any:
        failure: Exception = exceptions.ReadOnlyError("every server in --valkey is a replica")
        for url in _each_server(self._url):
            client = Redis.from_url(url, **OPTIONS)
            try:
                facts = await client.info("cluster", "replication")
            except DRIVER_ERRORS as error:
                failure = error
                continue
            finally:
                await client.aclose()
            if facts.get("cluster_enabled"):
                return RedisCluster.from_url(url, dynamic_startup_nodes=False, **OPTIONS)
            if facts["role"] == "master":
                return Redis.from_url(url, **OPTIONS)
        raise failure

    async def _memory(self) -> list[dict[str, Any]]:
        if not isinstance(self._client, RedisCluster):
            return [await self._client.info("memory")]
        cluster = await self._client.initialize()
        return [await cluster.info("memory", target_nodes=node) for node in cluster.get_primaries()]

    async def used_bytes(self) -> int:
        return sum(node["used_memory"] for node in await self._guarded(self._memory))

    async def run(self, script: Script, key: bytes, *args: Any) -> Any:
        # Naming a key that never exists makes a Cluster refuse the script while its slot is on the move,
        # when either node would show it only some of the shard's keys.
        keys = 2, key, key + b"-never"
        try:
            return await self.call("EVALSHA", script.digest, *keys, *args)
        except exceptions.NoScriptError:
            return await self.call("EVAL", script.text, *keys, *args)

    async def call(self, *command: Any) -> Any:
        return await self._guarded(lambda: self._client.execute_command(*command))

    async def delete_all(self, prefix: str) -> None:
        async def delete() -> None:
            names = []
            async for name in self._client.scan_iter(f"{prefix}*", 1000):
                names.append(name)
                if len(names) == 1000:
                    await self._client.unlink(*names)
                    names = []
            if names:
                await self._client.unlink(*names)

        await self._guarded(delete)

    async def _guarded[T](self, work: Callable[[], Awaitable[T]]) -> T:
        if not self.up:
            raise IndexBehind(UNREACHABLE)
        try:
            return await work()
        except exceptions.NoScriptError:
            raise
        except exceptions.OutOfMemoryError as error:
            raise IndexFull("The index is out of memory. Try again later.") from error
        except DRIVER_ERRORS as error:
            if self.up:
                log.warning("Valkey failed", extra={"cause": repr(error)})
            self.up = False
            raise IndexBehind(UNREACHABLE) from error

    async def close(self) -> None:
        self.up = False
        if self._client is not None:
            with suppress(*DRIVER_ERRORS):
                await self._client.aclose()
