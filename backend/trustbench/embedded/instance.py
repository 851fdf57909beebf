"""Starts the database, API, worker and beat in order, watches them, and stops them."""

import http.client
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import psutil

from trustbench.embedded.errors import LaunchError
from trustbench.embedded.postgres import Server, postgres_server
from trustbench.embedded.processes import LOOPBACK, can_listen_on, child, last_lines, unused_port

DEFAULT_PORT = 8000

_TRUSTBENCH = (sys.executable, "-m", "trustbench")
_START_SECONDS = 180
_IDLE_SECONDS = 15
_PORT_RELEASE_SECONDS = 3


@dataclass(frozen=True)
class Instance:
    port: int
    parts: dict[Path, subprocess.Popen[bytes]]
    """Each running part, by its log."""
    database: Server

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.port}"

    def check(self) -> None:
        if self.database.process.poll() is not None:
            raise LaunchError(
                "PostgreSQL stopped, so trustbench has stopped too. Start it again, and "
                f"PostgreSQL recovers the data.\n{last_lines(self.database.log)}"
            )
        for log, process in self.parts.items():
            if process.poll() is not None:
                raise LaunchError(f"the {log.stem} stopped:\n{last_lines(log)}")

    def wait_until_idle(self) -> None:
        """Returns once the parts have finished loading, or after a bounded wait."""
        deadline = time.monotonic() + _IDLE_SECONDS
        before = self._processor_seconds()
        while time.monotonic() < deadline:
            time.sleep(0.5)
            now = self._processor_seconds()
            if now - before < 0.05:
                return
            before = now

    def watch(self) -> NoReturn:
        """Blocks until a part stops, which is an error."""
        while True:
            self.check()
            time.sleep(0.5)

    def _processor_seconds(self) -> float:
        total = 0.0
        for part in self.parts.values():
            with suppress(psutil.Error):
                parent = psutil.Process(part.pid)
                total += sum(each.cpu_times().user for each in [parent, *parent.children()])
        return total


@contextmanager
def running_instance(
    data_dir: Path, port: int | None, *, references: bool, api_processes: int = 1
) -> Iterator[Instance]:
    """Yields once the service can take runs."""
    logs = data_dir / "logs"
    with ExitStack() as stack:
        database = stack.enter_context(postgres_server(data_dir))
        port = _choose_port(port)
        environment = os.environ | {"TRUSTBENCH_DATABASE_URL": database.url}

        _prepare(["migrate"], logs / "migrate.log", environment)
        if references:
            _prepare(["references", "load"], logs / "references.log", environment)

        # The API learns its address from each request. The worker needs one for links in alerts.
        with_address = {"TRUSTBENCH_PUBLIC_URL": f"http://{LOOPBACK}:{port}"} | environment
        address = ["--host", LOOPBACK, "--port", str(port)]
        commands = {
            logs / "worker.log": (["worker"], with_address),
            logs / "beat.log": (["beat"], environment),
            logs / "api.log": (["serve", *address, "--workers", str(api_processes)], environment),
        }
        parts = {
            log: stack.enter_context(child([*_TRUSTBENCH, *words], log=log, env=variables))
            for log, (words, variables) in commands.items()
        }
        for process in parts.values():
            stack.callback(process.terminate)  # All are told first, so that they stop together.
        instance = Instance(port, parts, database)
        deadline = time.monotonic() + _START_SECONDS
        while not _is_healthy(port):
            instance.check()
            if time.monotonic() > deadline:
                raise LaunchError(f"the API did not come up:\n{last_lines(logs / 'api.log')}")
            time.sleep(0.1)
        yield instance


def _choose_port(wanted: int | None) -> int:
    # After `kill -9`, the previous API takes a moment to notice and let go.
    port = wanted or DEFAULT_PORT
    deadline = time.monotonic() + _PORT_RELEASE_SECONDS
    while not can_listen_on(port):
        if time.monotonic() < deadline:
            time.sleep(0.1)
        elif wanted:
            raise LaunchError(f"port {port} is in use or reserved. Choose another.")
        else:
            return unused_port()
    return port


def _prepare(words: list[str], log: Path, environment: dict[str, str]) -> None:
    with child([*_TRUSTBENCH, *words], log=log, env=environment) as process:
        if process.wait() != 0:
            raise LaunchError(f"`trustbench {' '.join(words)}` failed:\n{last_lines(log)}")


def _is_healthy(port: int) -> bool:
    try:
        with closing(http.client.HTTPConnection(LOOPBACK, port, timeout=5)) as connection:
            connection.request("GET", "/healthz")
            return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False
