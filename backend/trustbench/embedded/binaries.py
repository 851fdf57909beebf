"""Finds PostgreSQL's programs, or installs them from conda-forge into a folder of ours."""

import asyncio
import fcntl
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import platformdirs

from trustbench.embedded.errors import LaunchError

OLDEST_MAJOR = 15
INSTALLED_MAJOR = 18

_RATTLER = "py-rattler>=0.30,<0.31"
# Debian, Red Hat and Homebrew keep the server's programs off the PATH.
_SYSTEM_FOLDERS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql@*/bin",
    "usr/local/opt/postgresql@*/bin",
)


def find_postgres(major: int | None) -> Path:
    """The folder of `postgres` and `initdb`: of version `major`, or the newest there is."""
    found = {version: folder for folder in _candidates() if (version := _major_of(folder))}
    wanted = major or max((v for v in found if v >= OLDEST_MAJOR), default=INSTALLED_MAJOR)
    return found.get(wanted) or _install(wanted)


def _candidates() -> Iterator[Path]:
    if chosen := os.environ.get("TRUSTBENCH_POSTGRES_BIN"):
        if chosen != "download":
            if not _major_of(Path(chosen)):
                raise LaunchError(f"TRUSTBENCH_POSTGRES_BIN: no working PostgreSQL in {chosen}")
            yield Path(chosen)
        return
    if on_path := shutil.which("initdb"):
        yield Path(on_path).resolve().parent
    for pattern in _SYSTEM_FOLDERS:
        yield from Path("/").glob(pattern)


def _major_of(folder: Path) -> int | None:
    if not (folder / "initdb").is_file():
        return None
    try:
        printed = subprocess.check_output([folder / "postgres", "--version"], text=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    version = re.search(r"\(PostgreSQL\) (\d+)", printed)
    return int(version[1]) if version else None


def _install(major: int) -> Path:
    # For root the server runs as `nobody`, who cannot enter root's home.
    is_root = os.geteuid() == 0
    home = Path("/var/cache/trustbench") if is_root else platformdirs.user_cache_path("trustbench")
    prefix = home / f"postgresql-{major}"
    complete = prefix / ".complete"
    previous_umask = os.umask(0o022)
    try:
        home.mkdir(parents=True, exist_ok=True)
        with (home / "install.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                click.echo(f"Installing PostgreSQL {major} from conda-forge in {prefix}", err=True)
                shutil.rmtree(prefix, ignore_errors=True)
                with _rattler_at_hand(home):
                    asyncio.run(_download(major, prefix, home / "packages"))
                complete.touch()
    except Exception as error:  # rattler's errors share no narrower base
        raise LaunchError(
            f"could not install PostgreSQL {major}: {error}\n"
            "Install it with the system's package manager, or name its bin folder in "
            "TRUSTBENCH_POSTGRES_BIN."
        ) from error
    finally:
        os.umask(previous_umask)
    return prefix / "bin"


@contextmanager
def _rattler_at_hand(home: Path) -> Iterator[None]:
    """It weighs 86 MB and is needed once, so an installation that lacks it only borrows it."""
    with tempfile.TemporaryDirectory(dir=home) as borrowed:
        if not importlib.util.find_spec("rattler"):
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-cache-dir"]
            command = [*pip, "--only-binary=:all:", f"--target={borrowed}", _RATTLER]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode != 0:
                raise LaunchError(f"pip could not fetch {_RATTLER}: {done.stderr.strip()}")
            sys.path.append(borrowed)
        yield


async def _download(major: int, prefix: Path, cache: Path) -> None:
    import rattler  # slow to load, and most machines never need it

    records = await rattler.solve(
        ["conda-forge"],
        [f"postgresql {major}.*"],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, target_prefix=prefix, cache_dir=cache, show_progress=False)
    shutil.rmtree(cache, ignore_errors=True)
