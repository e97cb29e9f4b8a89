"""Every setting. Each is an option of `laurels serve`, and an environment variable `LAURELS_<NAME>`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from laurels.domain.errors import CannotStart
from laurels.domain.ids import MAX_SHARDS

MIN_ADMIN_KEY_CHARS = 32
MAX_WORKERS = 256


@dataclass(frozen=True, kw_only=True)
class Settings:
    data: Path = Path("laurels-data")
    """The folder for the database and the admin key."""

    host: str = "127.0.0.1"
    """The address to listen on. 0.0.0.0 lets other machines connect."""

    port: int = 8080
    """The port to listen on."""

    admin_key: str | None = field(default=None, repr=False)
    """Supplies or replaces the admin key. Prefer LAURELS_ADMIN_KEY, which other users cannot see."""

    demo: bool = False
    """Fill the game `demo` with made-up players who keep playing."""

    database: str | None = field(default=None, repr=False)
    """A postgresql:// URL, in place of SQLite. Needs --valkey. Prefer LAURELS_DATABASE for a password."""

    valkey: str | None = field(default=None, repr=False)
    """A valkey:// or redis:// URL of one server or any Cluster node. valkeys:// and rediss:// use TLS."""

    shards: int | None = None
    """How many shards a new database gets, 1 unless given. `laurels reshard` changes it later."""

    workers: int = 1
    """How many processes share the port. More than one needs --database."""

    no_http: Annotated[bool, Parameter(negative="")] = False
    """Only run background jobs and consume from Kafka. --metrics-port still listens."""

    kafka: str | None = None
    """Brokers as HOST:PORT, separated by commas. Scores are then queued there. Needs --database."""

    kafka_config: str | None = field(default=None, repr=False)
    """librdkafka properties for SASL and TLS: `name=value` lines, or the path of a file of them."""

    tls_cert: Path | None = None
    """A PEM certificate chain. With --tls-key, serves HTTPS."""

    tls_key: Path | None = None
    """The certificate's private key, in PEM."""

    tls_client_ca: Path | None = None
    """Accept admin, manager and server keys only on --mtls-port, with a certificate from this authority."""

    mtls_port: int = 8443
    """The port that asks for a client certificate."""

    metrics_port: int | None = None
    """Serve /metrics and /v1/status here as well, with no key. Further workers take the next ports."""

    metrics_host: str = "127.0.0.1"
    """The address of --metrics-port."""

    allow_private_urls: bool = False
    """Let webhooks and `friends_url` point at private and loopback addresses."""

    trusted_proxies: int = 0
    """How many proxies in front add to X-Forwarded-For. Guests are limited by the address behind them."""

    max_subscribers: int = 10_000
    """How many live streams one process holds open."""

    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """The least important messages to log."""

    def __post_init__(self) -> None:
        key = self.admin_key
        if key is not None and not (
            len(key) >= MIN_ADMIN_KEY_CHARS and all("!" <= char <= "~" for char in key)
        ):
            raise CannotStart(
                f"The admin key needs {MIN_ADMIN_KEY_CHARS} or more ASCII characters, and no space."
            )
        if bool(self.tls_cert) != bool(self.tls_key) or (self.tls_client_ca and not self.tls_cert):
            raise CannotStart("TLS needs both --tls-cert and --tls-key.")
        self._check_shape()

    def _check_shape(self) -> None:
        if self.database and not self.database.startswith(("postgresql://", "postgres://")):
            raise CannotStart("--database must start with postgresql://. For SQLite, give only --data.")
        if self.valkey and not self.valkey.startswith(("valkey://", "valkeys://", "redis://", "rediss://")):
            raise CannotStart("--valkey must start with valkey://, valkeys://, redis:// or rediss://.")
        if bool(self.database) != bool(self.valkey):
            raise CannotStart("--database and --valkey go together. Give both, or neither for SQLite.")
        if self.shards is not None and not 1 <= self.shards <= MAX_SHARDS:
            raise CannotStart(f"--shards must be 1 to {MAX_SHARDS}.")
        if not 1 <= self.workers <= MAX_WORKERS:
            raise CannotStart(f"--workers must be 1 to {MAX_WORKERS}.")
        for option, given in {
            "--shards": (self.shards or 1) > 1,
            "--workers": self.workers > 1,
            "--no-http": self.no_http,
            "--kafka": self.kafka,
        }.items():
            if given and not self.database:
                raise CannotStart(f"{option} needs --database and --valkey: SQLite serves one process.")
        if self.kafka_config and not self.kafka:
            raise CannotStart("--kafka-config needs --kafka.")

    @property
    def kafka_properties(self) -> dict[str, str]:
        text = self.kafka_config or ""
        if text and "=" not in text:
            try:
                text = Path(text).read_text("utf-8")
            except OSError, ValueError:
                raise CannotStart(
                    "--kafka-config is neither `name=value` lines nor a readable file."
                ) from None
        properties = {}
        for number, line in enumerate(text.splitlines(), 1):
            if line.strip() and not line.lstrip().startswith("#"):
                name, equals, value = line.partition("=")
                if not equals:
                    raise CannotStart(f"Line {number} of --kafka-config must be `name=value`.")
                properties[name.strip()] = value.strip()
        return properties

    @property
    def admin_key_file(self) -> Path:
        return self.data / "admin.key"

    @property
    def url(self) -> str:
        """Where this machine reaches the service."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"{'https' if self.tls_cert else 'http'}://{f'[{host}]' if ':' in host else host}:{self.port}"
