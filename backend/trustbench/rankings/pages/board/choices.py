"""What a board can be narrowed to."""

from collections import Counter
from collections.abc import Mapping

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.catalog import Series
from trustbench.method.pool import Pool
from trustbench.method.scale import Scale, series_order
from trustbench.method.selection import NAMES, fit, is_trusted
from trustbench.method.tally import Standing
from trustbench.method.vocabulary import LATEST, Params, Tier, View
from trustbench.rankings import shapes
from trustbench.rankings.filters import Filters
from trustbench.rankings.schemas import (
    AvailableFilters,
    TraitFilter,
)
from trustbench.rankings.store.models import StandingRow
from trustbench.rankings.store.standings import of_metric
from trustbench.rankings.store.traits import SOURCE, SYSTEM, TRAITS
from trustbench.references.models import CitedFigureRow
from trustbench.runs.schemas import PlatformOut


def _on_offer(filters: Filters, platforms: Mapping[str, PlatformOut]) -> set[str]:
    """Software TPMs have their own board, so neither board offers the other's choices."""
    software = filters.class_ == "software"
    return {id_ for id_, p in platforms.items() if (p.platform_class == "software") == software}


def trait_filters(
    filters: Filters,
    standings: list[Standing],
    cited: list[CitedFigureRow],
    platforms: Mapping[str, PlatformOut],
) -> dict[str, TraitFilter]:
    shown = _on_offer(filters, platforms)
    standings = [standing for standing in standings if standing.setting.platform_id in shown]
    found = {}
    for trait in TRAITS:
        rows = Counter(value for s in standings for value in s.traits.get(trait.name, ()))
        proven = {v for s in filter(is_trusted, standings) for v in s.traits.get(trait.name, ())}
        if trait is SOURCE:
            proven |= {row.citation["id"] for row in cited if row.platform_id in shown}
        values = sorted({*rows, *proven})
        found[trait.name] = TraitFilter(
            name=trait.name,
            label=trait.label,
            chosen=filters.traits.get(trait.name),
            values=fit(values, NAMES, trusted=proven.__contains__, devices=rows.__getitem__),
        )
    return found


def available_filters(
    session: Session,
    scale: Scale,
    filters: Filters,
    standings: list[Standing],
    cited: list[CitedFigureRow],
    platforms: Mapping[str, PlatformOut],
    traits: Mapping[str, TraitFilter],
) -> AvailableFilters:
    shown = _on_offer(filters, platforms)
    standings = [standing for standing in standings if standing.setting.platform_id in shown]
    cited = [row for row in cited if row.platform_id in shown]
    tiers: set[Tier | View] = {tier for s in standings for tier in (s.view, *s.tiers)}
    if cited:
        tiers |= {"all", "trusted", Tier.REFERENCE}
    tier_order: list[Tier | View] = ["trusted", "community", "all", *Tier]
    pools = sorted(
        {Pool.from_key(standing.setting.pool) for standing in standings},
        key=lambda pool: pool.preference,
    )
    return AvailableFilters(
        series=_series_with_data(session, scale.series.name) if scale.series else [{}],
        measures=["latency", "throughput"] if scale.series else [],
        classes=sorted({platform.platform_class for platform in platforms.values()}),
        vendors=sorted({platforms[id_].vendor for id_ in shown}),
        tiers=[tier for tier in tier_order if tier in tiers],
        sources=traits[SOURCE.name].values,
        os=traits[SYSTEM.name].values,
        pools=[shapes.pool_info(pool.key) for pool in pools],
    )


def _series_with_data(session: Session, metric: str) -> list[Params]:
    keys = session.scalars(
        sa.union(
            sa.select(StandingRow.series).where(
                of_metric(StandingRow.series, metric), StandingRow.firmware == LATEST
            ),
            sa.select(CitedFigureRow.series).where(of_metric(CitedFigureRow.series, metric)),
        )
    )
    return [Series.from_key(key).params for key in sorted(keys, key=series_order)]
