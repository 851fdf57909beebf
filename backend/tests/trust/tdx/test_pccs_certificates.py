"""A PCCS over TLS: which certificates are accepted, and what is said of the rest."""

import hashlib
import socket
import ssl
import subprocess
from datetime import UTC, datetime

import pytest

from tests.support.loopback import loopback_site
from tests.support.tdx import TdxPlatform
from trustbench.settings import Settings
from trustbench.trust.tdx import check_quote

DIGEST = hashlib.sha256(b"a run").digest()
KEY = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"


@pytest.fixture
def openssl(tmp_path):
    def openssl(line):
        subprocess.run(["openssl", *line.split()], cwd=tmp_path, check=True, capture_output=True)

    return openssl


@pytest.fixture
def check(session, tmp_path):
    def check(named=None, **changes):
        """Against a PCCS that shows `pccs.crt`."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tmp_path / "pccs.crt", tmp_path / "pccs.key")
        with loopback_site(context) as pccs:
            tdx = TdxPlatform(tmp_path / f"tdx-{pccs.server_port}", pccs)
            quote = tdx.quote(DIGEST)
            settings = Settings(
                **tdx.settings | changes, pccs_certificate=named and tmp_path / named
            )
            now = datetime(2030, 1, 1, tzinfo=UTC)
            verdict = check_quote(session, quote, DIGEST, settings=settings, now=now)
        assert verdict.trusted != verdict.retry
        assert "127.0.0.1" not in verdict.reason
        return verdict

    return check


def install(openssl, name="pccs"):
    """As the install script of Intel's PCCS does: self-signed, and without the host's name."""
    openssl(f"req -new {KEY} -keyout {name}.key -out {name}.csr -subj /O=Example")
    openssl(f"x509 -req -days 365 -in {name}.csr -signkey {name}.key -out {name}.crt")


def test_a_pccs_as_intel_installs_it_is_trusted_once_its_certificate_is_named(openssl, check):
    install(openssl)
    install(openssl, "other")
    for named in None, "other.crt":
        assert "certificate that is not trusted" in check(named).reason
    assert "TRUSTBENCH_PCCS_CERTIFICATE" in check().reason
    assert "cannot read a certificate" in check("pccs.key").reason
    openssl("x509 -in pccs.crt -outform der -out pccs.der")
    assert check("pccs.crt").trusted
    assert check("pccs.der").trusted


def test_an_authority_vouches_only_for_the_names_and_dates_that_it_certified(openssl, check):
    def issue(name, days=1):
        request = f"req -new {KEY} -keyout pccs.key -out pccs.csr -subj /O=PCCS"
        openssl(f"{request} -addext subjectAltName={name}")
        signer = "-CA ca.crt -CAkey ca.key -copy_extensions copy"
        openssl(f"x509 -req -days {days} -in pccs.csr {signer} -out pccs.crt")

    openssl(f"req -x509 {KEY} -keyout ca.key -out ca.crt -subj /CN=Authority")
    issue("IP:127.0.0.1")
    assert check("ca.crt").trusted
    issue("DNS:elsewhere.invalid")
    assert "for another host name" in check("ca.crt").reason
    assert check("pccs.crt").trusted
    issue("IP:127.0.0.1", days=-1)
    assert "has expired" in check("ca.crt").reason


def test_a_closed_port_and_plain_http_are_named(openssl, check):
    install(openssl)
    with socket.socket() as closed, loopback_site() as plain:
        closed.bind(("127.0.0.1", 0))
        closed_url = f"https://127.0.0.1:{closed.getsockname()[1]}"
        assert "refused the connection" in check(pccs_url=closed_url).reason
        assert "may not speak https" in check(pccs_url=plain.url.replace("http", "https")).reason
