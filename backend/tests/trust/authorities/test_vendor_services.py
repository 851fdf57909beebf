"""Certificates that Intel and AMD serve online, from a stand-in on loopback."""

import base64
import hashlib
import json
import logging
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.authorities import authority, endorsement, trust
from tests.support.loopback import Answer, loopback_site
from trustbench.settings import Settings
from trustbench.trust.authorities import check_ek, online

NOW = datetime(2030, 1, 1, tzinfo=UTC)
KEY = rsa.generate_private_key(65537, 2048)
MODULUS = KEY.public_key().public_numbers().n.to_bytes(256)
ROOT = authority("Advanced Micro Devices test root")


def amd_path(hashed):
    return "/pki/aia/" + hashlib.sha256(hashed).hexdigest()[:32].upper()


AMD_PATH = amd_path(bytes.fromhex("00002222 00010001") + MODULUS)


@pytest.fixture
def site():
    with loopback_site() as site:
        yield site


@pytest.fixture
def check(session, site):
    trust(session, ROOT.der)
    on = Settings(amd_ek_url=f"{site.url}/pki/aia", intel_ek_url=f"{site.url}/ekcertservice/")

    def check(certificate=None, vendor="AMD", key=KEY, settings=on, now=NOW):
        public = key.public_key()
        return check_ek(session, certificate, [], public, vendor, settings=settings, now=now)

    return check


def issuer_at(url):
    method = x509.AuthorityInformationAccessOID.CA_ISSUERS
    access = x509.AccessDescription(method, x509.UniformResourceIdentifier(url))
    return [x509.AuthorityInformationAccess([access])]


def test_amd_serves_the_certificate_and_its_issuer_once(site, check, caplog):
    caplog.set_level(logging.INFO)
    issuer = authority("PRG-TEST", ROOT)
    ek = endorsement(issuer, "AMD", key=KEY, extensions=issuer_at(f"{site.url}/pki/aia/AB12"))
    site.answers = {AMD_PATH: Answer(ek.der), "/pki/aia/AB12": Answer(issuer.der)}
    for certificate in None, ek.der:
        assert not check(certificate, settings=Settings()).trusted
    assert site.requests == []
    assert check().trusted
    assert check().trusted
    assert site.requests == [AMD_PATH, "/pki/aia/AB12"]
    assert AMD_PATH not in caplog.text


def test_amd_serves_ecc_certificates(site, check):
    ek = endorsement(ROOT, "AMD")
    point = ek.key.public_key().public_numbers()
    hashed = bytes.fromhex("00004444") + point.x.to_bytes(32) + point.y.to_bytes(32)
    site.answers[amd_path(hashed)] = Answer(ek.der)
    assert check(key=ek.key).trusted


def test_intel_serves_json(session, site, check):
    root = authority("Intel test root")
    trust(session, root.der)
    name = base64.urlsafe_b64encode(hashlib.sha256(MODULUS + b"\x01\x00\x01").digest()).decode()
    text = base64.urlsafe_b64encode(endorsement(root, "INTC", key=KEY).der).decode()
    body = json.dumps({"pubhash": name, "certificate": text.replace("=", "%3D")})
    site.answers["/ekcertservice/" + name.replace("=", "%3D")] = Answer(body.encode())
    assert check(vendor="INTC").trusted


def test_a_served_certificate_is_checked_like_any_other(site, check):
    site.answers[AMD_PATH] = Answer(endorsement(authority("Other"), "AMD", key=KEY).der)
    assert "does not chain" in check().reason


@pytest.mark.parametrize(
    "url",
    [
        "{other}/pki/aia/AB",
        "{site}/private",
        "{site}/pki/aia2/AB",
        "{site}/pki/aia/../../private",
        "{site}/pki/aia/%2e%2e%2fprivate",
        "{site}/pki/aia/AB?query",
        "AB",
    ],
)
def test_an_address_in_a_certificate_must_lie_under_the_configured_one(site, check, url):
    with loopback_site() as other:
        extensions = issuer_at(url.format(site=site.url, other=other.url))
        ek = endorsement(authority("Issuer", ROOT), "AMD", key=KEY, extensions=extensions)
        assert not check(ek.der).trusted
        assert site.requests == other.requests == []


def test_a_certificate_that_is_missing_is_asked_for_daily(site, check):
    verdict = check()
    assert (verdict.retry, "serves none" in verdict.reason) == (False, True)
    site.answers[AMD_PATH] = Answer(endorsement(ROOT, "AMD", key=KEY).der)
    assert not check(now=NOW + timedelta(hours=23)).trusted
    assert check(now=NOW + timedelta(hours=25)).trusted


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (Answer(status=503), "status 503"),
        (Answer(status=302, headers={"Location": "/elsewhere"}), "status 302"),
        (Answer(bytes(70_000)), "more than 65,536 bytes"),
        (Answer(b"<html>"), "other than a certificate"),
        (Answer(b'{"certificate": 1}'), "other than a certificate"),
        (Answer(b"0", stalls=True), "did not answer within"),
    ],
)
def test_a_failing_service_means_later(site, check, monkeypatch, answer, reason):
    if answer.stalls:
        monkeypatch.setattr(online, "TIMEOUT_SECONDS", 0.3)
    site.answers[AMD_PATH] = answer
    verdict = check()
    assert (verdict.trusted, verdict.retry) == (False, True)
    assert reason in verdict.reason
    assert set(site.requests) <= {AMD_PATH}


@pytest.mark.parametrize(
    ("name", "requests"),
    [("A_1.cer", ["/mirror/A_1.cer"]), ("..", []), ("a.cer?b", []), ("%2e%2e%2fa", [])],
)
def test_an_intel_issuer_is_asked_of_the_operators_folder_only(site, session, name, requests):
    root = authority("Intel test root")
    trust(session, root.der)
    issuer = authority("Product 1", root)
    site.answers = {"/mirror/A_1.cer": Answer(issuer.der)}
    settings = Settings(intel_issuer_urls=f"{site.url}/mirror")
    with loopback_site() as named:
        ek = endorsement(issuer, "INTC", extensions=issuer_at(f"{named.url}/certs/{name}"))
        verdict = check_ek(session, ek.der, [], ek.key.public_key(), "INTC", settings=settings)
    assert (verdict.trusted, site.requests, named.requests) == (bool(requests), requests, [])
