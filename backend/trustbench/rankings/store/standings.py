"""Standings to and from their table."""

from collections.abc import Iterable
from operator import attrgetter
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_json
from sqlalchemy.orm import Session

from trustbench.database import BINARY, as_read
from trustbench.method.intervals import Estimate
from trustbench.method.tally import Standing
from trustbench.method.vocabulary import LATEST, Setting, Tier
from trustbench.rankings.store.models import ESTIMATE_PARTS, Condition, StandingRow

OWN_VIEWS = StandingRow.view != "community"
"""All that `in_view` needs, where no view is named."""

_KEY = (*Setting._fields, "view")
_IDENTITY = StandingRow.tpm_identity.key
_FIGURES = tuple(c.name for c in StandingRow.__table__.c if c.name not in (*_KEY, _IDENTITY))
_READ = sa.select(*(as_read(StandingRow.__table__.c[name]) for name in (*_KEY, *_FIGURES)))
# The rows go as JSON, because the driver takes longer to write arrays than to tally them. They are
# updated in place, which spares the indexes and needs no vacuum.
_REPLACE = sa.text(f"""
    WITH fresh AS (
        SELECT * FROM json_populate_recordset(NULL::standings, :rows)
    ), gone AS (
        DELETE FROM standings
        WHERE pool = :pool AND platform_id = :platform_id
            AND series = ANY(string_to_array(:series, ' ')) AND firmware = ANY(:firmwares)
            AND (series, firmware, view) NOT IN (SELECT series, firmware, view FROM fresh)
    )
    INSERT INTO standings ({", ".join((*_KEY, *_FIGURES, _IDENTITY))})
    SELECT {", ".join((*_KEY, *_FIGURES))}, (
        SELECT (facts -> 'tpm') - 'capabilities' FROM runs
        WHERE public_id = typical_run_ids[1] AND fresh.firmware <> '{LATEST}'
    ) FROM fresh
    ON CONFLICT ({", ".join(_KEY)}) DO UPDATE
    SET {", ".join(f"{name} = excluded.{name}" for name in (*_FIGURES, _IDENTITY))}
""")
_parts = attrgetter(*ESTIMATE_PARTS)
_TIERS = {tier.value: tier for tier in Tier}


def read_standings(session: Session, *conditions: Condition) -> list[Standing]:
    rows = session.connection().execute(_READ.where(*conditions), execution_options=BINARY)
    return list(map(_standing, rows.all()))


def replace_standings(
    session: Session,
    pool: str,
    platform_id: str,
    series: Iterable[str],
    firmwares: Iterable[str],
    standings: Iterable[Standing],
) -> None:
    """Afterwards, the platform has only these for those series and firmwares in that pool."""
    records = to_json(list(map(_row, standings)))
    place = {"pool": pool, "platform_id": platform_id, "series": " ".join(series)}
    session.connection().execute(
        _REPLACE, {**place, "firmwares": list(firmwares), "rows": records.decode()}
    )


def of_metric(series: sa.SQLColumnExpression[str], metric: str) -> Condition:
    return sa.or_(series == metric, series.like(f"{metric}?%"))


def _row(standing: Standing) -> dict[str, Any]:
    return {
        **standing.setting._asdict(),
        "view": standing.view,
        "devices": standing.value.size,
        "value": _parts(standing.value),
        "throughput": standing.throughput and _parts(standing.throughput),
        "runs": standing.runs,
        "tiers": standing.tiers,
        "traits": standing.traits,
        "typical_run_ids": standing.typical_run_ids,
    }


def _standing(row: sa.Row[*tuple[Any, ...]]) -> Standing:
    return Standing(
        setting=Setting(row.series, row.pool, row.platform_id, row.firmware),
        view=row.view,
        value=_estimate(row.devices, row.value),
        throughput=row.throughput and _estimate(row.devices, row.throughput),
        runs=row.runs,
        tiers=[_TIERS[tier] for tier in row.tiers],
        traits=row.traits,
        typical_run_ids=row.typical_run_ids,
    )


def _estimate(devices: int, parts: list[Any]) -> Estimate:
    return Estimate(size=devices, **dict(zip(ESTIMATE_PARTS, parts, strict=True)))
