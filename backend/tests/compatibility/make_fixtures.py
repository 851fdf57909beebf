"""Usage, in backend/: python -m tests.compatibility.make_fixtures RELEASE

Keeps what this release offers and writes in a new folder, for every later release to honour. The
agent measures a software TPM. The fleet's timings are made up, and no key or password here
protects anything.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from fastapi.testclient import TestClient
from sqlalchemy.orm import Session

from tests.compatibility import interface, readings
from tests.support import swtpm
from tests.support.accounts import make_token, signed_in
from tests.support.authorities import trust
from tests.support.chips import QUOTE
from tests.support.fleets import Fleet
from tests.support.parts import data_folder, part, served, trustbench
from tests.support.programs import AGENT, tpm_proxy
from tests.support.runs import measurement
from tests.support.site import Site
from trustbench.app import create_app
from trustbench.database import create_engine
from trustbench.embedded.postgres import running_postgres
from trustbench.migrate import migrate
from trustbench.settings import Settings

WARNING = "A TEST KEY. It is published, so never use it as a real host's.\n"
ROLLED_OUT = {f"slowed-{number}": {"quote": 150, "bios": "1.16"} for number in range(3)}


def add_a_verified_run(session, url, scratch, kept):
    trust(session, swtpm.manufacture(scratch), "IBM")
    session.commit()
    with (
        part("worker", log=scratch / "worker.log", database_url=url),
        part("beat", log=scratch / "beat.log", database_url=url),
        served(log=scratch / "api.log", database_url=url) as api,
        swtpm.running_swtpm(scratch / "state") as chip,
        tpm_proxy("--tpm-port", str(chip.port), "--delay", "Quote=20") as tpm,
    ):
        flags = ["--only", f"{QUOTE},tpm.random", "--tpm", tpm, "--state", scratch / "agent"]
        flags += ["--out", kept / "result.json", "--submit", str(api.base_url), "--yes"]
        subprocess.run([AGENT, "run", *flags], check=True)
    (kept / "test-host.key").write_text(WARNING + (scratch / "agent" / "host.key").read_text())


def add_public_runs(site):
    for chip, ms in ("amd", 90), ("intel", 120):
        site.fleet(chip, [ms] * 2, measurements=[measurement(QUOTE, [ms] * 3)])
    hidden = site.run("hidden")
    order = {"action": "hide", "selection": {"runs": [hidden]}}
    site.client.post("/api/v1/moderation/actions", json=order).raise_for_status()
    site.drain()


def add_a_fleet_with_an_incident(fleet):
    fleet.post("channels", kind="webhook", name="Pager", destination="https://hooks.invalid/")
    fleet.post("invitations", email="colleague@example.org", role="member")
    fleet.enrol(*ROLLED_OUT, "steady-0", "steady-1", "steady-2", site="ams")
    fleet.days(5)
    fleet.days(3, **ROLLED_OUT)
    # No test may find an alert that it would try to deliver.
    [channel] = fleet.get("channels")["channels"]
    path = f"{fleet.url}/channels/{channel['id']}"
    fleet.browser.patch(path, json={"enabled": False}).raise_for_status()


def next_days_runs(fleet):
    """Signed, but not sent."""
    files = []

    class Outbox:
        def post(self, path, json, headers):
            files.append(json)

    fleet.client, fleet.day = Outbox(), fleet.day + 1
    for host in fleet.ids:
        fleet.try_to_run(host, **ROLLED_OUT.get(host, {}))
    return files


def keep_a_spool(fleet, url, scratch, kept):
    """Of a host that enrolled, and then measured twice while the service was away."""
    variables = {"TRUSTBENCH_STATE": scratch / "member", "TRUSTBENCH_TPM": f"device:{scratch}/none"}
    with served(log=scratch / "api.log", database_url=url) as api:
        flags = ["--server", str(api.base_url), "--token", fleet.token, "--name", "spooling"]
        subprocess.run([AGENT, "enroll", *flags], env=variables, check=True)
    for _ in range(2):
        once = ["daemon", "--once", "--profile", "quick", "--only", "dcap.verify-cached"]
        assert subprocess.run([AGENT, *once], env=variables, check=False).returncode == 3
    state = shutil.copytree(scratch / "member", kept / "agent-state")
    (state / "fleet" / "daemon.lock").unlink()
    (state / "test-host.key").write_text(WARNING + (state / "host.key").read_text())
    (state / "host.key").unlink()


def keep_an_instance(url, session, scratch, kept):
    settings = Settings(database_url=url, rate_limits=False, metrics_token=readings.METRICS_TOKEN)
    add_a_verified_run(session, url, scratch, kept)
    with TestClient(create_app(settings)) as client:
        fleet = Fleet(client, session)
        fleet.owner.email, fleet.owner.is_operator = readings.OWNER, True
        session.commit()
        add_public_runs(Site(fleet.browser, session))
        add_a_fleet_with_an_incident(fleet)
        keep_a_spool(fleet, url, scratch, kept)
        token = make_token(session, fleet.team, fleet.owner)
        assert trustbench("dump", database_url=url).exit_code == 0
        owner = signed_in(client, session, fleet.owner)
        owner.base_url = "https://testserver/api/v1/"
        held = readings.holdings(owner)
    assert trustbench("backup", kept / "database.backup", database_url=url).exit_code == 0
    return {"api_token": token, "holdings": held, "next_runs": next_days_runs(fleet)}


def main(kept):
    kept.mkdir()
    with (
        tempfile.TemporaryDirectory() as scratch,
        data_folder() as data,
        running_postgres(data) as url,
        Session(engine := create_engine(url)) as session,
    ):
        migrate(engine)
        instance = keep_an_instance(url, session, Path(scratch), kept)
    commands = {
        "settings": interface.settings(),
        "service": interface.service_commands(),
        "agent": interface.agent_commands(),
        "agent_output": readings.agent_output(kept / "result.json"),
    }
    for name, content in ("instance", instance), ("commands", commands):
        (kept / f"{name}.json").write_text(json.dumps(content, indent=1) + "\n")
    (kept / "openapi.json").write_text(json.dumps(interface.openapi(), separators=",:") + "\n")


if __name__ == "__main__":
    main(Path(__file__).parent / sys.argv[1])
