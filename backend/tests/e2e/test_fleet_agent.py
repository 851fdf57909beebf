"""The real agent as a fleet's host, against the real service over a link that can fail."""

import json
import shutil
import socket
import socketserver
import subprocess
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPResponse
from pathlib import Path

import pytest
import sqlalchemy as sa
import uvicorn

from tests.support.accounts import make_token
from tests.support.fleets import Fleet
from tests.support.programs import AGENT, tpm_proxy
from trustbench.app import create_app
from trustbench.rankings.rollup import drain_pending
from trustbench.runs.models import Run
from trustbench.settings import Settings
from trustbench.trust.checks import check_due

SHORT = ["--profile", "quick", "--only", "dcap.verify-cached"]


class Link(socketserver.ThreadingTCPServer):
    """Relays to the service while `state` is "up". It can be "cut", or "deaf" to answers."""

    daemon_threads = True

    def __init__(self, service):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.service, self.state = service, "up"
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.lost_a_receipt = threading.Event()


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        if (state := self.server.state) == "cut":
            return
        with socket.create_connection(self.server.service) as service:
            threading.Thread(target=_copy, args=[self.request, service], daemon=True).start()
            if state == "up":
                _copy(service, self.request)
                return
            with HTTPResponse(service) as answer, suppress(OSError):
                answer.begin()
                if answer.status == 201:
                    self.server.lost_a_receipt.set()


def _copy(source, target):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


@dataclass
class Host:
    state: Path

    def start(self, *arguments, **variables):
        # No test may find the TPM of the machine that runs it.
        env = {"TRUSTBENCH_STATE": self.state, "TRUSTBENCH_TPM": f"device:{self.state}/no-tpm"}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        command = [AGENT, *arguments]
        return subprocess.Popen(
            command, env=env | variables, stdin=subprocess.DEVNULL, text=True, **pipes
        )

    def agent(self, *arguments, exits=0, **variables):
        with self.start(*arguments, **variables) as process:
            output = process.stdout.read()
        assert process.returncode == exits, output
        return output

    def spooled(self):
        files = sorted((self.state / "fleet" / "spool").glob("*.json"))
        return [json.loads(file.read_bytes())["payload"] for file in files]


@pytest.fixture(scope="module")
def service(migrated_engine):
    url = migrated_engine.url.render_as_string(hide_password=False)
    app = create_app(Settings(database_url=url, rate_limits=False))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        yield listener.getsockname()
        server.should_exit = True
        thread.join()


@pytest.fixture
def link(service, engine):
    with Link(service) as link:
        threading.Thread(target=link.serve_forever, args=[0.01], daemon=True).start()
        yield link
        link.shutdown()


@pytest.fixture
def fleet(client, session):
    return Fleet(client, session)


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path / "state")


@pytest.fixture
def member(host, link, fleet):
    host.agent("enroll", "--server", link.url, "--rack", "7", TRUSTBENCH_ENROLL_TOKEN=fleet.token)
    return host


def stored(session):
    return session.scalars(sa.select(Run.public_id).order_by(Run.id)).all()


def test_a_host_cut_off_and_killed_later_delivers_each_run_once(member, link, fleet, session):
    link.state = "cut"
    with member.start("daemon", "--interval", "1s", *SHORT) as daemon:
        try:
            assert any("run 3 spooled" in line for line in daemon.stdout)
            assert stored(session) == []
            link.state = "deaf"
            assert link.lost_a_receipt.wait(120)
        finally:
            daemon.kill()
    finished = member.spooled()
    assert len(finished) >= 3
    assert len(stored(session)) == 1

    link.state = "up"
    assert "run 1 had arrived already" in member.agent("daemon", "--once", *SHORT)
    *delivered, _new = stored(session)
    assert [fleet.get(f"runs/{run}/envelope")["payload"] for run in delivered] == finished
    assert member.spooled() == []
    assert fleet.client.get(f"/api/v1/runs/{delivered[0]}").status_code == 404
    [row] = fleet.get("hosts")["hosts"]
    assert (row["labels"]["rack"], row["cloned"]) == ("7", False)


def test_a_run_made_offline_is_bound_to_its_tpm_on_delivery(member, link, fleet, session, engine):
    with tpm_proxy() as tpm:
        once = ["daemon", "--once", "--profile", "quick", "--only", "tpm.random", "--tpm", tpm]
        link.state = "cut"
        member.agent(*once, exits=3)
        link.state = "up"
        member.agent(*once)
    check_due(engine, Settings(database_url=engine.url.render_as_string(hide_password=False)))
    assert [fleet.get(f"runs/{run}")["tier"] for run in stored(session)] == ["bound", "bound"]


def test_a_copied_state_folder_is_noticed_and_a_revoked_host_stops(member, fleet, tmp_path):
    clone = Host(shutil.copytree(member.state, tmp_path / "clone"))
    for machine in member, clone:
        machine.agent("daemon", "--once", *SHORT)
    [row] = fleet.get("hosts")["hosts"]
    assert row["cloned"]

    fleet.browser.patch(f"{fleet.url}/hosts/{row['id']}", json={"state": "revoked"})
    assert "revoked" in member.agent("daemon", "--interval", "1s", *SHORT, exits=7)


def test_a_claimed_host_joins_and_the_gate_waits_for_a_roll_out(host, link, fleet, session):
    code = fleet.post("claim-codes")["code"]
    assert "private" in host.agent("claim", code, "--server", link.url, "--name", "desk")
    assert fleet.names() == ["desk"]

    gate = ["gate", "--server", link.url, "--team", fleet.team.public_id]
    token = {"TRUSTBENCH_API_TOKEN": make_token(session, fleet.team, fleet.owner)}
    host.agent("daemon", "--once", *SHORT)
    fleet.analyse()
    assert host.agent(*gate, **token).startswith("pass: ")
    assert host.agent(*gate, "--change", "bios=1.16", exits=6, **token).startswith("wait: ")
    host.agent(*gate, exits=1, TRUSTBENCH_API_TOKEN="wrong")


def test_only_its_host_deletes_a_run_and_nobody_posts_it_again(host, link, client, tmp_path):
    def submit(host, file):
        output = host.agent("run", *SHORT, "--out", file, "--submit", link.url, "--yes")
        return next(word for word in output.split() if "/runs/" in word)

    file, stranger = tmp_path / "run.json", Host(tmp_path / "stranger")
    pages = [submit(host, tmp_path / "other.json"), submit(host, file)]
    pages.append(submit(stranger, tmp_path / "theirs.json"))
    other, run, theirs = (f"/api/v1/runs/{page.rsplit('/', 1)[1]}" for page in pages)
    published = client.get(f"{run}/envelope").content

    stranger.agent("delete", pages[1], "--yes", exits=1)
    assert client.get(run).is_success
    host.agent("delete", file, "--server", link.url, "--yes")
    assert [client.get(each).is_success for each in (run, other)] == [False, True]
    assert client.post("/api/v1/runs", content=published).status_code == 410

    host.agent("delete", "--all", "--server", link.url, "--yes")
    assert [client.get(each).is_success for each in (other, theirs)] == [False, True]


def test_a_run_between_two_hosts_is_shown_but_not_ranked(host, link, client, session, tmp_path):
    with host.start("serve", "--listen", "127.0.0.1:0") as server:
        try:
            invitation = next(line for line in server.stdout if "--peer" in line).split()[1:]
            flags = ["--profile", "quick", "--only", "tls.remote.single"]
            flags += ["--out", tmp_path / "run.json", "--submit", link.url, "--yes"]
            host.agent(*invitation, *flags)
        finally:
            server.kill()
    while drain_pending(session):
        session.commit()
    [run] = stored(session)
    measurements = client.get(f"/api/v1/runs/{run}").json()["measurements"]
    assert {each["metric"] for each in measurements} == {"tls.remote.single"}
    assert client.get("/api/v1/leaderboards/tls.remote.single?profile=quick").status_code == 404
