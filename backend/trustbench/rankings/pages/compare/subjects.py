"""What can be compared, and the results that each such thing has."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, get_args

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.catalog import Subject
from trustbench.method.intervals import Estimate
from trustbench.method.selection import in_view
from trustbench.method.tally import Standing
from trustbench.method.vocabulary import LATEST, Setting, View
from trustbench.platforms import PlatformClass, is_inferred
from trustbench.problems import Problem
from trustbench.rankings import shapes
from trustbench.rankings.groups import members_of, pool_votes, saying_inferred
from trustbench.rankings.schemas import (
    CapabilitySheet,
    ComparedSubject,
    Level,
    Specification,
)
from trustbench.rankings.store.figures import run_standings
from trustbench.rankings.store.models import StandingRow
from trustbench.rankings.store.platforms import (
    cited_figures,
    platforms_by_id,
    public_platform,
)
from trustbench.rankings.store.standings import OWN_VIEWS, read_standings
from trustbench.rankings.store.traits import SOURCE
from trustbench.rankings.store.typical import capability_sheet
from trustbench.references.models import CitedFigureRow
from trustbench.references.specifications import PUBLISHED_SPECIFICATIONS
from trustbench.runs.models import PlatformRow
from trustbench.runs.queries import public_run
from trustbench.runs.schemas import PlatformOut

_FORMS = (
    "platform:ID, platform:ID@FIRMWARE, generation:ID, family:ID, run:ID, cited:ID@SOURCE "
    "or class:CLASS"
)


@dataclass
class Results:
    subject: ComparedSubject
    standings: list[Standing] = field(default_factory=list)
    """At most one for a series and pool, best pool first."""
    cited: list[CitedFigureRow] = field(default_factory=list)
    devices: dict[Setting, int] = field(default_factory=dict)
    """For a class, whose standings count platforms."""
    platform_ids: Collection[str] = ()
    """The platforms that it is made of."""


def resolve(session: Session, key: str, view: View | None) -> Results:
    kind, _, name = key.partition(":")
    match kind:
        case "platform" if name:
            return _platform(session, key, name, view)
        case "generation" if name:
            return _group(session, key, "generation", view)
        case "family" if name:
            return _group(session, key, "family", view)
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
    subject.specification = _reported(subject.capability_sheet, "One typical device")
    return Results(subject, in_view(standings, view), platform_ids=[platform_id])


def _group(session: Session, key: str, level: Level, view: View | None) -> Results:
    members = members_of(session, key)
    if not members:
        raise Problem(404, f"unknown-{level}", f"There is no {key[:120]!r}.")
    series = sa.select(StandingRow.series).where(StandingRow.platform_id.in_(members)).distinct()
    pooled = pool_votes(session, set(session.scalars(series)), members, level)
    standings = in_view(pooled.standings, view)
    voting = {m.id: m for s in standings for m in pooled.members[s.setting, s.view]}
    group = saying_inferred(pooled.groups[key], voting.values())
    has_inferred = level == "family" and any(map(is_inferred, voting))
    sheet = shapes.capability_sheet(capability_sheet(session, standings))
    subject = ComparedSubject(
        key=key,
        kind=level,
        name=group.name + " (with inferred generations)" * has_inferred,
        class_=group.platform_class,
        platform=group,
        firmware=None,
        capability_sheet=None,
        specification=_reported(sheet, "One of its devices") if group.kind == Subject.TPM else None,
    )
    return Results(subject, standings, platform_ids=members)


def _reported(sheet: CapabilitySheet | None, who: str) -> Specification | None:
    if sheet is None:
        return None
    return Specification(
        capabilities=sheet.capabilities,
        basis=who + f", on firmware {sheet.firmware}" * bool(sheet.firmware),
        run_id=sheet.run_id,
    )


def _cited_specification(
    session: Session, platform: PlatformOut, source: Mapping[str, Any]
) -> Specification | None:
    if published := PUBLISHED_SPECIFICATIONS.get((source["id"], platform.id)):
        return Specification(capabilities=published, basis=source["authors"], run_id=None)
    if platform.kind != Subject.TPM:
        return None
    own = (StandingRow.platform_id == platform.id, StandingRow.firmware == LATEST, OWN_VIEWS)
    sheet = shapes.capability_sheet(capability_sheet(session, read_standings(session, *own)))
    return _reported(sheet, f"Not the cited device, but another {platform.name}")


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
    subject.specification = _reported(subject.capability_sheet, "The run itself")
    return Results(subject, standings, platform_ids=[platform_id])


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
        specification=_cited_specification(session, platform, cited[0].citation),
    )
    return Results(subject, cited=cited, platform_ids=[platform_id])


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
    return Results(subject, merged, devices=devices, platform_ids=set(session.scalars(members)))


def _merge(setting: Setting, members: list[Standing]) -> Standing:
    ordered = sorted(members, key=lambda member: (member.value.value, member.setting))
    middle = ordered[(len(ordered) - 1) // 2]
    rates = [member.throughput.value for member in members if member.throughput]
    return middle._replace(
        setting=setting,
        traits={SOURCE.name: sorted({v for each in members for v in each.traits[SOURCE.name]})},
        value=Estimate.of(member.value.value for member in members),
        throughput=Estimate.of(rates) if rates else None,
    )
