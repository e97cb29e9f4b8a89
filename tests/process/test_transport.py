"""TLS, and bodies that are too large or too slow."""

import asyncio
import ipaddress
import ssl
from datetime import UTC, datetime, timedelta

import httpx2
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from laurels.domain.errors import CannotStart
from laurels.http import api
from tests.harness import ADMIN_KEY, InProcess
from tests.services import free_port


def certificate(folder, name, issuer=None):
    """Writes NAME.crt and NAME.key, and returns what it takes to issue with them."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    issuer_name, issuer_key = issuer or (subject, key)
    signed = (
        x509.CertificateBuilder(
            issuer_name, subject, key.public_key(), 1, now - timedelta(1), now + timedelta(1)
        )
        .add_extension(x509.BasicConstraints(ca=not issuer, path_length=None), critical=True)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False
        )
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), False)
        .add_extension(x509.KeyUsage(True, False, False, False, False, not issuer, False, False, False), True)
        .sign(issuer_key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    (folder / f"{name}.crt").write_bytes(signed.public_bytes(pem))
    (folder / f"{name}.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return subject, key


async def test_servers_need_a_client_certificate_and_players_do_not(tmp_path, clock):
    authority = certificate(tmp_path, "ca")
    for name, issuer in (
        ("service", authority),
        ("game", authority),
        ("stranger", certificate(tmp_path, "other")),
    ):
        certificate(tmp_path, name, issuer)
    files = {
        "tls_cert": tmp_path / "service.crt",
        "tls_key": tmp_path / "service.key",
        "tls_client_ca": tmp_path / "ca.crt",
    }

    async def call(port, key, shown=None, path="/v1/boards", body=None):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(tmp_path / "ca.crt")
        if shown:
            context.load_cert_chain(tmp_path / f"{shown}.crt", tmp_path / f"{shown}.key")
        async with httpx2.AsyncClient(
            verify=context, trust_env=False, headers={"authorization": f"Bearer {key}"}
        ) as http:
            return await http.request("POST" if body else "GET", f"https://127.0.0.1:{port}{path}", json=body)

    async with InProcess(
        clock, data=tmp_path / "data", mtls_port=(certified := free_port()), **files
    ) as service:
        keys = {
            role: (await call(certified, ADMIN_KEY, "game", "/v1/games/default/keys", {"role": role})).json()[
                "key"
            ]
            for role in ("public", "server")
        }
        assert [(await call(service.port, keys[role])).status_code for role in keys] == [200, 403]
        assert (await call(certified, keys["server"], "game")).status_code == 200
        for shown in (None, "stranger"):
            with pytest.raises((httpx2.TransportError, ssl.SSLError)):
                await call(certified, keys["server"], shown)

    with pytest.raises(CannotStart, match="--tls"):
        await InProcess(
            clock, data=tmp_path / "data", **files | {"tls_key": tmp_path / "game.key"}
        ).__aenter__()


async def status_of(service, framing, *parts):
    reader, writer = await asyncio.open_connection("127.0.0.1", service.port)
    writer.write(
        f"POST /v1/boards HTTP/1.1\r\nauthorization: Bearer {ADMIN_KEY}\r\n{framing}\r\n\r\n".encode()
    )
    writer.write(b"".join(parts))
    status = int((await reader.readline()).split()[1])
    writer.close()
    return status


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


async def test_bodies_are_held_to_their_size_however_they_are_framed(embedded):
    full = b'{"id":"b"}'.ljust(4 * 2**20)
    assert await status_of(embedded, f"content-length: {len(full)}", full) == 201
    assert await status_of(embedded, f"content-length: {2**40}") == 413
    assert (
        await status_of(embedded, "transfer-encoding: chunked", chunk(b'{"id"'), chunk(b':"c"}'), chunk(b""))
        == 201
    )
    assert await status_of(embedded, "transfer-encoding: chunked", chunk(full), chunk(b" ")) == 413
    assert await status_of(
        embedded, "content-length: 1\r\ntransfer-encoding: chunked", chunk(full), chunk(b" ")
    ) in (400, 413)
    assert await status_of(
        embedded, "transfer-encoding: chunked\r\ncontent-length: 1", chunk(full), chunk(b" ")
    ) in (400, 413)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(api, "BODY_SECONDS", 0.05)


async def test_a_stalled_body_is_cut_off(impatient, embedded):
    assert await status_of(embedded, "content-length: 100", b'{"id":') == 408
    assert await status_of(embedded, "transfer-encoding: chunked", chunk(b"{")) == 408
