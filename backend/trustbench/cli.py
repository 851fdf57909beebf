"""The `trustbench` command. Each subcommand imports what it needs, to keep start-up quick."""

import importlib
import json
import sys
from pathlib import Path
from typing import BinaryIO

import click

from trustbench.cli_database import data_option, engine_for, load_settings, session_for
from trustbench.embedded.cli import up

_RUNS_PER_COMMIT = 100
_IMPORTED_ON_USE = {
    "backup": ("operations.cli", "backup"),
    "health": ("operations.cli", "health"),
    "import": ("cli_references", "import_command"),
    "moderate": ("moderation.cli", "moderate"),
    "operator": ("accounts.cli", "operator"),
    "references": ("cli_references", "references"),
    "restore": ("operations.cli", "restore"),
    "trust": ("trust.authorities.cli", "trust"),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*super().list_commands(ctx), *_IMPORTED_ON_USE])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _IMPORTED_ON_USE:
            return super().get_command(ctx, cmd_name)
        module, name = _IMPORTED_ON_USE[cmd_name]
        command: click.Command = getattr(importlib.import_module(f"trustbench.{module}"), name)
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="trustbench")
def main() -> None:
    """Rankings of TPMs, DCAP attestation and TLS. Start with `trustbench up`."""


main.add_command(up)


@main.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@click.option(
    "--workers", type=click.IntRange(1), default=1, show_default=True, help="API processes."
)
def serve(host: str, port: int, workers: int) -> None:
    """Serve the API and the dashboard."""
    from trustbench import parts

    parts.serve(load_settings(needs_database=True), host, port, workers)


@main.command()
def worker() -> None:
    """Update rankings, check evidence, watch fleets, send alerts and make dumps."""
    from trustbench import parts

    parts.work(load_settings(needs_database=True))


@main.command()
def beat() -> None:
    """Tell workers when to look for work."""
    from trustbench import parts

    parts.beat(load_settings(needs_database=True))


@main.command()
@data_option
def migrate(data_dir: Path | None) -> None:
    """Create or update the database's tables."""
    from trustbench import migrate

    with engine_for(data_dir) as engine:
        migrate.migrate(engine)
    click.echo("The database is up to date.")


@main.command()
@data_option
def reclassify(data_dir: Path | None) -> None:
    """Classify every stored run again, and rebuild all rankings and fleet histories."""
    import sqlalchemy as sa

    from trustbench.fleets.history.reading import read_all_again
    from trustbench.rankings.rollup import rebuild
    from trustbench.runs import reclassify
    from trustbench.runs.models import Run

    with session_for(data_dir) as session:
        total = session.scalar(sa.select(sa.func.count(Run.id)))
        with click.progressbar(
            reclassify.reclassify(session), length=total, label="Reading runs", file=sys.stderr
        ) as runs:
            for done, _ in enumerate(runs, 1):
                if done % _RUNS_PER_COMMIT == 0:
                    session.commit()
        read_all_again(session)
        session.commit()
        devices = rebuild(session)
    click.echo(f"Runs reclassified: {total:,}. Devices ranked again: {devices:,}.")


@main.command()
@data_option
@click.option("--out", type=click.File("wb"), help="Also write it to this file.")
def dump(data_dir: Path | None, out: BinaryIO | None) -> None:
    """Make today's dump of all public runs now."""
    from trustbench.dumps.storage import make_dump, read_dump

    with session_for(data_dir) as session:
        made = make_dump(session, keep=load_settings().dumps_kept)
        session.commit()
        if out:
            out.writelines(read_dump(session.get_bind().engine, made.id, made.size))
        click.echo(
            f"{made.file_name}: {made.runs:,} runs, {made.size:,} bytes, SHA-256 {made.sha256}",
            err=True,
        )


@main.command()
def openapi() -> None:
    """Print the API's OpenAPI document."""
    from trustbench.app import create_app

    click.echo(json.dumps(create_app().openapi(), indent=2))
