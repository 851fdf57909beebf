"""Sets a few subjects against a baseline, series by series."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from trustbench.catalog import Subject
from trustbench.method.intervals import Estimate
from trustbench.method.scale import Scale, series_order
from trustbench.method.selection import choose_pool, is_trusted, trusted_or_all
from trustbench.method.tally import Standing
from trustbench.method.ties import indistinguishable
from trustbench.method.vocabulary import Measure, View
from trustbench.method.wording import listed
from trustbench.problems import Problem
from trustbench.rankings import shapes
from trustbench.rankings.imprint import imprint
from trustbench.rankings.pages.compare.headline import conclude
from trustbench.rankings.pages.compare.nearest import Proposal, propose
from trustbench.rankings.pages.compare.subjects import Results, resolve
from trustbench.rankings.schemas import (
    ComparedSeries,
    ComparedSubject,
    ComparedValue,
    Comparison,
    ComparisonTable,
    NearestComparison,
    PoolInfo,
)
from trustbench.rankings.store.traits import SOURCE
from trustbench.rankings.store.typical import typical_latencies
from trustbench.references.models import CitedFigureRow

_NAMED_IN_TITLE = 4


@dataclass
class _Cell:
    shown: ComparedValue
    estimate: Estimate
    method: str
    """A pool or a source. Cells are alike where this is equal."""
    standing: Standing | None = None


def compare(
    session: Session,
    keys: Sequence[str],
    baseline: str | None,
    measure: Measure | None,
    view: View | None,
    only: str | None = None,
) -> Comparison:
    """Quantiles take longer to read than all the rest, so they come for `only` one series."""
    keys = list(dict.fromkeys(keys))
    baseline = baseline or keys[0]
    if baseline not in keys:
        detail = f"The baseline {baseline[:120]!r} is not one of the subjects."
        raise Problem(422, "invalid-baseline", detail)
    base = keys.index(baseline)
    subjects = [resolve(session, key, view) for key in keys]
    table = _table(session, subjects, base, measure, {only} if only else None, quantiles=bool(only))
    proposal = None if only else propose(session, subjects, base)
    nearest = proposal and _nearest(session, proposal, measure, view)
    if nearest:
        table.headline = _pointing_to(nearest, table, base)
    return Comparison(**dict(table), nearest=nearest)


def comparison_title(subjects: Sequence[ComparedSubject]) -> str:
    return f"Comparison of {listed([subject.name for subject in subjects], _NAMED_IN_TITLE)}"


def _pointing_to(nearest: NearestComparison, table: ComparisonTable, base: int) -> str:
    """The table's headline, which gives way to the nearest comparison's if it has no ratio."""
    others = [index for index in range(len(table.subjects)) if index != base]
    rated = [
        any((v := each.values[index]) and v.ratio for each in table.series) for index in others
    ]
    if others and all(rated):
        return table.headline
    if any(rated):
        return f"{table.headline} Cited figures give the nearest comparison, below."
    if not others and table.series:
        return table.headline
    opening = table.headline if others else "Nobody has measured this here yet."
    closing = nearest.headline if len(nearest.subjects) > 1 else ""
    return f"{opening} Cited figures come nearest. {closing}".strip()


def _nearest(
    session: Session, proposal: Proposal, measure: Measure | None, view: View | None
) -> NearestComparison:
    subjects = [resolve(session, key, view) for key in proposal.keys]
    table = _table(session, subjects, 0, measure, proposal.series, quantiles=False)
    return NearestComparison(**dict(table), reason=proposal.reason)


def _table(
    session: Session,
    subjects: Sequence[Results],
    base: int,
    measure: Measure | None,
    only: set[str] | None,
    *,
    quantiles: bool,
) -> ComparisonTable:
    standings: dict[str, list[list[Standing]]] = defaultdict(lambda: [[] for _ in subjects])
    for index, results in enumerate(subjects):
        for standing in results.standings:
            standings[standing.setting.series][index].append(standing)
    cited_series = {row.series for results in subjects for row in results.cited}

    series, measured = [], []
    known = {*standings, *cited_series}
    for key in sorted(known & only if only else known, key=series_order):
        scale = Scale.of(key, measure)
        offers = [trusted_or_all(own) for own in standings[key]]
        runs = [
            s
            for results, own in zip(subjects, offers, strict=True)
            if results.subject.kind == "run"
            for s in own
        ]
        pool = _common_pool(offers, base, runs)
        cells = [
            _measured(scale, results, own, pool) if own else _cited(scale, results.cited)
            for results, own in zip(subjects, offers, strict=True)
        ]
        _set_against(scale, cells, cells[base])
        values = [cell.shown if cell else None for cell in cells]
        series.append(ComparedSeries(**scale.fields, values=values))
        measured += [(cell.shown, cell.standing) for cell in cells if cell and cell.standing]

    if quantiles:
        latencies = typical_latencies(session, [standing for _, standing in measured])
        for (shown, _), typical in zip(measured, latencies, strict=True):
            shown.quantiles = shapes.quantiles(typical) if typical else []
    usual = _usual_pools([standing for _, standing in measured])
    for shown, _ in measured:
        if shown.pool and shown.pool not in usual:
            shown.label = shown.pool.label
    named = [results.subject for results in subjects]
    return ComparisonTable(
        headline=conclude(named, series, base),
        imprint=imprint(
            session,
            comparison_title(named),
            {source for _, standing in measured for source in standing.traits[SOURCE.name]},
            (value.citation for each in series for value in each.values if value),
        ),
        baseline=named[base].key,
        subjects=named,
        series=series,
        usual_pools=usual,
    )


def _usual_pools(standings: Sequence[Standing]) -> list[PoolInfo]:
    """The commonest pool of the TPMs' figures, and that of the processors'."""
    usual = []
    for subject in Subject:
        own = trusted_or_all(s for s in standings if Scale.of(s.setting.series).subject == subject)
        commonest = Counter(standing.setting.pool for standing in own).most_common(1)
        usual += [shapes.pool_info(pool) for pool, _ in commonest]
    return usual


def _common_pool(standings: list[list[Standing]], base: int, runs: list[Standing]) -> str | None:
    """Of the baseline's pools, the one that most subjects have.

    A run that is named has a say like a trusted figure, since no stranger can change it.
    """

    def firm(standing: Standing) -> bool:
        return is_trusted(standing) or standing in runs

    own = standings[base]
    # An unproven baseline must not decide which of the others' trusted figures are shown.
    if any(firm(standing) for each in standings for standing in each):
        own = list(filter(firm, own))
    return choose_pool(standings, among={standing.setting.pool for standing in own}, firm=firm)


def _measured(scale: Scale, results: Results, own: list[Standing], pool: str | None) -> _Cell:
    standing = next((s for s in own if s.setting.pool == pool), own[0])
    estimate = scale.estimate(standing)
    shown = ComparedValue(
        **shapes.figure_fields(estimate, results.devices.get(standing.setting)),
        pool=shapes.pool_info(standing.setting.pool),
        view=standing.view,
        like=True,
        label=None,
        ratio=None,
        quantiles=[],
        citation=None,
    )
    polled = scale.polled(estimate, results.subject.class_)
    return _Cell(shown, polled, standing.setting.pool, standing)


def _cited(scale: Scale, cited: list[CitedFigureRow]) -> _Cell | None:
    """Cited figures are never pooled: of several, the middle one is shown as it was published."""
    found = sorted((row for row in cited if row.series == scale.key), key=scale.cited_value)
    if not found:
        return None
    row = found[(len(found) - 1) // 2]
    value = scale.cited_value(row)
    shown = ComparedValue(
        **shapes.cited_fields(value),
        pool=None,
        view=None,
        like=True,
        label=shapes.cited_label(row) + f", middle of {len(found)} figures" * (len(found) > 1),
        ratio=None,
        quantiles=shapes.cited_quantiles(row),
        citation=shapes.citation(row),
    )
    return _Cell(shown, Estimate.of([value]), row.citation["id"])


def _set_against(scale: Scale, cells: list[_Cell | None], base: _Cell | None) -> None:
    present = [cell for cell in cells if cell]
    mixed = len({cell.method for cell in present}) > 1
    for cell in present:
        if mixed and cell.shown.pool:
            cell.shown.label = cell.shown.pool.label
        if base is None or cell is base:
            continue
        cell.shown.like = cell.method == base.method
        doubt = None
        if not cell.shown.like:
            doubt = "not measured in the same way"
        elif cell.shown.citation:
            doubt = "cited figures have no interval"
        cell.shown.ratio = shapes.ratio(scale, cell.estimate, base.estimate, doubt)
        cell.shown.tied = not doubt and indistinguishable(cell.estimate, base.estimate)
