"""`trustbench up` and `make run`'s quick start, as whole programs."""

import json
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from urllib.request import urlopen

import psutil

from tests.support.parts import UP, eventually, launched
from tests.support.programs import AGENT

QUICKSTART = [sys.executable, "-m", "trustbench.embedded.quickstart", AGENT]


def get(url):
    with urlopen(url) as response:
        return json.load(response)


def alive(processes):
    running = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                running.append(process)
    return running


def test_the_quick_start_ranks_this_host_and_its_data_outlives_a_kill(tmp_path):
    with launched(QUICKSTART, tmp_path, "This host") as (process, run_url):
        site, run_id = run_url.split("/runs/")
        run = get(f"{site}/api/v1/runs/{run_id}")
        assert {"tpm.random", "dcap.verify", "tls.nested"} <= {
            measurement["metric"] for measurement in run["measurements"]
        }
        board = f"{site}/api/v1/leaderboards/tpm.random?profile=quick"
        board += f"&class={run['platform']['class']}"
        ranked = eventually(lambda: [row for row in get(board)["rows"] if row["rank"]])
        assert [row["platform"]["id"] for row in ranked] == [run["platform"]["id"]]
        orphans = psutil.Process(process.pid).children(recursive=True)
        process.kill()

    with launched(UP, tmp_path, "running at") as (process, site):
        assert get(f"{site}/api/v1/runs/{run_id}")["measurements"] == run["measurements"]
        eventually(lambda: not alive(orphans))

        parts = psutil.Process(process.pid).children(recursive=True)
        assert len(parts) >= 4
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
        assert alive(parts) == []


def test_without_references_a_new_instance_is_empty(tmp_path):
    with launched([*UP, "--no-references"], tmp_path, "running at") as (_, site):
        assert get(f"{site}/api/v1/leaderboards/tpm.random")["rows"] == []


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        command = [*UP, "--port", port, "--data", tmp_path]
        attempt = subprocess.run(command, capture_output=True, text=True, check=False)
    assert attempt.returncode == 1
    assert f"port {port} is in use" in attempt.stderr


def test_up_stops_and_says_so_when_postgresql_dies(tmp_path, capfd):
    with launched([*UP, "--no-references"], tmp_path, "running at") as (process, _):
        parts = psutil.Process(process.pid).children(recursive=True)
        pid = (tmp_path / "data" / "postgres" / "postmaster.pid").read_text().split()[0]
        psutil.Process(int(pid)).kill()
        assert process.wait() == 1
    assert "PostgreSQL stopped" in capfd.readouterr().err
    eventually(lambda: not alive(parts))
