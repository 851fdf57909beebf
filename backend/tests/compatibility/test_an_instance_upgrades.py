"""`trustbench up` on a release's database, with its fleet, and on an agent's spool of that time."""

import json
import shutil
import subprocess

import httpx2
import pytest

from tests.compatibility import readings
from tests.compatibility.releases import each_release_with, missing, recorded
from tests.support.accounts import PASSWORD
from tests.support.parts import UP, data_folder, eventually, launched, trustbench
from tests.support.programs import AGENT
from trustbench.database import create_engine
from trustbench.embedded.postgres import running_postgres
from trustbench.operations import backups

pytestmark = each_release_with("instance.json")


@pytest.fixture(scope="module")
def data(release):
    """A data folder as the release left it: restored, and not migrated."""
    with data_folder() as folder:
        with running_postgres(folder) as url:
            engine = create_engine(url)
            backups.restore(engine, release / "database.backup")
            engine.dispose()
        yield folder


@pytest.fixture(scope="module")
def address(data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRUSTBENCH_METRICS_TOKEN", readings.METRICS_TOKEN)
        with launched([*UP, "--no-references"], data.parent, "running at") as (_, address):
            yield address


@pytest.fixture(scope="module")
def owner(address):
    with httpx2.Client(base_url=f"{address}/api/v1/", trust_env=False, timeout=60) as client:
        answer = client.post("session", json={"email": readings.OWNER, "password": PASSWORD})
        client.headers["X-CSRF-Token"] = answer.json()["csrf_token"]
        wait_for_the_worker(client)
        yield client


@pytest.fixture(scope="module")
def team(owner):
    return owner.get("teams").json()["teams"][0]["id"]


def wait_for_the_worker(client):
    def is_idle():
        headers = {"Authorization": f"Bearer {readings.METRICS_TOKEN}"}
        scrape = client.get(client.base_url.join("/metrics"), headers=headers).text
        return all(f'backlog{{queue="{name}"}} 0.0' in scrape for name in ("rollups", "fleets"))

    eventually(is_idle)


def agent(*words, **variables):
    return subprocess.run([AGENT, *words], env=variables, check=False).returncode


def test_it_holds_all_that_it_held(release, owner):
    assert missing(recorded(release, "instance")["holdings"], readings.holdings(owner)) == {}


def test_a_new_dump_has_the_old_ones_runs_and_fields(release, owner, data, tmp_path):
    held = recorded(release, "instance")["holdings"]
    [old] = (contents for path, contents in held.items() if path.startswith("dumps/"))
    assert trustbench("dump", "--data", data, "--out", tmp_path / "dump").exit_code == 0
    for file in (tmp_path / "dump").read_bytes(), owner.get("dumps/latest").content:
        assert set(old) - readings.dump_contents(file) == set()


def test_an_open_incident_goes_on_and_fails_the_gate(release, address, owner, team):
    def open_incidents():
        listed = owner.get(f"teams/{team}/incidents").json()["incidents"]
        return [each["id"] for each in listed if each["status"] == "open"]

    instance, before = recorded(release, "instance"), open_incidents()
    for file in instance["next_runs"]:
        assert owner.post("fleet/runs", json=file).status_code == 201
    wait_for_the_worker(owner)
    assert before
    assert open_incidents() == before

    gate = ["gate", "--server", address, "--team", team]
    token = {"TRUSTBENCH_API_TOKEN": instance["api_token"]}
    assert agent(*gate, **token) == 5
    assert agent(*gate, "--change", "bios=1.16", "--min-hosts", "3", **token) == 5
    assert agent(*gate, "--change", "bios=9.99", **token) == 6
    assert agent(*gate, TRUSTBENCH_API_TOKEN="wrong") == 1


def test_the_spool_is_delivered_whole(release, address, owner, team, tmp_path):
    state = shutil.copytree(release / "agent-state", tmp_path / "state")
    (state / "test-host.key").rename(state / "host.key").chmod(0o600)
    enrolment = state / "fleet" / "enrolment.json"
    enrolment.write_text(json.dumps(json.loads(enrolment.read_text()) | {"server": address}))
    spooled = [json.loads(file.read_bytes()) for file in (state / "fleet" / "spool").iterdir()]
    once = ["daemon", "--once", "--profile", "quick", "--only", "dcap.verify-cached"]
    variables = {"TRUSTBENCH_STATE": state, "TRUSTBENCH_TPM": f"device:{state}/none"}

    assert agent(*once, **variables) == 0
    assert list((state / "fleet" / "spool").iterdir()) == []
    assert [owner.post("fleet/runs", json=file).status_code for file in spooled] == [200, 200]

    [host] = owner.get(f"teams/{team}/hosts", params={"q": "spooling"}).json()["hosts"]
    assert not host["cloned"]
    owner.patch(f"teams/{team}/hosts/{host['id']}", json={"state": "revoked"}).raise_for_status()
    assert agent(*once, **variables) == 7
