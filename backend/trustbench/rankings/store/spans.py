"""What trusted devices say that a family of platforms can do."""

from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.database import BINARY
from trustbench.method.scale import Scale
from trustbench.method.vocabulary import LATEST
from trustbench.platforms import Platform
from trustbench.rankings.store.models import ESTIMATE_PARTS, RollupRules

MIN_DEVICES = 3
LAST_ROLLUP = (
    sa.select(sa.literal_column("xmin::text")).select_from(RollupRules).limit(1).scalar_subquery()
)
"""The id of the last rollup's transaction: each that changes a vote writes that row."""

_FAMILIES_REMEMBERED = 256
_MIN, _MAX = (ESTIMATE_PARTS.index(part) + 1 for part in ("min", "max"))
_SPANS = sa.text(f"""
    SELECT series, min(value[{_MIN}]) AS fastest_ms, max(value[{_MAX}]) AS slowest_ms,
        max(throughput[{_MAX}]) AS highest_rate, min(throughput[{_MIN}]) AS lowest_rate
    FROM platforms JOIN standings ON platform_id = id
    WHERE (kind, class, family) = (:kind, :class, :family) AND firmware = :latest
        AND view = 'trusted'
    GROUP BY series HAVING sum(devices) >= :devices
""")


class Span(NamedTuple):
    """Of the ranked figure."""

    fastest_ms: float
    slowest_ms: float
    family: str


_remembered: dict[tuple[object, ...], dict[str, Span]] = {}


def family_spans(
    session: Session, platforms: Iterable[Platform], last_rollup: str | None
) -> dict[str, Span]:
    """By series key, over every generation and pool. They are read once for each `LAST_ROLLUP`.

    A software TPM has none: it is as fast as whatever runs it.
    """
    spans: dict[str, Span] = {}
    for platform in platforms:
        if platform.class_ == "software":
            continue
        key = session.bind, last_rollup, platform.kind, platform.class_, platform.family
        if (own := _remembered.get(key)) is None:
            if len(_remembered) >= _FAMILIES_REMEMBERED:
                _remembered.clear()
            own = _remembered[key] = _read(session, platform)
        spans |= own
    return spans


def _read(session: Session, platform: Platform) -> dict[str, Span]:
    values = {"kind": platform.kind, "class": platform.class_, "family": platform.family}
    rows = session.connection().execute(
        _SPANS, {**values, "latest": LATEST, "devices": MIN_DEVICES}, execution_options=BINARY
    )
    return {
        row.series: (
            Span(1000 / row.highest_rate, 1000 / row.lowest_rate, platform.family)
            if Scale.of(row.series).measure == "throughput"
            else Span(row.fastest_ms, row.slowest_ms, platform.family)
        )
        for row in rows
    }
