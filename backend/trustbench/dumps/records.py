"""The lines of a dump, as docs/open-data.md defines them."""

import hashlib
from collections.abc import Iterator
from datetime import datetime
from typing import Literal

import sqlalchemy as sa
from sqlalchemy.orm import Session, joinedload, undefer

from trustbench.catalog import Series, Subject
from trustbench.method.caps import allowance
from trustbench.rankings.store.caps import cap_of_run, exceeds
from trustbench.rankings.store.makers import ranked_platform
from trustbench.runs import views
from trustbench.runs.envelope import Envelope, wrap
from trustbench.runs.facts import RunFacts
from trustbench.runs.models import Device, Document, Run, Summary, eligible
from trustbench.runs.reading import ImportedDocument
from trustbench.runs.schemas import RunListing
from trustbench.runs.vocabulary import Tier
from trustbench.web.schema import Schema

LICENSE = "CC-BY-4.0"
LICENSE_URL = "https://creativecommons.org/licenses/by/4.0/"

_RUNS_PER_QUERY = 20


class Header(Schema):
    type: Literal["header"] = "header"
    format: Literal[1] = 1
    created_at: datetime
    license: str = LICENSE
    license_url: str = LICENSE_URL
    attribution: str = "trustbench contributors. Imported runs name their makers in `citation`."


class Figures(Schema):
    series: str
    subject: Subject
    n: int
    median_ms: float
    mean_ms: float
    p5_ms: float
    p95_ms: float
    p99_ms: float
    throughput: float
    app_bytes: int | None


class SharedAllowance(Schema):
    group: int
    """Means nothing outside this dump."""
    votes: int


class RunRecord(RunListing):
    type: Literal["run"] = "run"
    device: str
    approved: bool
    tpm_tier: Tier
    cpu_tier: Tier
    tpm_cap: SharedAllowance | None
    cpu_cap: SharedAllowance | None
    measurements: list[Figures]
    envelope: Envelope | None
    imported: ImportedDocument | None


def run_records(session: Session) -> Iterator[RunRecord]:
    """Every eligible run, with only a few in memory at a time."""
    query = (
        sa.select(Run, Device, Document, Summary, cap_of_run(Subject.TPM), cap_of_run(Subject.CPU))
        .add_columns(ranked_platform(Subject.TPM), ranked_platform(Subject.CPU))
        .join(Device, Device.id == Run.device_id)
        .join(Document)
        .join(Summary)
        .where(eligible())
        .options(joinedload(Run.tpm_platform), joinedload(Run.cpu_platform), undefer(Run.facts))
        .order_by(Run.id)
        .limit(_RUNS_PER_QUERY)
    )
    allowances = _crowded_allowances(session)
    last_id = 0
    while page := session.execute(query.where(Run.id > last_id)).all():
        for run, device, document, summary, tpm_cap, cpu_cap, tpm_id, cpu_id in page:
            content, signature = document.content(), document.signature
            yield RunRecord(
                **dict(views.listing(run)),
                device=hashlib.sha256(device.key.encode()).hexdigest()[:32],
                approved=device.approved,
                tpm_tier=run.tpm_tier,
                cpu_tier=run.cpu_tier,
                tpm_cap=allowances.get((tpm_cap, tpm_id)),
                cpu_cap=allowances.get((cpu_cap, cpu_id)),
                measurements=_figures(run, summary),
                envelope=wrap(content, signature) if signature else None,
                imported=None if signature else ImportedDocument.model_validate_json(content),
            )
            last_id = run.id


def _crowded_allowances(session: Session) -> dict[tuple[str | None, str | None], SharedAllowance]:
    """By cap and platform. Devices are linked only where a board cannot be reproduced without."""
    found: dict[tuple[str | None, str | None], SharedAllowance] = {}
    for subject in Subject:
        platform = ranked_platform(subject)
        runs = (
            sa.select(cap_of_run(subject).label("cap"), platform.label("platform"))
            .add_columns(Run.id, Run.device_id)
            .join(Device, Device.id == Run.device_id)
            .where(eligible(), platform.is_not(None))
            .subquery()
        )
        for cap, platform_id in session.execute(
            sa.select(runs.c.cap, runs.c.platform)
            .group_by(runs.c.cap, runs.c.platform)
            .having(exceeds(sa.func.count(runs.c.device_id.distinct()), runs.c.cap))
            .order_by(sa.func.min(runs.c.id))
        ):
            found[cap, platform_id] = SharedAllowance(group=len(found) + 1, votes=allowance(cap))
    return found


def _figures(run: Run, summary: Summary) -> list[Figures]:
    totals = RunFacts.model_validate(run.facts).totals
    return [
        Figures.model_validate(
            {
                **figures._asdict(),
                "series": key,
                "subject": Series.from_key(key).subject,
                "app_bytes": totals[key].app_bytes if key in totals else None,
            }
        )
        for key, figures in summary.by_series().items()
    ]
