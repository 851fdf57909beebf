"""What a standing's typical runs say. None of these reads more as runs are added."""

from collections.abc import Collection, Iterable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.database import text_array
from trustbench.method.selection import in_view, trusted_or_all
from trustbench.method.tally import Standing
from trustbench.runs.models import Run, Summary, eligible
from trustbench.runs.summaries import RECORD, short_decimals

_SHEETS_TRIED = 30
_SHEET = Run.facts["tpm"]["capabilities"]
_NEWEST_SHEET = (
    sa.select(Run.public_id, Run.firmware, _SHEET)
    .where(Run.public_id == sa.any_(text_array(sa.bindparam("run_ids", type_=sa.Text))), eligible())
    .where(sa.func.jsonb_typeof(_SHEET) == "object")
    .order_by(Run.finished_at.desc().nulls_last(), Run.public_id)
    .limit(1)
)


class Latencies(NamedTuple):
    """Of a typical device: each figure is the median over a standing's typical runs."""

    mean_ms: float
    p50_ms: float
    p95_ms: float
    p99_ms: float
    quantiles: dict[float, float]
    """Milliseconds by share, in ascending order."""


class Sheet(NamedTuple):
    """The capabilities that one run reported."""

    run_id: str
    firmware: str | None
    capabilities: dict[str, Any]


def typical_latencies(session: Session, standings: Collection[Standing]) -> list[Latencies | None]:
    """In the order given. None for a score, or where the runs have just been withdrawn."""
    pairs = {(run, s.setting.series) for s in standings for run in s.typical_run_ids}
    columns = (text_array(" ".join(pair[side] for pair in pairs)) for side in (0, 1))
    wanted = sa.func.unnest(*columns).table_valued("run", "series").render_derived()
    start = (sa.func.array_position(Summary.series, wanted.c.series) - 1) * RECORD.itemsize + 1
    record = sa.func.substr(Summary.records, start, RECORD.itemsize, type_=sa.LargeBinary)
    rows = session.execute(
        sa.select(wanted, record)
        .join(Run, Run.public_id == wanted.c.run)
        .join(Summary, Summary.run_id == Run.id)
        .where(eligible())
    )
    found = {(run, series): packed for run, series, packed in rows}
    return [
        _latencies(b"".join(found.get((run, s.setting.series)) or b"" for run in s.typical_run_ids))
        for s in standings
    ]


def _latencies(packed: bytes) -> Latencies | None:
    if not packed:
        return None
    runs = np.frombuffer(packed, RECORD)
    # For so few rows, `np.median` takes several times as long.
    ordered = np.sort(np.column_stack([runs["mean_ms"], runs["p99_ms"], runs["quantiles_ms"]]), 0)
    mean, p99, *middle = ((ordered[(len(runs) - 1) // 2] + ordered[len(runs) // 2]) / 2).tolist()
    sketch = short_decimals(middle)
    by_share = {step / (len(sketch) - 1): ms for step, ms in enumerate(sketch)} | {0.99: p99}
    return Latencies(mean, by_share[0.5], by_share[0.95], p99, dict(sorted(by_share.items())))


def capability_sheet(session: Session, standings: Iterable[Standing]) -> Sheet | None:
    """The newest among a few typical runs, of trusted devices if there are any."""
    chosen = trusted_or_all(in_view(standings))
    run_ids = dict.fromkeys(run for each in chosen for run in each.typical_run_ids)
    asked = {"run_ids": " ".join(islice(run_ids, _SHEETS_TRIED))}
    row = session.connection().execute(_NEWEST_SHEET, asked).first()
    return Sheet._make(row) if row else None
