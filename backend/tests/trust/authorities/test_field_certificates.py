"""Real EK certificates that the public bundle alone leaves untrusted, through `trust check`."""

import dataclasses
import hashlib

import pytest
from click.testing import CliRunner

from tests.support.loopback import Answer, loopback_site
from tests.support.shared_data import DATA, needs_data
from trustbench.trust.authorities import cli
from trustbench.trust.authorities.bundles import certificates_in
from trustbench.trust.authorities.vendor_sites import PINNED_AUTHORITIES

pytestmark = needs_data

FIELD = DATA / "field" / "ek"
ALDER_LAKE = ["adl-ek.der", "adl-nv-chain.bin"]
METEOR_LAKE = ["mtl-ek.der", "mtl-nv-chain.bin"]
ALL = [*ALDER_LAKE, *METEOR_LAKE, "skylake-ek.der", "google-ek.pem"]


@pytest.fixture
def run(database_url, monkeypatch):
    monkeypatch.chdir(FIELD)
    runner = CliRunner(env={"TRUSTBENCH_DATABASE_URL": database_url}, catch_exceptions=False)
    return lambda *arguments, **env: runner.invoke(cli.trust, arguments, env=env)


def der(path, number=0):
    return certificates_in((FIELD / path).read_bytes())[number].der


@pytest.fixture
def vendors(monkeypatch):
    """Intel's and Google's sites on loopback, with the published files at their real paths."""
    older = DATA / "ek-roots"
    google = [e.der for e in certificates_in((older / "intermediates.pem").read_bytes())]
    google += [der(older / "roots" / "GOOG_tpm_ek_root_1.pem"), der("google-root.crt")]
    by_hash = {hashlib.sha256(each).hexdigest(): each for each in google}
    by_hash[PINNED_AUTHORITIES[0].fingerprint] = der("skylake-issuers.pem", 1)
    with loopback_site() as site:
        paths = ["/" + pinned.url.split("/", 3)[3] for pinned in PINNED_AUTHORITIES]
        pins = list(zip(paths, PINNED_AUTHORITIES, strict=True))
        site.answers = {path: Answer(by_hash[pinned.fingerprint]) for path, pinned in pins} | {
            "/content/OnDieCA/certs/ADL_00002820_ODCA_CA2.cer": Answer(der("adl-issuing.pem")),
            "/content/OnDieCA/certs/MTL_00003043_ODCA_CA2.cer": Answer(
                (FIELD / "mtl-issuing.pem").read_bytes()
            ),
            "/content/CRL/ekcert/SPTHEPIDPROD_EK_Platform_Public_Key.cer": Answer(
                der("skylake-issuers.pem")
            ),
        }
        moved = [dataclasses.replace(pinned, url=site.url + path) for path, pinned in pins]
        monkeypatch.setattr(cli, "PINNED_AUTHORITIES", moved)
        yield site


def fetch(run, site, *flags):
    for name in "roots", "intermediates":
        body = (FIELD / f"bundle-{name}.pem").read_bytes()
        site.answers[f"/{name}"] = Answer(body)
        flags += ("--url", f"{site.url}/{name}", "--sha256", hashlib.sha256(body).hexdigest())
    return run("fetch", *flags)


def test_all_are_trusted_after_the_documented_set_up(run, vendors):
    assert fetch(run, vendors, "--vendor-sites").exit_code == 0
    folders = f"{vendors.url}/content/OnDieCA/certs/,{vendors.url}/content/CRL/ekcert/"
    vendors.requests.clear()
    for _ in range(2):
        checked = run("check", *ALL, TRUSTBENCH_INTEL_ISSUER_URLS=folders)
        assert checked.exit_code == 0, checked.output
    assert checked.output.count("trusted for INTC") == 3
    assert "google-ek.pem: trusted. The EK certificate chains to an authority trusted for GOOG" in (
        checked.output
    )
    assert len(vendors.requests) == 3

    refused = run("check", "google-ek.pem", "google-ak.pem")
    assert refused.exit_code == 1
    assert "google-ak.pem: not trusted. The EK certificate was issued for another" in refused.output


def test_all_are_trusted_without_a_network_once_their_issuers_are_imported(run):
    issuers = ["adl-issuing.pem", "mtl-issuing.pem", "skylake-issuers.pem"]
    assert run("import", *issuers, "google-intermediate.crt", "google-root.crt").exit_code == 0
    assert run("check", *ALL).exit_code == 0


def test_with_the_bundle_alone_each_missing_issuer_is_named_and_nobody_is_asked(run, vendors):
    assert "No authority is trusted for this maker" in run("check", *ALDER_LAKE).output
    fetch(run, vendors)
    for files, issuer, advice in [
        (ALDER_LAKE, "P_ADL 00002820 Issuing CA", "ADL_00002820_ODCA_CA2.cer"),
        (METEOR_LAKE, "P_MTL SOC 00003043 Issuing CA", "set TRUSTBENCH_INTEL_ISSUER_URLS=https"),
        (ALDER_LAKE[:1], "CSME ADL PTT", "0x01C00100"),
        (["skylake-ek.der"], "SPTH_EPID_PROD", "TRUSTBENCH_INTEL_ISSUER_URLS"),
        (["skylake-ek.der", "skylake-issuers.pem"], "TPM EK root cert", "--vendor-sites"),
        (["google-ek.pem"], "EK/AK CA Intermediate", "--vendor-sites"),
    ]:
        checked = run("check", *files)
        assert checked.exit_code == 1
        assert issuer in checked.output.split("Missing issuer:")[1].splitlines()[0]
        assert advice in checked.output
    assert vendors.requests == ["/roots", "/intermediates"]


def test_a_vendors_site_can_add_only_what_is_pinned(run, vendors):
    root, missing = list(vendors.answers)[:2]
    vendors.answers[root] = Answer(der("adl-issuing.pem"))
    del vendors.answers[missing]
    fetched = fetch(run, vendors, "--vendor-sites")
    assert fetched.exit_code == 1
    assert "is not the certificate with SHA-256" in fetched.stderr
    assert "status 404" in fetched.stderr
    assert [run("check", *files).exit_code for files in (ALDER_LAKE, ["google-ek.pem"])] == [1, 0]
