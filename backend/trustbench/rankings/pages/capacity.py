"""Throughput and latency against concurrency, from which capacity is planned."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, partial

from sqlalchemy.orm import Session

from trustbench.catalog import Series
from trustbench.method.pool import Pool
from trustbench.method.scale import cited_ops_per_s
from trustbench.method.selection import ROWS, devices_of, fit, in_view, is_trusted, trusted_or_all
from trustbench.method.tally import Standing
from trustbench.method.vocabulary import LATEST, Params
from trustbench.rankings import shapes
from trustbench.rankings.imprint import cited_work, credit_for
from trustbench.rankings.schemas import (
    Curve,
    CurvePoint,
    Curves,
)
from trustbench.rankings.store.models import StandingRow
from trustbench.rankings.store.platforms import (
    cited_figures,
    platforms_by_id,
)
from trustbench.rankings.store.standings import of_metric, read_standings
from trustbench.rankings.store.traits import SOURCE
from trustbench.rankings.store.typical import typical_latencies
from trustbench.references.models import CitedFigureRow
from trustbench.runs.schemas import PlatformOut


def concurrency_curves(session: Session, series: Series, platform_id: str | None) -> Curves:
    """A metric without a `concurrency` parameter has curves of one point."""
    params = _other_params(series.key)

    def on_curve(key: str, platform: str) -> bool:
        return _other_params(key) == params and platform_id in (None, platform)

    its_series = of_metric(StandingRow.series, series.name)
    standings = [
        standing
        for standing in read_standings(session, its_series, StandingRow.firmware == LATEST)
        if on_curve(standing.setting.series, standing.setting.platform_id)
    ]
    cited = [
        row
        for row in cited_figures(session, of_metric(CitedFigureRow.series, series.name))
        if on_curve(row.series, row.platform_id)
    ]
    platforms = platforms_by_id(
        session, [s.setting.platform_id for s in standings] + [row.platform_id for row in cited]
    )
    measured = _measured(session, standings, platforms)
    trusted = [curve for curve in measured if curve.view == "trusted"]
    unproven = [curve for curve in measured if curve.view != "trusted"]
    return Curves(
        metric=series.name,
        title=series.metric.title,
        params=params,
        curves=[*trusted, *_cited(cited, platforms), *unproven],
    )


def _other_params(key: str) -> Params:
    return {name: v for name, v in Series.from_key(key).params.items() if name != "concurrency"}


def _concurrency(key: str) -> int:
    return Series.from_key(key).callers


def _measured(
    session: Session, standings: list[Standing], platforms: Mapping[str, PlatformOut]
) -> list[Curve]:
    by_curve: dict[tuple[str, str], list[Standing]] = defaultdict(list)
    for standing in in_view(standings):
        by_curve[standing.setting.pool, standing.setting.platform_id].append(standing)
    # A curve keeps to one view, or its shape would show a change of devices.
    shown = fit(
        [trusted_or_all(own) for own in by_curve.values()],
        ROWS,
        trusted=lambda own: is_trusted(own[0]),
        devices=lambda own: max(map(devices_of, own)),
    )
    chosen = sorted(
        (standing for own in shown for standing in own),
        key=lambda s: (
            Pool.from_key(s.setting.pool).preference,
            s.setting.platform_id,
            _concurrency(s.setting.series),
        ),
    )
    curves: dict[str, Curve] = {}
    credit = cache(partial(credit_for, session))
    for standing, typical in zip(chosen, typical_latencies(session, chosen), strict=True):
        if typical is None or standing.throughput is None:
            continue
        pool, platform_id = standing.setting.pool, standing.setting.platform_id
        key = f"{platform_id}/{pool}"
        if key not in curves:
            curves[key] = Curve(
                key=key,
                platform=platforms[platform_id],
                kind="measured",
                pool=shapes.pool_info(pool),
                view=standing.view,
                citation=None,
                credit=credit(tuple(standing.traits[SOURCE.name])),
                points=[],
            )
        curves[key].points.append(
            CurvePoint(
                concurrency=_concurrency(standing.setting.series),
                devices=standing.value.size,
                ops_per_s=standing.throughput.value,
                **typical._asdict() | {"quantiles": shapes.quantiles(typical)},
            )
        )
    return list(curves.values())


def _cited(cited: list[CitedFigureRow], platforms: Mapping[str, PlatformOut]) -> Iterator[Curve]:
    setups: dict[tuple[str, str, str], dict[int, CitedFigureRow]] = defaultdict(dict)
    for row in cited:
        setup = (shapes.cited_subject(row), row.label, row.firmware or "")
        setups[setup].setdefault(_concurrency(row.series), row)
    for _, rows in sorted(setups.items()):
        first = rows[min(rows)]
        yield Curve(
            key=f"cited:{first.id}",
            platform=platforms[first.platform_id],
            kind="cited",
            pool=None,
            view=None,
            citation=shapes.citation(first),
            credit=[cited_work(shapes.citation(first))],
            points=[
                CurvePoint(
                    concurrency=concurrency,
                    devices=0,
                    ops_per_s=cited_ops_per_s(row),
                    mean_ms=row.mean_ms or concurrency * 1000 / cited_ops_per_s(row),
                    p50_ms=row.median_ms,
                    p95_ms=row.p95_ms,
                    p99_ms=row.p99_ms,
                    quantiles=shapes.cited_quantiles(row),
                )
                for concurrency, row in sorted(rows.items())
            ],
        )
