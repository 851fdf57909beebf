"""Stores imported runs and cited figures. The caller commits."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from trustbench.catalog import Series
from trustbench.database import Lock, hold_lock
from trustbench.references.models import CitedFigureRow
from trustbench.references.values import CitedFigure, ImportedRun, ImportedSeries, Reference
from trustbench.runs import limits, storage
from trustbench.runs.facts import RunFacts, Totals
from trustbench.runs.fields import printable
from trustbench.runs.models import Document, Run
from trustbench.runs.reading import ImportedDocument, ImportedMeasurement, read_document
from trustbench.runs.statistics import Statistics
from trustbench.runs.vocabulary import Profile, Source, Tier, Transport

# Only the built-in table has runs without samples.
_IS_SHIPPED_RUN = sa.and_(Run.source == Source.IMPORT, Run.facts.contains({"has_samples": False}))


def store_reference(session: Session, reference: Reference) -> bool:
    """True if anything changed. A run's samples replace the built-in figures of the same run."""
    hold_lock(session, Lock.REFERENCES)
    if isinstance(reference, ImportedRun):
        return _store_run(session, reference)[1]
    return _store_figure(session, reference)


def load_shipped(session: Session, references: Sequence[Reference]) -> int:
    """Makes the built-in references equal to these, and counts those added, changed or removed."""
    hold_lock(session, Lock.REFERENCES)
    runs = [each for each in references if isinstance(each, ImportedRun)]
    figures = [each for each in references if isinstance(each, CitedFigure)]
    return _load_runs(session, runs) + _load_figures(session, figures)


def _load_runs(session: Session, runs: Sequence[ImportedRun]) -> int:
    stored = [_store_run(session, run) for run in runs]
    withdrawn = sa.delete(Run).where(_IS_SHIPPED_RUN, Run.id.not_in(id_ for id_, _ in stored))
    removed = session.execute(withdrawn.returning(Run.id, Run.device_id)).all()
    for run_id, device_id in removed:
        storage.mark_pending(session, run_id, device_id)
    return len(removed) + sum(changed for _, changed in stored)


def _load_figures(session: Session, figures: Sequence[CitedFigure]) -> int:
    for platform in {figure.platform.id: figure.platform for figure in figures}.values():
        storage.save_platform(session, platform, rename=True)
    wanted = {figure.id: {**_figure_columns(figure), "shipped": True} for figure in figures}
    affected = CitedFigureRow.shipped | CitedFigureRow.id.in_(wanted)
    rows = session.execute(sa.select(CitedFigureRow.__table__).where(affected)).mappings()
    stored = {row["id"]: dict(row) for row in rows}
    changed = {key for key in wanted | stored if wanted.get(key) != stored.get(key)}
    session.execute(sa.delete(CitedFigureRow).where(CitedFigureRow.id.in_(changed)))
    if replacements := [row for key, row in wanted.items() if key in changed]:
        session.connection().execute(sa.insert(CitedFigureRow), replacements)
    return len(changed)


def _store_run(session: Session, run: ImportedRun) -> tuple[int | None, bool]:
    """Its row's id, and whether anything changed. A run that is there already keeps its address."""
    document = _document(run)
    device_id = storage.device(session, f"import:{run.fingerprint}")
    found = _stored_copy(session, run, device_id, document)
    if found:
        document = _merged(found[1], document)
    content = document.model_dump_json().encode()
    reading = read_document(Source.IMPORT, content)
    if found is None:
        origin = storage.Origin(Source.IMPORT, Tier.REFERENCE, device_id)
        run_id = storage.add_run(session, _digest(run), content, reading, origin)
        return run_id, run_id is not None

    stored, before = found
    platform_id = storage.columns_of(reading)["tpm_platform_id"]
    if (before, stored.device_id, stored.tpm_platform_id) == (document, device_id, platform_id):
        return stored.id, False
    storage.mark_pending(session, stored.id, stored.device_id)
    stored.device_id = device_id
    session.get_one(Document, stored.id).compressed = Document.compress(content)
    storage.replace_reading(session, stored.id, reading)
    return stored.id, True


def _stored_copy(
    session: Session, run: ImportedRun, device_id: int, new: ImportedDocument
) -> tuple[Run, ImportedDocument] | None:
    """The same run, perhaps read from more or fewer of its files, which gives it another id."""
    same_id = Run.public_id == storage.public_id(_digest(run))
    same_start = (Run.device_id == device_id) & (Run.started_at == run.started_at)
    alike = same_id | same_start if run.started_at else same_id
    find = sa.select(Run, Document).join(Document).where(alike).order_by(same_id.desc(), Run.id)
    samples = {each.metric: each.samples_ns for each in new.measurements if each.samples_ns}
    for stored, document in session.execute(find).all():
        old = ImportedDocument.model_validate_json(document.content())
        timed = (each for each in old.measurements if each.samples_ns and each.metric in samples)
        if stored.digest == _digest(run) or all(m.samples_ns == samples[m.metric] for m in timed):
            return stored, old
    return None


def _merged(old: ImportedDocument, new: ImportedDocument) -> ImportedDocument:
    """Samples are never given up, and neither is a series that only one of the two has."""
    if not old.facts.has_samples and not new.facts.has_samples:
        return new
    measurements = {each.metric: each for each in (*old.measurements, *new.measurements)}
    measurements |= {each.metric: each for each in old.measurements if each.samples_ns}
    facts = old.facts if old.facts.has_samples else new.facts
    return ImportedDocument(
        facts=facts.model_copy(update={"totals": old.facts.totals | new.facts.totals}),
        measurements=list(measurements.values()),
    )


def _store_figure(session: Session, figure: CitedFigure) -> bool:
    """Some tools name the chip only in the file's name, so a renamed file may correct it."""
    storage.save_platform(session, figure.platform, rename=False)
    columns = _figure_columns(figure)
    add = insert(CitedFigureRow).on_conflict_do_nothing()
    if figure.platform.class_ != "unknown":
        add = insert(CitedFigureRow).on_conflict_do_update(
            index_elements=[CitedFigureRow.id],
            set_={name: columns[name] for name in ("platform_id", "label")},
            where=~CitedFigureRow.shipped & (CitedFigureRow.platform_id != figure.platform.id),
        )
    return session.connection().scalar(add.returning(CitedFigureRow.id), columns) is not None


def _digest(run: ImportedRun) -> bytes:
    return hashlib.sha256(f"import:{run.id}".encode()).digest()


def _document(run: ImportedRun) -> ImportedDocument:
    """Leaves out `run.source`, which may be a path on the operator's machine."""
    facts = {
        "profile": Profile.STANDARD,
        "started_at": run.started_at,
        "finished_at": run.started_at,
        "citation": asdict(run.citation),
        "host": {
            "guest": run.tpm.guest,
            "os": "windows" if run.tpm.transport == Transport.TBS else "linux",
            "kernel": _name(run.kernel),
            "board": {"product": _name(run.machine), "bios_version": _name(run.bios_version)},
        },
        "tpm": {
            "manufacturer": _name(run.tpm.manufacturer),
            "vendor_string_hex": _name(run.tpm.vendor_string_hex),
            "firmware": _name(run.tpm.firmware),
            "transport": run.tpm.transport or Transport.DEVICE,
            "capabilities": run.capabilities or None,
        },
        "has_samples": any(series.samples_ns for series in run.series),
        "totals": {
            Series.of(series.metric, series.params).key: Totals(failures=series.failures)
            for series in run.series
            if series.failures
        },
    }
    return ImportedDocument(
        facts=RunFacts.model_validate(facts),
        measurements=[_measurement(series) for series in run.series],
    )


def _measurement(series: ImportedSeries) -> ImportedMeasurement:
    return ImportedMeasurement(
        metric=series.metric,
        params=series.params,
        statistics=Statistics(
            n=series.n,
            mean_ms=series.mean_ms,
            p99_ms=series.p99_ms,
            quantiles_ms=list(series.quantiles_ms),
            throughput=1000 / series.mean_ms,
        ),
        samples_ns=list(series.samples_ns) if series.samples_ns else None,
    )


def _figure_columns(figure: CitedFigure) -> dict[str, Any]:
    columns = CitedFigureRow.__table__.columns
    return {
        **{name: value for name, value in asdict(figure).items() if name in columns},
        "series": Series.of(figure.metric, figure.params).key,
        "platform_id": figure.platform.id,
        "label": _name(figure.label) or figure.platform.name,
        "firmware": _name(figure.firmware),
        "method": printable(figure.method),
    }


def _name(text: str | None) -> str | None:
    return printable(text)[: limits.NAME_CHARACTERS] if text else None
