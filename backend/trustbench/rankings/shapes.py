"""Puts estimates, pools and citations into the shapes that several routes share."""

import re
from functools import cache
from typing import TypedDict

from pydantic import TypeAdapter

from trustbench.method import judgement
from trustbench.method.intervals import Estimate
from trustbench.method.pool import Pool
from trustbench.method.scale import Scale
from trustbench.method.vocabulary import LATEST
from trustbench.platforms import Platform
from trustbench.platforms.known import known_platforms
from trustbench.rankings.schemas import (
    CapabilitySheet,
    Figure,
    FigureCitation,
    PoolInfo,
    Quantile,
    Ratio,
    Spread,
)
from trustbench.rankings.store.typical import Latencies, Sheet
from trustbench.references.models import CitedFigureRow
from trustbench.runs.schemas import PlatformOut

_QUANTILES = TypeAdapter(list[Quantile])


class FigureFields(TypedDict):
    """Those of `schemas.Figure`."""

    value: float
    low: float | None
    high: float | None
    devices: int
    provisional: bool


def figure_fields(estimate: Estimate, devices: int | None = None) -> FigureFields:
    return FigureFields(
        value=estimate.value,
        low=estimate.low,
        high=estimate.high,
        devices=estimate.size if devices is None else devices,
        provisional=estimate.interval is None,
    )


def figure(estimate: Estimate) -> Figure:
    return Figure(**figure_fields(estimate))


def cited_fields(value: float) -> FigureFields:
    return FigureFields(value=value, low=None, high=None, devices=0, provisional=False)


def spread(estimate: Estimate) -> Spread:
    return Spread(
        min=estimate.min, q1=estimate.q1, median=estimate.value, q3=estimate.q3, max=estimate.max
    )


@cache
def pool_info(key: str) -> PoolInfo:
    pool = Pool.from_key(key)
    return PoolInfo(
        profile="quick" if pool.quick else "standard",
        transport=pool.transport,
        passthrough=pool.passthrough,
        label=pool.label,
    )


def citation(row: CitedFigureRow) -> FigureCitation:
    return FigureCitation(
        source=row.citation["id"],
        title=row.citation["title"],
        authors=row.citation["authors"],
        year=row.citation["year"],
        url=row.citation["url"],
        method=row.method,
        note=row.label,
        statistic=row.statistic,
        value=row.value,
        unit=row.unit,
        disputed=row.disputed,
        historical=row.historical,
        caveat=_caveat(row),
    )


def _caveat(row: CitedFigureRow) -> str:
    method = re.sub(r"^[A-Z][a-z]*(?= )", lambda word: word[0].lower(), row.method)
    if row.historical:
        return f"That figure of {row.citation['year']} is historical: {method}"
    return f"What was timed: {method}"


def known_platform(stored: PlatformOut) -> Platform:
    """As the tables describe it today, since a stored row may be from an earlier release."""
    return known_platforms().get(stored.id) or Platform(
        id=stored.id,
        name=stored.name,
        kind="tpm" if stored.kind == "tpm" else "cpu",
        class_=stored.platform_class,
        vendor=stored.vendor,
        family=stored.family,
        generation=stored.generation,
    )


def cited_label(row: CitedFigureRow) -> str:
    return "cited" + ", disputed" * row.disputed + ", historical" * row.historical


def cited_quantiles(row: CitedFigureRow) -> list[Quantile]:
    """Those that were published."""
    known = {0: row.min_ms, 0.5: row.median_ms, 0.95: row.p95_ms, 0.99: row.p99_ms, 1: row.max_ms}
    return [Quantile(q=share, ms=ms) for share, ms in known.items() if ms is not None]


def platform_subject(platform_id: str, firmware: str = LATEST) -> str:
    return f"platform:{platform_id}" + ("" if firmware == LATEST else f"@{firmware}")


def source_subject(platform_id: str, source: str) -> str:
    return f"cited:{platform_id}@{source}"


def cited_subject(row: CitedFigureRow) -> str:
    return source_subject(row.platform_id, row.citation["id"])


def ratio(scale: Scale, top: Estimate, base: Estimate, doubt: str | None = None) -> Ratio:
    return Ratio(**judgement.ratio(scale, top, base, doubt)._asdict())


def quantiles(typical: Latencies) -> list[Quantile]:
    return _QUANTILES.validate_python([{"q": q, "ms": ms} for q, ms in typical.quantiles.items()])


def capability_sheet(sheet: Sheet | None) -> CapabilitySheet | None:
    return CapabilitySheet(**sheet._asdict()) if sheet else None
