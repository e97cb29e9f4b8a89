"""Where a data folder's server listens, left in that folder for commands on the same machine."""

import logging
import os
from pathlib import Path

import msgspec

from laurels.settings import Settings

FILE_NAME = "server.json"

log = logging.getLogger(__name__)


class Whereabouts(msgspec.Struct, omit_defaults=True):
    """`certificate` is the path of the one that the server shows, which need not name this address."""

    url: str
    certificate: str | None = None
    cluster: bool = False


def leave_whereabouts(settings: Settings) -> None:
    if settings.no_http or not settings.admin_key_file.exists():
        return
    url = (
        f"{settings.url.rpartition(':')[0]}:{settings.mtls_port}" if settings.tls_client_ca else settings.url
    )
    certificate = str(settings.tls_cert.absolute()) if settings.tls_cert else None
    found = Whereabouts(url, certificate, bool(settings.database))
    fresh = (settings.data / FILE_NAME).with_suffix(f".{os.getpid()}")
    try:
        fresh.write_bytes(msgspec.json.encode(found))
        fresh.replace(settings.data / FILE_NAME)
    except OSError as error:
        log.warning("commands will need --url", extra={"cause": str(error)})


def whereabouts(folder: Path) -> Whereabouts | None:
    try:
        return msgspec.json.decode((folder / FILE_NAME).read_bytes(), type=Whereabouts)
    except OSError, msgspec.DecodeError:
        return None
