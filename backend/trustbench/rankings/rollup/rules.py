"""Has the rollups made again once the rules that they were made by have changed."""

import hashlib

import sqlalchemy as sa
from pydantic_core import to_json
from sqlalchemy.orm import Session

from trustbench.catalog import floors, metrics
from trustbench.rankings.store.models import DeviceCount, RollupRules
from trustbench.rankings.store.traits import TRAITS
from trustbench.runs.decisions import recount
from trustbench.runs.models import Run

VERSION = 1
"""Raise it when a change to the code makes the same runs vote differently."""

_DECIDING = {"subject", "cpu_when", "statistic", "ranked", "params", "profiled", "floor"}


def rules_digest() -> str:
    rules = (
        VERSION,
        [trait.name for trait in TRAITS],
        {name: metric.model_dump(include=_DECIDING) for name, metric in metrics().items()},
        {name: (floor.ms, floor.ms_per_mib) for name, floor in floors().items()},
    )
    return hashlib.sha256(to_json(rules)).hexdigest()


def follow_rules(session: Session) -> None:
    """Marks every counted device as pending. The old figures are served until each is redone."""
    digest = rules_digest()
    if session.scalar(sa.select(RollupRules.digest)) != digest:
        recount(session, Run.device_id.in_(sa.select(DeviceCount.device_id)), can_wait=True)
        session.execute(sa.delete(RollupRules))
        session.execute(sa.insert(RollupRules).values(digest=digest))
