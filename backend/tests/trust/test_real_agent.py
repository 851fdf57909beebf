"""The agent, a certified swtpm behind a 20 ms delay, and the service over HTTP."""

import base64
import json
from types import SimpleNamespace

import pytest
import sqlalchemy as sa
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support import swtpm
from tests.support.authorities import authority, endorsement, trust
from tests.support.machines import tier
from tests.support.programs import tpm_proxy
from tests.test_worker import eventually, running
from trustbench.runs.models import Run
from trustbench.trust.models import Activation, Evidence


@pytest.mark.usefixtures("trusted")
def test_a_run_arrives_verified_and_witnessed(machine, latest, session, database_url, tmp_path):
    machine.work = lambda: None
    before = machine.owner.contents()
    with running("worker", database_url, tmp_path), running("beat", database_url, tmp_path):
        machine.run("--submit", machine.url, "--yes")
        eventually(lambda: latest()[1]["evidence"] == "checked")
    assert tier(latest) == "verified"
    witness = latest()[1]["witness"]
    assert (witness["status"], len(witness["quotes"])) == ("witnessed", 30)
    assert machine.owner.contents() == before
    assert len(session.scalar(sa.select(Evidence.compressed))) < 5000

    said = machine.submit()
    assert "TPM tier verified (tpm)." in said
    assert "Timing witnessed." in said


def test_without_the_authority_it_is_bound_and_one_activation_serves(machine, latest, session):
    machine.run()
    machine.submit()
    first = session.scalars(sa.select(Activation.activated_at)).all()
    machine.run()
    machine.submit("--tpm", "device:/no/tpm/is/needed")
    assert (tier(latest), latest()[1]["witness"]["status"]) == ("bound", "witnessed")
    said = machine.submit()
    assert "does not chain" in said
    assert "To verify This instance trusts no authority" in said
    assert session.scalars(sa.select(Activation.activated_at)).all() == first


def test_a_run_uploaded_from_elsewhere_is_bound_later(machine, latest):
    machine.run()
    assert "could not be tied to its hardware" in machine.submit(state="a laptop")
    assert tier(latest) == "signed"
    with tpm_proxy() as another:
        assert "not the TPM that quoted" in machine.submit("--tpm", another)
    machine.submit()
    assert tier(latest) == "bound"


def test_consent_names_the_evidence_and_no_evidence_leaves_it_out(machine, latest, session):
    machine.run()
    unasked = ("submit", "r", "--to", machine.url)
    assert "endorsement key and certificates" in machine.agent(*unasked, exit_code=3)
    said = machine.agent(*unasked, "--no-evidence", exit_code=3)
    assert "endorsement" not in said
    assert "--no-evidence --yes" in said
    assert "Tier signed." in machine.submit("--no-evidence")
    assert session.scalar(sa.select(Evidence.run_id)) is None
    machine.run("--no-evidence")
    assert "evidence" not in json.loads((machine.folder / "r").read_text())


@pytest.mark.usefixtures("trusted")
@pytest.mark.parametrize(
    ("evicted", "undefined", "expected"),
    [
        ([swtpm.RSA_EK, swtpm.ECC_EK], [], "verified"),
        ([], [swtpm.RSA_CERTIFICATE], "verified"),
        ([swtpm.ECC_EK], [swtpm.RSA_CERTIFICATE], "verified"),
        ([swtpm.RSA_EK, swtpm.ECC_EK], [swtpm.RSA_CERTIFICATE, swtpm.ECC_CERTIFICATE], "bound"),
    ],
    ids=["derived RSA", "persistent P-384", "derived P-384", "no certificate"],
)
def test_each_kind_of_ek_serves_and_nothing_is_left(machine, latest, evicted, undefined, expected):
    for handle in evicted:
        machine.owner.evict(handle)
    for index in undefined:
        machine.owner.undefine(index)
    before = machine.owner.contents()
    machine.run("--profile", "quick")
    machine.submit()
    assert tier(latest) == expected
    assert machine.owner.contents() == before


def test_a_chain_in_nv_is_sent_and_a_protected_certificate_is_not_tried(machine, latest, session):
    root = authority("A root")
    issuer = authority("An issuer on the die", root)
    trust(session, root.pem, "IBM")
    session.commit()
    point = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), machine.owner.p256_ek())
    issued = endorsement(issuer, "IBM", key=SimpleNamespace(public_key=lambda: point))
    machine.owner.undefine(swtpm.RSA_CERTIFICATE)
    machine.owner.store(swtpm.RSA_CERTIFICATE, bytes(300), counts_towards_lockout=True)
    machine.owner.store(0x01C0000A, issued.der + b"\xff" * 900)
    machine.owner.store(0x01C00100, issuer.der[:100])
    machine.owner.store(0x01C00101, issuer.der[100:])
    before = machine.owner.contents()
    machine.run("--profile", "quick", "--submit", machine.url, "--yes")
    assert tier(latest) == "verified"
    assert machine.owner.contents() == before


@pytest.mark.parametrize("fault", ["ActivateCredential=0x101", "PolicySecret=truncate"])
def test_a_failed_activation_keeps_the_run_and_leaves_nothing(machine, latest, fault):
    machine.owner.evict(swtpm.RSA_EK)
    before = machine.owner.contents()
    machine.run("--profile", "quick")
    with tpm_proxy("--tpm-port", str(machine.owner.port), "--fault", fault) as faulty:
        assert "could not be tied to its hardware" in machine.submit("--tpm", faulty)
    assert (tier(latest), machine.owner.contents()) == ("signed", before)


def test_two_hosts_on_one_tpm_are_one_device_persistent_ek_or_not(machine, session):
    machine.run("--profile", "quick", "--submit", machine.url, "--yes", state="one")
    machine.owner.evict(swtpm.RSA_EK)
    machine.run("--profile", "quick", "--submit", machine.url, "--yes", state="two")
    one, two = session.execute(sa.select(Run.host_id, Run.device_id))
    assert (one.host_id != two.host_id, one.device_id) == (True, two.device_id)


@pytest.mark.usefixtures("trusted")
def test_an_endorsement_password_lowers_the_tier_and_is_never_tried(machine, latest):
    machine.owner.set_endorsement_password()
    before = machine.owner.contents()
    machine.run("--submit", machine.url, "--yes")
    assert tier(latest) == "signed"
    assert "has a password" in latest()[1]["suites"][0]["reasons"][0]
    assert machine.owner.contents() == before


@pytest.mark.usefixtures("trusted")
def test_retries_and_failures_do_not_spoil_the_witness(machine, latest):
    faults = ["--fault", "Quote=retry,after=5,times=3", "--fault", "Quote=0x101,after=15,times=1"]
    with tpm_proxy("--tpm-port", str(machine.owner.port), "--delay", "Quote=20", *faults) as tpm:
        machine.tpm = tpm
        machine.run()
        machine.submit()
    file = json.loads((machine.folder / "r").read_text())
    chain = json.loads(base64.b64decode(file["evidence"]["payload"]))["tpm"]["chain"]
    assert sum(quote.get("disturbed", False) for quote in chain) == 2
    assert (tier(latest), latest()[1]["witness"]["status"]) == ("verified", "witnessed")


def halve(run):
    samples = run["measurements"][0]["samples_ns"]
    samples[:] = [sample // 2 for sample in samples]


def skew(run):
    samples = run["measurements"][0]["samples_ns"]
    total = sum(samples)
    halve(run)
    samples[-1] += total - sum(samples)


def claim(**facts):
    return lambda run: run["tpm"].update(facts)


@pytest.mark.usefixtures("trusted")
@pytest.mark.parametrize(
    ("change", "outcome", "reason"),
    [
        (claim(), "verified", "chains to an authority"),
        (halve, "quarantined", "disagree with the chip's signed clock"),
        (skew, "quarantined", "disagree with the chip's signed clock"),
        (claim(firmware="8217.4131.22.1"), "quarantined", "signed firmware version"),
        (claim(manufacturer="AMD", transport="device"), "bound", "another manufacturer"),
    ],
    ids=["unchanged", "halved", "skewed", "wrong firmware", "calls itself AMD"],
)
def test_what_an_owner_signs_and_quotes_again(machine, latest, change, outcome, reason):
    machine.run()
    machine.forge(change)
    machine.submit()
    assert reason in machine.submit()
    status = latest()[0]
    assert (tier(latest) if status == "accepted" else status) == outcome
