"""The lines of a dump, as docs/api.md defines them."""

import hashlib
from datetime import datetime
from typing import Literal

from sqlalchemy.orm import Session

from trustbench.catalog import Series, Subject
from trustbench.method.caps import allowance
from trustbench.runs import views
from trustbench.runs.envelope import Envelope, wrap
from trustbench.runs.facts import RunFacts
from trustbench.runs.models import Device, Document, Run, Summary
from trustbench.runs.reading import ImportedDocument
from trustbench.runs.schemas import RunListing
from trustbench.runs.secrets import keyed_hash
from trustbench.runs.vocabulary import Tier
from trustbench.web.schema import Schema

LICENSE = "CC-BY-4.0"
LICENSE_URL = "https://creativecommons.org/licenses/by/4.0/"

# As many as a double holds exactly.
_GROUP_DIGITS = 13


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


def run_record(
    run: Run,
    device: Device,
    document: Document,
    summary: Summary,
    tpm_cap: SharedAllowance | None,
    cpu_cap: SharedAllowance | None,
) -> RunRecord:
    """Whatever it reads must be in the stamp that `lines.py` makes, or a change would be missed."""
    content, signature = document.content(), document.signature
    return RunRecord(
        **dict(views.listing(run)),
        device=hashlib.sha256(device.key.encode()).hexdigest()[:32],
        approved=device.approved,
        tpm_tier=run.tpm_tier,
        cpu_tier=run.cpu_tier,
        tpm_cap=tpm_cap,
        cpu_cap=cpu_cap,
        measurements=_figures(run, summary),
        envelope=wrap(content, signature) if signature else None,
        imported=None if signature else ImportedDocument.model_validate_json(content),
    )


def shared_allowance(session: Session, cap: str | None, platform_id: str) -> SharedAllowance | None:
    """Its number does not depend on other groups, so that a new one leaves their lines alone."""
    if cap is None:
        return None
    digits = keyed_hash(session, "dump group", f"{cap} {platform_id}")[:_GROUP_DIGITS]
    return SharedAllowance(group=int(digits, 16), votes=allowance(cap))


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
