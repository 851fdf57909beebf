"""Public reads of runs."""

from collections.abc import Sequence
from typing import TypeVar

import sqlalchemy as sa
from sqlalchemy.orm import Session, joinedload, undefer

from trustbench.catalog import Subject
from trustbench.database import retire_if_large
from trustbench.problems import Problem
from trustbench.runs.models import Document, Finding, PlatformRow, Run, Summary, eligible, readable
from trustbench.runs.schemas import Reason
from trustbench.runs.vocabulary import RunStatus, Source, Visibility

_Row = TypeVar("_Row")

WITH_PLATFORMS = sa.select(Run).options(joinedload(Run.tpm_platform), joinedload(Run.cpu_platform))
# A plan that was kept from a common value would read every run in search of a rare one.
_PLAN_FOR_THESE_VALUES = sa.text("SET LOCAL plan_cache_mode = force_custom_plan")


def public_run(session: Session, public_id: str) -> Run:
    return find_run(session, public_id, eligible())


def readable_run(session: Session, public_id: str) -> Run:
    return find_run(session, public_id, readable())


def find_run(session: Session, public_id: str, among: sa.ColumnElement[bool]) -> Run:
    query = WITH_PLATFORMS.where(Run.public_id == public_id, among)
    return _found(session.scalar(query.options(undefer(Run.facts))))


def reasons_for(session: Session, run: Run) -> list[Reason]:
    if run.status is not RunStatus.QUARANTINED:
        return []
    findings = session.scalars(sa.select(Finding).filter_by(run_id=run.id).order_by(Finding.code))
    return [Reason(code=finding.code, reason=finding.reason) for finding in findings]


def summary_of(session: Session, run: Run) -> Summary:
    return _found(session.get(Summary, run.id))


def kept_document(session: Session, run: Run) -> Document | None:
    if document := session.get(Document, run.id):
        retire_if_large(session, document.compressed)
    return document


def document_of(session: Session, run: Run) -> Document:
    if (document := kept_document(session, run)) is None:
        raise samples_dropped()
    return document


def samples_dropped() -> Problem:
    detail = "This run's samples and evidence were dropped at its team's wish. Its figures remain."
    return Problem(410, "samples-dropped", detail)


def _found(row: _Row | None) -> _Row:
    if row is None:
        raise Problem(404, "unknown-run", "There is no public run with this id.")
    return row


def recent_runs(
    session: Session,
    *,
    limit: int,
    before: str | None,
    platform: str | None,
    firmware: str | None,
    source: Source | None,
) -> Sequence[Run]:
    """Newest first. `before` is a public id, because row numbers would count private runs."""
    query = WITH_PLATFORMS.where(eligible()).order_by(Run.id.desc()).limit(limit)
    if before:
        query = query.where(Run.id < position_of(session, before))
    if platform or firmware or source:
        session.execute(_PLAN_FOR_THESE_VALUES)
    if platform:
        kind = session.scalar(sa.select(PlatformRow.kind).filter_by(id=platform))
        column = Run.cpu_platform_id if kind is Subject.CPU else Run.tpm_platform_id
        query = query.where(column == platform)
    if firmware:
        query = query.where(Run.firmware == firmware)
    if source:
        query = query.where(Run.source == source)
    return session.scalars(query).all()


def position_of(session: Session, cursor: str) -> int:
    """A private run is no cursor, or the answer would tell that it exists."""
    query = sa.select(Run.id).filter_by(public_id=cursor, visibility=Visibility.PUBLIC)
    if (position := session.scalar(query)) is None:
        raise Problem(400, "bad-cursor", "This cursor is unknown. Start from the first page.")
    return position
