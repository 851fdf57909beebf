"""The platforms that the public can see: those with an eligible run or a cited figure."""

from collections import defaultdict
from collections.abc import Iterable

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.problems import Problem
from trustbench.rankings.store.models import Condition, PlatformCount
from trustbench.references.models import CitedFigureRow
from trustbench.runs.models import PlatformRow, Run, eligible
from trustbench.runs.schemas import PlatformOut

# A platform's row outlives its runs, and a private run makes one too.
IS_LISTED = sa.or_(
    sa.exists().where(PlatformCount.platform_id == PlatformRow.id),
    sa.exists().where(CitedFigureRow.platform_id == PlatformRow.id),
)
_ID = sa.bindparam("id", type_=sa.Text)
_LISTED = sa.select(PlatformRow).where(PlatformRow.id == _ID, IS_LISTED)
# A run's page links to its platform in the moment before the run is rolled up.
_JUST_ARRIVED = sa.select(PlatformRow).where(
    PlatformRow.id == _ID,
    sa.exists().where((Run.tpm_platform_id == _ID) | (Run.cpu_platform_id == _ID), eligible()),
)


def public_platform(session: Session, platform_id: str) -> PlatformOut:
    asked = {"id": platform_id}
    row = session.scalar(_LISTED, asked) or session.scalar(_JUST_ARRIVED, asked)
    if row is None:
        raise Problem(404, "unknown-platform", f"There is no platform {platform_id[:80]!r}.")
    return PlatformOut.from_row(row)


def platforms_by_id(session: Session, ids: Iterable[str]) -> dict[str, PlatformOut]:
    rows = session.scalars(sa.select(PlatformRow).where(PlatformRow.id.in_(set(ids))))
    return {row.id: PlatformOut.from_row(row) for row in rows}


def cited_figures(session: Session, *conditions: Condition) -> list[CitedFigureRow]:
    query = sa.select(CitedFigureRow).where(*conditions).order_by(CitedFigureRow.id)
    return list(session.scalars(query))


def counts_by_firmware(session: Session, ids: list[str]) -> dict[str, dict[str, PlatformCount]]:
    counts: dict[str, dict[str, PlatformCount]] = defaultdict(dict)
    for row in session.scalars(sa.select(PlatformCount).where(PlatformCount.platform_id.in_(ids))):
        counts[row.platform_id][row.firmware] = row
    return counts
