"""The agent and the service, with swtpm made to answer as real chips do."""

import base64
import json
import os
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from tests.support import swtpm
from tests.support.authorities import authority, endorsement, trust
from tests.support.machines import Machine, tier
from tests.support.programs import tpm_proxy
from tests.support.runs import encode
from tests.support.shared_data import DATA, needs_data
from trustbench.trust.keys import AttestationKey
from trustbench.trust.messages import SignedQuote
from trustbench.trust.models import Activation
from trustbench.trust.structures import BadEvidence, read_public

WITHOUT_ECC = {"algorithms": "1 4 5 6 8 b 14 17 25 43"}
# A SHA-1 bank and the AES erratum; and a chip that refuses its own signatures.
FEW = ("NTC/1.3.0.1/10cf", "STM/73.4.")


def tpmscan_kinds():
    """All 32 under `make test-chips`."""
    file = DATA / "tpmscan" / "chips.jsonl"
    kinds = map(json.loads, file.read_text().splitlines() if file.exists() else [])
    wanted = "" if os.environ.get("TRUSTBENCH_ALL_CHIPS") else FEW
    return [pytest.param(kind, id=kind["run"]) for kind in kinds if kind["run"].startswith(wanted)]


@pytest.fixture
def whole_run(tmp_path, url, work, latest):
    """Runs and submits on an imitated chip. Gives the payload and the evidence."""

    def whole_run(chip):
        (tmp_path / "chip.json").write_text(json.dumps(chip))
        with tpm_proxy("--chip", tmp_path / "chip.json", "--untimed") as tpm:
            machine = Machine(tmp_path, None, tpm, url, work)
            flags = ["--suite", "tpm,task", "--profile", "quick", "--tpm", tpm, "--out", "r"]
            machine.agent("run", *flags, "--submit", url, "--yes")
        status, trusted = latest()
        assert (status, trusted["evidence"], tier(latest)) == ("accepted", "checked", "bound")
        file = json.loads((tmp_path / "r").read_text())
        return [json.loads(base64.b64decode(each["payload"])) for each in (file, file["evidence"])]

    return whole_run


def measured(run):
    return {each["metric"] for each in run["measurements"] if each["status"] == "ok"}


@needs_data
@pytest.mark.parametrize("kind", tpmscan_kinds())
def test_each_kind_gives_a_whole_run_with_accepted_evidence(kind, whole_run):
    # A chip maker's name over a socket is quarantined, and rightly, so swtpm keeps its own.
    run, _ = whole_run(kind | {"manufacturer": None, "vendor_string_hex": None})
    assert run["tpm"]["firmware"] == kind["firmware"]
    assert {"tpm.pcr-extend", "tpm.unseal", "task.unlock"} <= measured(run)
    assert ("task.unlock-systemd" in measured(run)) == bool(kind["curves"])


def test_a_chip_without_ecc_is_bound_by_an_rsa_key(whole_run):
    run, evidence = whole_run(WITHOUT_ECC)
    assert {"tpm.hmac.sha256", "tpm.encrypt.aes-128-cfb", "tpm.seal"} <= measured(run)

    key = AttestationKey.read(base64.b64decode(evidence["tpm"]["key"]))
    quote = evidence["tpm"]["quote"]
    assert key.open(SignedQuote(**quote)).data.hex() == evidence["run"]
    attest, signature = (base64.b64decode(quote[name]) for name in ("attest", "signature"))
    for change in ({"attest": encode(attest + b"\0")}, {"signature": encode(signature[:64])}):
        with pytest.raises(BadEvidence, match="not signed by the attestation key"):
            key.open(SignedQuote(**quote | change))


def test_another_banks_figures_are_kept_apart(whole_run, client, latest):
    run, _ = whole_run({"pcr_banks": ["sha384"]})
    assert {"tpm.quote.ecdsa-p256", "task.unlock", "task.unlock-systemd"} <= measured(run)
    stored = client.get(f"/api/v1/runs/{latest()[1]['id']}").json()["measurements"]
    params = [each["params"] for each in stored if each["metric"].startswith("tpm.pcr-")]
    assert params == [{"bank": "sha384"}] * 2


NONCE = b"a maker's nonce"
# The same template with the attribute noDA.
OWN_L1 = swtpm.TEMPLATE_L1[:6] + b"\x04" + swtpm.TEMPLATE_L1[7:]


@pytest.mark.parametrize(
    ("stored", "template"),
    [
        ({3: NONCE, 4: OWN_L1}, OWN_L1[:-256] + NONCE.ljust(256, b"\0")),
        ({4: OWN_L1}, OWN_L1),
        ({4: b"not a template"}, swtpm.TEMPLATE_L1),
        ({4: OWN_L1}, swtpm.TEMPLATE_L1),
        ({11: NONCE}, swtpm.TEMPLATE_L2[:-66] + NONCE.ljust(32, b"\0") + swtpm.TEMPLATE_L2[-34:]),
    ],
    ids=["nonce and template", "template", "junk", "another key's template", "P-256 nonce"],
)
def test_an_ek_is_derived_as_its_maker_says_in_nv(machine, latest, session, stored, template):
    maker, owner = authority("A maker"), machine.owner
    trust(session, maker.pem, "IBM")
    session.commit()
    owner.evict(swtpm.RSA_EK)
    owner.undefine(swtpm.RSA_CERTIFICATE)
    owner.undefine(swtpm.ECC_CERTIFICATE)
    key = read_public(owner.ek(template)).key
    issued = endorsement(maker, "IBM", key=SimpleNamespace(public_key=lambda: key))
    for index, content in {**stored, 10 if 11 in stored else 2: issued.der}.items():
        owner.store(0x01C00000 + index, content)
    before = owner.contents()
    machine.run("--profile", "quick", "--submit", machine.url, "--yes")
    assert (tier(latest), owner.contents()) == ("verified", before)


@needs_data
@pytest.mark.parametrize("name", ["adl", "mtl"])
def test_intels_chain_reaches_the_service_whole(machine, session, name):
    chain = (DATA / "field" / "ek" / f"{name}-nv-chain.bin").read_bytes()
    for number, at in enumerate(range(0, len(chain), 2048)):
        machine.owner.store(0x01C00100 + number, chain[at : at + 2048])
    machine.run("--profile", "quick", "--submit", machine.url, "--yes")
    assert session.scalar(sa.select(Activation.intermediates)) == chain
