"""What can be compared, and the results that each such thing has."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import get_args

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.catalog import Subject
from trustbench.method.intervals import Estimate
from trustbench.method.selection import in_view
from trustbench.method.tally import Standing
from trustbench.method.vocabulary import LATEST, Setting, View
from trustbench.platforms import PlatformClass
from trustbench.problems import Problem
from trustbench.rankings import shapes
from trustbench.rankings.schemas import (
    ComparedSubject,
)
from trustbench.rankings.store.figures import run_standings
from trustbench.rankings.store.models import StandingRow
from trustbench.rankings.store.platforms import (
    cited_figures,
    platforms_by_id,
    public_platform,
)
from trustbench.rankings.store.standings import OWN_VIEWS, read_standings
from trustbench.rankings.store.typical import capability_sheet
from trustbench.references.models import CitedFigureRow
from trustbench.runs.models import PlatformRow
from trustbench.runs.queries import public_run

_FORMS = "platform:ID, platform:ID@FIRMWARE, run:ID, cited:ID@SOURCE or class:CLASS"


@dataclass
class Results:
    subject: ComparedSubject
    standings: list[Standing] = field(default_factory=list)
    """At most one for a series and pool, best pool first."""
    cited: list[CitedFigureRow] = field(default_factory=list)
    devices: dict[Setting, int] = field(default_factory=dict)
    """For a class, whose standings count platforms."""


def resolve(session: Session, key: str, view: View | None) -> Results:
    kind, _, name = key.partition(":")
    match kind:
        case "platform" if name:
            return _platform(session, key, name, view)
        case "run" if name:
            return _run(session, key, name)
        case "cited" if "@" in name:
            return _cited(session, key, name)
        case "class":
            for platform_class in get_args(PlatformClass):
                if name == platform_class:
                    return _class(session, key, platform_class, view)
    raise Problem(422, "invalid-subject", f"The subject {key[:120]!r} is not one of {_FORMS}.")


def _platform(session: Session, key: str, name: str, view: View | None) -> Results:
    platform_id, _, firmware = name.partition("@")
    platform = public_platform(session, platform_id)
    standings = read_standings(
        session,
        StandingRow.platform_id == platform_id,
        StandingRow.firmware == (firmware or LATEST),
        sa.true() if view else OWN_VIEWS,
    )
    if firmware and not standings:
        detail = f"{platform.name} has no results on firmware {firmware[:80]!r}."
        raise Problem(404, "unknown-firmware", detail)
    subject = ComparedSubject(
        key=key,
        kind="firmware" if firmware else "platform",
        name=f"{platform.name}, firmware {firmware}" if firmware else platform.name,
        class_=platform.platform_class,
        platform=platform,
        firmware=firmware or None,
        capability_sheet=(
            shapes.capability_sheet(capability_sheet(session, standings))
            if platform.kind == Subject.TPM
            else None
        ),
    )
    return Results(subject, in_view(standings, view))


def _run(session: Session, key: str, run_id: str) -> Results:
    run = public_run(session, run_id)
    platform_id = run.tpm_platform_id or run.cpu_platform_id or ""
    platform = platforms_by_id(session, [platform_id])[platform_id]
    standings = run_standings(session, run)
    subject = ComparedSubject(
        key=key,
        kind="run",
        name=f"Run {run_id[:8]} on {platform.name}",
        class_=platform.platform_class,
        platform=platform,
        firmware=run.firmware,
        capability_sheet=shapes.capability_sheet(capability_sheet(session, standings)),
    )
    return Results(subject, standings)


def _cited(session: Session, key: str, name: str) -> Results:
    platform_id, _, source = name.partition("@")
    platform = public_platform(session, platform_id)
    cited = cited_figures(
        session,
        CitedFigureRow.platform_id == platform_id,
        CitedFigureRow.citation["id"].astext == source,
    )
    if not cited:
        detail = f"{platform.name} has no cited figure from {source[:80]!r}."
        raise Problem(404, "unknown-source", detail)
    labels = {row.label for row in cited}
    subject = ComparedSubject(
        key=key,
        kind="cited",
        name=f"{labels.pop() if len(labels) == 1 else platform.name} (cited)",
        class_=platform.platform_class,
        platform=platform,
        firmware=None,
        capability_sheet=None,
    )
    return Results(subject, cited=cited)


def _class(session: Session, key: str, name: PlatformClass, view: View | None) -> Results:
    """Each platform of the class counts once, so that the best-selling one is not the class."""
    members = sa.select(PlatformRow.id).filter_by(platform_class=name, kind=Subject.TPM)
    standings = read_standings(
        session, StandingRow.platform_id.in_(members), StandingRow.firmware == LATEST
    )
    groups: dict[tuple[Setting, View], list[Standing]] = defaultdict(list)
    for standing in standings:
        groups[standing.setting._replace(platform_id=key), standing.view].append(standing)

    merged = in_view((_merge(setting, group) for (setting, _), group in groups.items()), view)
    devices = {s.setting: sum(m.value.size for m in groups[s.setting, s.view]) for s in merged}
    subject = ComparedSubject(
        key=key,
        kind="class",
        name=f"{name.capitalize()} TPMs",
        class_=name,
        platform=None,
        firmware=None,
        capability_sheet=None,
    )
    return Results(subject, merged, devices=devices)


def _merge(setting: Setting, members: list[Standing]) -> Standing:
    ordered = sorted(members, key=lambda member: (member.value.value, member.setting))
    middle = ordered[(len(ordered) - 1) // 2]
    rates = [member.throughput.value for member in members if member.throughput]
    return middle._replace(
        setting=setting,
        value=Estimate.of(member.value.value for member in members),
        throughput=Estimate.of(rates) if rates else None,
    )
