"""The platforms that the public can see: those with an eligible run or a cited figure."""

from collections import defaultdict
from collections.abc import Iterable

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.catalog import Series
from trustbench.method.selection import NAMES, fit
from trustbench.method.vocabulary import LATEST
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
    return [row for row in session.scalars(query) if not Series.from_key(row.series).metric.retired]


def counts_by_firmware(
    session: Session, ids: list[str], *, asked: bool = False, keep: str | None = None
) -> dict[str, dict[str, PlatformCount]]:
    """By platform, then by `LATEST` and each version that has room or is the one to `keep`."""
    rows: dict[str, list[PlatformCount]] = defaultdict(list)
    query = sa.select(PlatformCount).where(PlatformCount.platform_id.in_(ids))
    for row in session.scalars(query.order_by(PlatformCount.firmware)):
        rows[row.platform_id].append(row)
    counts: dict[str, dict[str, PlatformCount]] = defaultdict(dict)
    for platform_id, own in rows.items():
        versions = fit(
            [row for row in own if row.firmware != LATEST],
            NAMES,
            trusted=lambda row: row.trusted_devices > 0,
            devices=lambda row: row.devices,
            asked=asked,
        )
        always = [row for row in own if row.firmware in (LATEST, keep)]
        counts[platform_id] = {row.firmware: row for row in (*always, *versions)}
    return counts
