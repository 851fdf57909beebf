"""Keeps a compressed line for each public run, and writes only those that have changed."""

import hashlib
import json
from importlib.metadata import version
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session, joinedload, undefer

from trustbench.catalog import Subject, metrics
from trustbench.dumps import deflate
from trustbench.dumps.models import Dump, DumpLine
from trustbench.dumps.records import RunRecord, run_record, shared_allowance
from trustbench.rankings.store.caps import cap_of_run, exceeds
from trustbench.rankings.store.makers import ranked_platform
from trustbench.runs.models import Device, Document, PlatformRow, Run, Summary, eligible

_RUNS_IN_MEMORY = 4

_CURRENT = DumpLine.retired_by.is_(None)
_OF_RUN = (DumpLine.run_id == sa.bindparam("run")) & _CURRENT
_RETIRE = sa.update(DumpLine).where(_OF_RUN)
_CONFIRM = sa.update(DumpLine).where(_OF_RUN, DumpLine.content == sa.bindparam("packed"))


def bring_up_to_date(session: Session, dump_id: int) -> None:
    """Afterwards the dump's lines are those of one moment, because one statement reads them all."""
    connection = session.connection()
    options = {"yield_per": _RUNS_IN_MEMORY, "populate_existing": True}
    for row in session.execute(_changes(), execution_options=options):
        if row.Run is None:
            connection.execute(_RETIRE, {"run": row.former_run_id, "retired_by": dump_id})
            continue
        tpm_cap = shared_allowance(session, row.tpm_cap, row.tpm_platform)
        cpu_cap = shared_allowance(session, row.cpu_cap, row.cpu_platform)
        record = run_record(row.Run, row.Device, row.Document, row.Summary, tpm_cap, cpu_cap)
        packed, checksum = deflate.piece(record.model_dump_json(by_alias=True).encode() + b"\n")
        if row.former_run_id is not None:
            # After a restore or `reclassify`, most lines come out as they were.
            same = {"run": row.Run.id, "packed": packed, "stamp": row.stamp}
            if connection.execute(_CONFIRM, same).rowcount:
                continue
            connection.execute(_RETIRE, {"run": row.Run.id, "retired_by": dump_id})
        line = {"run_id": row.Run.id, "added_by": dump_id, "stamp": row.stamp, "content": packed}
        connection.execute(sa.insert(DumpLine), line | checksum._asdict())


def in_dump(dump_id: int | sa.SQLColumnExpression[int]) -> sa.ColumnElement[bool]:
    return (DumpLine.added_by <= dump_id) & (_CURRENT | (DumpLine.retired_by > dump_id))


def purge(session: Session) -> None:
    """Drops the lines that no dump has any more."""
    session.execute(sa.delete(DumpLine).where(~_CURRENT, ~sa.exists().where(in_dump(Dump.id))))


def _changes() -> sa.Select[*tuple[Any, ...]]:
    """A row for each run whose line is missing or outdated, and each line whose run has gone."""
    wanted = _wanted()
    held = sa.select(DumpLine.run_id, DumpLine.stamp).where(_CURRENT).subquery()
    changed = (
        sa.select(wanted, held.c.run_id.label("former_run_id"))
        .join_from(wanted, held, wanted.c.run_id == held.c.run_id, full=True)
        .where(wanted.c.stamp.is_distinct_from(held.c.stamp))
        .subquery()
    )
    return (
        sa.select(Run, Device, Document, Summary, *changed.c)
        .select_from(changed)
        .outerjoin(Run, Run.id == changed.c.run_id)
        .outerjoin(Device, Device.id == Run.device_id)
        .outerjoin(Document, Document.run_id == Run.id)
        .outerjoin(Summary, Summary.run_id == Run.id)
        .options(joinedload(Run.tpm_platform), joinedload(Run.cpu_platform), undefer(Run.facts))
    )


def _wanted() -> sa.Subquery:
    """Each public run with its crowded allowances, and a stamp of all that its line is made of.

    PostgreSQL's `xmin` changes whenever a row does, and spares reading the large columns.
    """
    sources = [
        sa.literal(_format()),
        sa.literal_column("runs.xmin::text"),
        sa.literal_column("summaries.xmin::text"),
        Device.key,
        Device.approved,
    ]
    base = sa.select(Run.id.label("run_id"), Run.device_id).join(Device).join(Summary)
    # A team may publish a run whose samples it has let go.
    base = base.join(Document)
    for subject, own in (Subject.TPM, Run.tpm_platform_id), (Subject.CPU, Run.cpu_platform_id):
        named = PlatformRow.__table__.alias(f"{subject}_named")
        sources.append(sa.cast(named.table_valued(), sa.Text))
        base = base.outerjoin(named, named.c.id == own).add_columns(
            cap_of_run(subject).label(f"{subject}_cap"),
            ranked_platform(subject).label(f"{subject}_platform"),
        )
    runs = base.add_columns(_digest(*sources).label("stamp")).where(eligible()).cte()

    wanted, stamped = sa.select(runs.c.run_id), [runs.c.stamp]
    for subject in Subject:
        # Devices are linked only where a board cannot be reproduced without.
        cap, platform = runs.c[f"{subject}_cap"], runs.c[f"{subject}_platform"]
        crowded = (
            sa.select(cap, platform)
            .where(cap.is_not(None), platform.is_not(None))
            .group_by(cap, platform)
            .having(exceeds(sa.func.count(runs.c.device_id.distinct()), cap))
            .subquery()
        )
        is_its = (crowded.c[cap.name] == cap) & (crowded.c[platform.name] == platform)
        wanted = wanted.outerjoin_from(runs, crowded, is_its).add_columns(*crowded.c)
        stamped += crowded.c
    return wanted.add_columns(_digest(*stamped).label("stamp")).subquery()


def _digest(*values: sa.SQLColumnExpression[Any]) -> sa.ColumnElement[bytes]:
    text = sa.cast(sa.func.json_build_array(*values), sa.Text)
    return sa.func.sha256(sa.func.convert_to(text, "UTF8"), type_=sa.LargeBinary)


def _format() -> str:
    """Changes with the code that writes a line."""
    subjects = [(name, metric.subject) for name, metric in metrics().items()]
    described = json.dumps([version("trustbench"), RunRecord.model_json_schema(), subjects])
    return hashlib.sha256(described.encode()).hexdigest()[:16]
