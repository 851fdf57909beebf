"""`trustbench import` and `trustbench references`."""

import json
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from trustbench.cli_database import data_option, session_for
from trustbench.method.wording import counted
from trustbench.references.build import build_references
from trustbench.references.readers import BadFile, Notice, UnreadableError, read_path
from trustbench.references.shipped import TABLE, as_published, shipped_references, write_table
from trustbench.references.values import CitedFigure, ImportedRun, Reference

_PROGRESS_SECONDS = 2


@click.command("import")
@click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@data_option
@click.option(
    "--dry-run", is_flag=True, help="Store nothing, and print a JSON line for each measurement."
)
def import_command(paths: tuple[Path, ...], data_dir: Path | None, dry_run: bool) -> None:
    """Import other tools' result files.

    Each PATH is a file, folder, zip or tarball with output of tpm2-algtest, wolfTPM's benchmark
    or attested-tls-benchmarks. Importing twice changes nothing. A bad file is named and the
    others go on, with exit status 1 at the end.
    """
    reading = _Reading()
    if dry_run:
        for reference in reading.references(paths):
            for line in _dry_run_lines(reference):
                click.echo(json.dumps(line))
        outcome = "nothing stored (dry run)"
    else:
        from trustbench.references.store import store_reference

        new = 0
        with session_for(data_dir) as session:
            for reference in reading.references(paths):
                new += store_reference(session, reference)
                session.commit()
        outcome = f"{new} new, {reading.found.total() - new} already stored"
    _tell(f"Read {_described(reading.found)}: {outcome}.")
    if reading.bad:
        raise click.ClickException(f"{counted(reading.bad, 'file')} could not be read.")


@click.group()
def references() -> None:
    """The published figures that come built in."""


@references.command()
@data_option
def load(data_dir: Path | None) -> None:
    """Store the built-in references, or bring them up to date."""
    from trustbench.rankings.rollup import drain_pending
    from trustbench.references.store import load_shipped

    table = shipped_references()
    with session_for(data_dir) as session:
        changed = load_shipped(session, table)
        # Brings the boards up to date without waiting for a worker.
        session.commit()
        while drain_pending(session):
            session.commit()
    outcome = f"{changed} added or changed" if changed else "already loaded"
    click.echo(f"References: {_described(Counter(map(type, table)))}, {outcome}.")


@references.command()
@click.argument("data_dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default=TABLE,
    help="Where to write the table.  [default: over the built-in one]",
)
def build(data_dir: Path, out: Path) -> None:
    """Recompute the built-in table from the published files in DATA_DIR."""
    try:
        table = build_references(data_dir.resolve())
        write_table(table, out)
    except (UnreadableError, OSError) as error:
        raise click.ClickException(_plain(str(error))) from error
    click.echo(f"Wrote {_described(Counter(map(type, table)))} to {out}.")


class _Reading:
    """Reads paths, and reports everything but the references themselves on standard error."""

    def __init__(self) -> None:
        self.found: Counter[type] = Counter()
        self.bad = 0
        self._files = 0
        self._told_at = time.monotonic()

    def references(self, paths: Sequence[Path]) -> Iterator[Reference]:
        for path in paths:
            for finding in read_path(path, self._saw_file):
                if isinstance(finding, BadFile):
                    self.bad += 1
                    _tell(f"error: {finding.source}: {finding.cause}")
                elif isinstance(finding, Notice):
                    _tell(f"note: {finding.source}: {finding.message}")
                else:
                    self.found[type(finding)] += 1
                    self._progress(f"{_described(self.found)} so far")
                    yield as_published(finding)

    def _saw_file(self, source: str) -> None:
        self._files += 1
        self._progress(f"{counted(self._files, 'file')} so far, now {source}")

    def _progress(self, message: str) -> None:
        if time.monotonic() - self._told_at >= _PROGRESS_SECONDS:
            self._told_at = time.monotonic()
            _tell(message)


def _dry_run_lines(reference: Reference) -> Iterator[dict[str, object]]:
    platform = reference.platform
    firmware = reference.tpm.firmware if isinstance(reference, ImportedRun) else reference.firmware
    for one in reference.series if isinstance(reference, ImportedRun) else (reference,):
        yield {
            "source": reference.source,
            "platform": {"name": platform.name, "class": platform.class_},
            "firmware": firmware,
            "metric": one.metric,
            "params": one.params,
            "n": one.n,
            "median_ms": one.median_ms,
            "mean_ms": one.mean_ms,
        }


def _described(found: Counter[type]) -> str:
    return f"{counted(found[ImportedRun], 'run')} and {counted(found[CitedFigure], 'cited figure')}"


def _tell(message: str) -> None:
    click.echo(_plain(message), err=True)


def _plain(text: str) -> str:
    """Names in an archive are other people's text, and must not drive the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
