"""A private PostgreSQL server in a data folder, on loopback, behind a generated password."""

import fcntl
import os
import pwd
import secrets
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import psycopg

from trustbench.embedded.binaries import find_postgres
from trustbench.embedded.errors import DataInUseError, LaunchError
from trustbench.embedded.processes import LOOPBACK, child, last_lines, unused_port

_USER = "trustbench"
_DATABASE = "postgres"
_START_SECONDS = 120


class Server(NamedTuple):
    url: str
    """For SQLAlchemy."""
    process: subprocess.Popen[bytes]
    log: Path


@contextmanager
def running_postgres(data_dir: Path) -> Iterator[str]:
    """As `postgres_server`, for those who need only its URL."""
    with postgres_server(data_dir) as server:
        yield server.url


@contextmanager
def postgres_server(data_dir: Path) -> Iterator[Server]:
    """Starts the folder's server, making it on first use."""
    cluster = data_dir / "postgres"
    log = data_dir / "logs" / "postgres.log"
    with _exclusively(data_dir):
        if not cluster.exists():
            _create(data_dir)
        programs = find_postgres(int((cluster / "PG_VERSION").read_text()))
        _stop_leftovers(cluster)
        port = unused_port()
        settings = {"listen_addresses": LOOPBACK, "port": port, "unix_socket_directories": ""}
        flags = [f"--{name}={value}" for name, value in settings.items()]
        with (
            _as_server_user(cluster) as (path, options),
            child(
                [programs / "postgres", "-D", path, *flags],
                log=log,
                stop_signal=signal.SIGINT,  # PostgreSQL's fast shutdown
                **options,
            ) as server,
        ):
            url = _url(data_dir, port)
            deadline = time.monotonic() + _START_SECONDS
            while not _accepts_connections(url):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise LaunchError(f"PostgreSQL did not start:\n{last_lines(log)}")
                time.sleep(0.05)
            yield Server(url, server, log)


@contextmanager
def shared_postgres(data_dir: Path) -> Iterator[str]:
    """As `running_postgres`, but joins the server where another process already runs it."""
    deadline = time.monotonic() + _START_SECONDS
    with ExitStack() as stack:
        while True:
            try:
                url = stack.enter_context(running_postgres(data_dir))
                break
            except DataInUseError:
                if joined := _running_url(data_dir):
                    url = joined
                    break
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.2)
        yield url


@contextmanager
def _exclusively(data_dir: Path) -> Iterator[None]:
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (data_dir / "lock").open("a")
    except OSError as error:
        raise LaunchError(f"cannot keep data in {data_dir}: {error.strerror}") from error
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise DataInUseError(
                f"another trustbench is using {data_dir}. Stop it, or choose another data folder."
            ) from None
        yield


def _create(data_dir: Path) -> None:
    """Builds the cluster aside and renames it, so that a killed first start leaves no half."""
    programs = find_postgres(None)
    password = secrets.token_urlsafe(24)
    password_file = data_dir / "postgres-password"
    password_file.touch(mode=0o600)
    with password_file.open("w") as file:
        file.write(password)
        file.flush()
        os.fsync(file.fileno())

    staging = data_dir / "postgres.new"
    _stop_leftovers(staging / "cluster")
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(mode=0o700)
    (staging / "password").write_text(password)
    with _as_server_user(staging) as (path, options):
        initdb = subprocess.run(
            [
                programs / "initdb",
                f"--pgdata={path}/cluster",
                f"--pwfile={path}/password",
                f"--username={_USER}",
                "--auth=scram-sha-256",
                "--encoding=UTF8",
                "--no-locale",
            ],
            capture_output=True,
            text=True,
            check=False,
            **options,
        )
    if initdb.returncode != 0:
        raise LaunchError(f"could not create a database in {data_dir}:\n{initdb.stderr.strip()}")
    (staging / "cluster").rename(data_dir / "postgres")
    shutil.rmtree(staging)


@contextmanager
def _as_server_user(folder: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """The path and process options with which PostgreSQL, which refuses root, can use `folder`.

    `nobody` reaches the folder through an inherited descriptor. It can then lie anywhere, even
    in root's home, and no parent folder has to be opened to other users.
    """
    if os.geteuid() != 0:
        yield folder.resolve(), {}
        return
    nobody = pwd.getpwnam("nobody")
    if folder.stat().st_uid != nobody.pw_uid:
        for path in [*folder.rglob("*"), folder]:
            os.chown(path, nobody.pw_uid, nobody.pw_gid, follow_symlinks=False)
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    shortcut = Path(f"/proc/self/fd/{descriptor}")
    options = {
        "user": nobody.pw_uid,
        "group": nobody.pw_gid,
        "extra_groups": [],
        "pass_fds": [descriptor],
        "cwd": "/",
    }
    try:
        yield (shortcut if shortcut.exists() else folder.resolve()), options
    finally:
        os.close(descriptor)


def _stop_leftovers(cluster: Path) -> None:
    """Ends a server that outlived a killed launcher. The caller holds the folder's lock."""
    deadline = time.monotonic() + _START_SECONDS
    while leftovers := list(_servers_in(cluster)):
        if time.monotonic() > deadline:
            raise LaunchError(f"PostgreSQL process {leftovers[0].pid} still uses {cluster}")
        for process in leftovers:
            with suppress(psutil.Error):
                if process.parent() not in leftovers:
                    process.send_signal(signal.SIGINT)
        time.sleep(0.1)
    # Its process id may by now be another program's, which PostgreSQL would take for a server.
    (cluster / "postmaster.pid").unlink(missing_ok=True)


def _servers_in(cluster: Path) -> Iterator[psutil.Process]:
    folder = str(cluster.resolve())
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.name() == "postgres" and process.cwd() == folder:
                yield process


def _running_url(data_dir: Path) -> str | None:
    try:
        port = (data_dir / "postgres" / "postmaster.pid").read_text().splitlines()[3]
        url = _url(data_dir, int(port))
    except (OSError, IndexError, ValueError):
        return None
    return url if _accepts_connections(url) else None


def _url(data_dir: Path, port: int) -> str:
    password_file = data_dir / "postgres-password"
    if not password_file.exists():
        raise LaunchError(f"{password_file} is missing, and the database cannot open without it")
    password = password_file.read_text().strip()
    return f"postgresql+psycopg://{_USER}:{password}@{LOOPBACK}:{port}/{_DATABASE}"


def _accepts_connections(url: str) -> bool:
    try:
        psycopg.connect(url.replace("+psycopg", "", 1), connect_timeout=5).close()
    except psycopg.OperationalError:
        return False
    return True
