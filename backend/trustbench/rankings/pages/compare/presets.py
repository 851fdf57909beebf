"""Ready-made comparisons, filled with whatever this instance has."""

import re
from collections import defaultdict

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.method.intervals import MIN_DEVICES
from trustbench.method.selection import (
    TRUSTED_TO_RANK,
    choose_view,
    devices_of,
    in_view,
    is_trusted,
)
from trustbench.method.vocabulary import LATEST
from trustbench.rankings import shapes
from trustbench.rankings.groups import group_of
from trustbench.rankings.schemas import (
    MAX_SUBJECTS,
    Preset,
)
from trustbench.rankings.store.models import StandingRow
from trustbench.rankings.store.platforms import (
    cited_figures,
)
from trustbench.rankings.store.standings import OWN_VIEWS, read_standings
from trustbench.references.models import CitedFigureRow
from trustbench.runs.models import PlatformRow
from trustbench.runs.schemas import PlatformOut

_FAMILIES = (
    ("ryzen-psp", "Ryzen PSP generations", "AMD fTPM"),
    ("intel-me", "Intel ME versions", "Intel PTT"),
)
_CLASSES = Preset(
    id="classes",
    title="Discrete against firmware against virtual",
    description="The median platform of each class.",
    subjects=["class:discrete", "class:firmware", "class:virtual"],
    baseline="class:discrete",
    measure=None,
)


def presets(session: Session) -> list[Preset]:
    """Measured and published generations make separate presets, so each compares like with like."""
    found = []
    for id_, title, family in _FAMILIES:
        known = session.scalars(
            sa.select(PlatformRow).where(
                PlatformRow.family == family, PlatformRow.generation.is_not(None)
            )
        )
        in_order = sorted(known, key=lambda row: (_numbers(row.generation), row.id))
        platforms = {row.id: PlatformOut.from_row(row) for row in in_order}
        oldest_first = list(platforms)
        measured = _measured(session, id_, title, platforms)
        if measured:
            found.append(measured)
            id_, title = f"{id_}-published", f"{title}, as published"
        if published := _published(session, id_, title, oldest_first):
            found.append(published)
    return [*found, _CLASSES]


def _numbers(generation: str | None) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", generation or "")]


def _measured(
    session: Session, id_: str, title: str, oldest_first: dict[str, PlatformOut]
) -> Preset | None:
    standings = read_standings(
        session,
        StandingRow.platform_id.in_(oldest_first),
        StandingRow.firmware == LATEST,
        OWN_VIEWS,
    )
    trusted = {standing.setting.platform_id for standing in filter(is_trusted, standings)}
    view = choose_view(len(trusted), needed=TRUSTED_TO_RANK)
    most_last = sorted(in_view(standings, view), key=devices_of)
    of_platform = {standing.setting.platform_id: devices_of(standing) for standing in most_last}
    # A generation can have several platforms, such as an inferred one and a measured one.
    generations: dict[str, list[str]] = defaultdict(list)
    for platform in oldest_first.values():
        if platform.id in of_platform:
            generations[group_of(platform, "generation").id].append(platform.id)
    devices = {
        key if len(own) > 1 else shapes.platform_subject(own[0]): sum(of_platform[p] for p in own)
        for key, own in generations.items()
    }
    newest_first = list(devices)[::-1]
    best_known = sorted(newest_first, key=lambda subject: -devices[subject])[:MAX_SUBJECTS]
    chosen = [subject for subject in devices if subject in best_known]
    if len(chosen) < 2:
        return None
    return Preset(
        id=id_,
        title=title,
        description="The generations with the most measured devices.",
        subjects=chosen,
        # Without an interval on the baseline, no ratio would have one.
        baseline=next((each for each in chosen if devices[each] >= MIN_DEVICES), chosen[0]),
        measure=None,
    )


def _published(session: Session, id_: str, title: str, oldest_first: list[str]) -> Preset | None:
    by_source: dict[str, dict[str, CitedFigureRow]] = defaultdict(dict)
    for row in cited_figures(session, CitedFigureRow.platform_id.in_(oldest_first)):
        by_source[row.citation["id"]][row.platform_id] = row
    widest = max(by_source.values(), key=len, default={})
    rows = [widest[platform] for platform in oldest_first if platform in widest][-MAX_SUBJECTS:]
    if len(rows) < 2:
        return None
    return Preset(
        id=id_,
        title=title,
        description=f"Figures published by {rows[0].citation['authors']}.",
        subjects=[shapes.cited_subject(row) for row in rows],
        baseline=shapes.cited_subject(rows[0]),
        measure="latency" if rows[0].unit == "ms" else "throughput",
    )
