"""Copies a whole database to a file and back, with PostgreSQL's own programs."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import sqlalchemy as sa
from psycopg.conninfo import make_conninfo

from trustbench.embedded.binaries import find_postgres
from trustbench.schema_version import refuse_newer

_MAGIC = b"PGDMP"
_PORTABLE = ("--no-owner", "--no-privileges")


class BackupError(Exception):
    pass


def back_up(engine: sa.Engine, file: Path) -> None:
    """One consistent snapshot, while the service runs. `file` appears only once it is whole."""
    if file.exists():
        raise BackupError(f"{file} exists. Choose another name.")
    if not sa.inspect(engine).has_table("alembic_version"):
        raise BackupError("That database holds no trustbench instance.")
    # Readable by its owner alone, as it holds the instance's secrets.
    with tempfile.NamedTemporaryFile(dir=file.parent, suffix=".partial", delete=False) as partial:
        try:
            options = ["--format=custom", "--no-unlogged-table-data", *_PORTABLE]
            _run(engine, "pg_dump", *options, f"--file={partial.name}")
            os.fsync(partial.fileno())
            Path(partial.name).rename(file)
        finally:
            Path(partial.name).unlink(missing_ok=True)


def restore(engine: sa.Engine, file: Path) -> None:
    """All or nothing, and only into a database without tables."""
    with file.open("rb") as opened:
        if opened.read(len(_MAGIC)) != _MAGIC:
            raise BackupError(f"{file} is not a file that `trustbench backup` wrote.")
    if sa.inspect(engine).get_table_names():
        raise BackupError(
            "That database is not empty, and nothing is ever overwritten. "
            "Restore into a new data folder or a new database."
        )
    refuse_newer(_revision_in(engine, file), str(file))
    _run(engine, "pg_restore", "--single-transaction", *_PORTABLE, str(file.resolve()))
    # A backup holds no statistics, and without them the planner chooses badly.
    with engine.begin() as connection:
        connection.execute(sa.text("ANALYZE"))


def _revision_in(engine: sa.Engine, file: Path) -> str:
    options = ["--data-only", "--table=alembic_version", "--file=-", str(file.resolve())]
    script = _output_of([_program(engine, "pg_restore"), *options], {})
    if found := re.search(r"^COPY \S*alembic_version .*\n(\w+)$", script, re.MULTILINE):
        return found[1]
    raise BackupError(f"{file} is the backup of a database that holds no trustbench instance.")


def _run(engine: sa.Engine, name: str, *arguments: str) -> None:
    address = engine.url.translate_connect_args(username="user", database="dbname")
    address.update(engine.url.query)
    # Any user can read a command line.
    password = {"PGPASSWORD": given} if (given := address.pop("password", None)) else {}
    command = [_program(engine, name), "--no-password", f"--dbname={make_conninfo(**address)}"]
    _output_of([*command, *arguments], password)


def _output_of(command: list[str], variables: dict[str, str]) -> str:
    done = subprocess.run(
        command,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if done.returncode != 0:
        raise BackupError(f"{done.stderr.strip()}\nNothing was changed.")
    return done.stdout


def _program(engine: sa.Engine, name: str) -> str:
    """Of the server's major version: an older one refuses, and a newer one writes newer SQL."""
    with engine.connect() as connection:
        major = int(connection.scalars(sa.text("SHOW server_version_num")).one()) // 10_000
    if on_path := shutil.which(name):
        asked = subprocess.run([on_path, "--version"], capture_output=True, text=True, check=False)
        if re.search(rf"\(PostgreSQL\) {major}\b", asked.stdout):
            return on_path
    return str(find_postgres(major) / name)
