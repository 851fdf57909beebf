"""An owner is told why a run stays `bound`, and the operator what would mend it."""

import pytest
from click.testing import CliRunner

from tests.support.authorities import authority, endorsement, trust
from tests.support.chips import Chip, Host
from trustbench.settings import Settings
from trustbench.trust.authorities import check_ek, cli


@pytest.fixture
def run(database_url):
    runner = CliRunner(env={"TRUSTBENCH_DATABASE_URL": database_url}, catch_exceptions=False)
    return lambda *arguments: runner.invoke(cli.trust, list(map(str, arguments)))


def test_the_remedy_follows_what_the_instance_lacks(client, work, run, tmp_path):
    maker = authority("A factory that its owner named")
    host = Host(client, chip=Chip(maker))
    host.prove()
    host.run()
    run_id = host.submit()

    def shown():
        work()
        answer = client.get(f"/api/v1/runs/{run_id}/trust")
        assert "owner named" not in answer.text
        assert host.standing()["trust"]["suites"] == answer.json()["suites"]
        return answer.json()["suites"][0]

    def add(issued):
        (tmp_path / "ca.pem").write_bytes(issued.pem)
        assert run("import", tmp_path / "ca.pem", "--vendor", "AMD").exit_code == 0

    assert shown()["tier"] == "bound"
    assert "trusts no authority for this TPM's maker" in shown()["remedy"]
    add(authority("Another factory"))
    assert "trustbench trust check --run" in shown()["remedy"]
    checked = run("check", "--run", run_id)
    assert checked.exit_code == 1
    assert "Missing issuer: A factory that its owner named" in checked.output
    add(maker)
    assert (shown()["tier"], shown()["remedy"]) == ("verified", None)
    assert run("check", "--run", run_id).exit_code == 0


def test_a_chip_without_a_certificate_is_pointed_to_its_makers_service(session):
    key = authority("Any").key.public_key()
    remedies = [
        check_ek(session, None, [], key, vendor, settings=Settings()).remedy
        for vendor in ("INTC", "AMD", "IFX")
    ]
    assert "TRUSTBENCH_INTEL_EK_URL" in remedies[0]
    assert "TRUSTBENCH_AMD_EK_URL" in remedies[1]
    assert remedies[2] is None


def test_check_judges_every_file_and_names_the_bad_ones(run, session, tmp_path, monkeypatch):
    root = authority("Infineon test root")
    trust(session, root.pem)
    session.commit()
    good = endorsement(root)
    files = {
        "nv.bin": b"\x10\x01\x00\x00\x00" + good.der + b"\xff" * 40,
        "windows.pem": good.pem.decode().replace("\n", "\r\n").encode("utf-16"),
        "root.pem": root.pem,
        "cut.der": good.der[:200],
        "notes.txt": b"hello",
        "other.pem": endorsement(authority("Lab\x1b[2J")).pem,
    }
    monkeypatch.chdir(tmp_path)
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)

    assert run("check", "nv.bin", "windows.pem").exit_code == 0
    checked = run("check", *files, "absent", "--run", "nothing")
    assert checked.exit_code == 1
    assert checked.output.count(": trusted.") == 2
    for cause in "cut short", "no certificate in PEM", "No such file", "no such run", "issuer: Lab":
        assert cause in checked.output
    assert "\x1b" not in checked.output
    assert "all authorities' certificates" in run("check", "root.pem").stderr
    assert run("check").exit_code == 2
