"""The built-in references, kept as four CSV files in `table/`."""

import csv
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from trustbench.references.citations import PUBLISHED
from trustbench.references.values import CitedFigure, ImportedRun, ImportedSeries, Reference

TABLE = Path(__file__).with_name("table")

_JSON_COLUMNS = ("params", "tpm", "capabilities", "quantiles_ms")
_RUNS = TypeAdapter(list[ImportedRun])
_FIGURES = TypeAdapter(list[CitedFigure])
# Enough of a run's id to find it from each of its series.
_KEY_LENGTH = 8

Cells = dict[str, Any]


@cache
def shipped_references(folder: Path = TABLE) -> tuple[Reference, ...]:
    series = defaultdict(list)
    for row in _read(folder, "series"):
        series[row.pop("run")].append(row)
    platforms = {row["id"]: row for row in _read(folder, "platforms")}
    runs = [
        row | {"citation": PUBLISHED[row["citation"]], "series": series[row["id"][:_KEY_LENGTH]]}
        for row in _read(folder, "runs")
    ]
    figures = [
        row | {"citation": PUBLISHED[row["citation"]], "platform": platforms[row["platform"]]}
        for row in _read(folder, "figures")
    ]
    return (*_RUNS.validate_python(runs), *_FIGURES.validate_python(figures))


def as_published(reference: Reference) -> Reference:
    """Credits a copy of a published file to its authors, with what they say of its machine."""
    shipped = _by_identity().get(_identity(reference))
    if isinstance(shipped, CitedFigure):
        return replace(shipped, source=reference.source)
    if shipped is None or isinstance(reference, CitedFigure):
        return reference
    # What the table leaves out of a run is another TPM's.
    own = {series.metric for series in shipped.series}
    series = tuple(series for series in reference.series if series.metric in own)
    return replace(reference, citation=shipped.citation, series=series)


def write_table(references: Sequence[Reference], folder: Path) -> None:
    runs = [one for one in references if isinstance(one, ImportedRun)]
    figures = [one for one in references if isinstance(one, CitedFigure)]
    platforms = {figure.platform.id: figure.platform for figure in figures}
    folder.mkdir(parents=True, exist_ok=True)
    _write(folder, "runs", map(_run_row, runs))
    _write(folder, "series", (_series_row(run, one) for run in runs for one in run.series))
    _write(folder, "platforms", (asdict(platforms[id_]) for id_ in sorted(platforms)))
    _write(
        folder,
        "figures",
        (vars(one) | {"citation": one.citation.id, "platform": one.platform.id} for one in figures),
    )


@cache
def _by_identity() -> dict[object, Reference]:
    return {_identity(reference): reference for reference in shipped_references()}


def _identity(reference: Reference) -> object:
    """A copy of a run may lack some of its files, which changes its id."""
    if isinstance(reference, ImportedRun):
        return reference.fingerprint, reference.started_at
    return reference.id


def _run_row(run: ImportedRun) -> Cells:
    tpm = {name: fact for name, fact in vars(run.tpm).items() if fact is not None}
    row = vars(run) | {"citation": run.citation.id, "tpm": tpm}
    del row["series"]
    return row


def _series_row(run: ImportedRun, series: ImportedSeries) -> Cells:
    """To the microsecond, and without the samples, which stay with their authors."""
    return {
        "run": run.id[:_KEY_LENGTH],
        "metric": series.metric,
        "params": series.params,
        "n": series.n,
        "failures": series.failures,
        "mean_ms": round(series.mean_ms, 3),
        "p99_ms": round(series.p99_ms, 3),
        "quantiles_ms": [round(quantile, 3) for quantile in series.quantiles_ms],
    }


def _write(folder: Path, name: str, rows: Iterable[Cells]) -> None:
    with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        for index, row in enumerate(rows):
            if index == 0:
                writer.writerow(row)
            writer.writerow(
                json.dumps(cell, separators=(",", ":")) if column in _JSON_COLUMNS else cell
                for column, cell in row.items()
            )


def _read(folder: Path, name: str) -> Iterator[Cells]:
    with (folder / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            yield {
                column: json.loads(cell) if column in _JSON_COLUMNS else cell or None
                for column, cell in row.items()
            }
