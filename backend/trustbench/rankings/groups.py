"""Generations and families: the devices of several platforms, tallied as one."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.catalog import Subject
from trustbench.method.tally import Standing, tally
from trustbench.method.vocabulary import LATEST, Setting, View
from trustbench.platforms import is_inferred
from trustbench.platforms.values import slug
from trustbench.rankings.schemas import Level
from trustbench.rankings.store.models import Condition, SlateKind
from trustbench.rankings.store.platforms import IS_LISTED
from trustbench.rankings.store.votes import read_votes
from trustbench.runs.models import PlatformRow
from trustbench.runs.schemas import PlatformOut


@dataclass(frozen=True)
class Pooled:
    groups: dict[str, PlatformOut]
    standings: list[Standing]
    members: dict[tuple[Setting, View], list[PlatformOut]]
    """The platforms whose devices vote in each standing, those with the most first."""


def group_of(platform: PlatformOut, level: Level) -> PlatformOut:
    """Its id is its subject in a comparison. A platform of no known generation stands alone."""
    generation = platform.generation if level == "generation" else None
    if level == "generation" and not generation:
        return platform
    # One family can span classes: swtpm is both an emulator and a hypervisor's TPM.
    parts = (platform.kind, platform.platform_class, platform.family, generation or "")
    return platform.model_copy(
        update={
            "id": f"{level}:{slug(' '.join(parts))}",
            "name": _name(platform, generation),
            "generation": generation,
        }
    )


def is_group(platform_id: str) -> bool:
    return ":" in platform_id


def members_of(session: Session, group_id: str) -> dict[str, PlatformOut]:
    """Its public platforms, by id."""
    level: Level = "family" if group_id.startswith("family:") else "generation"
    listed = map(PlatformOut.from_row, session.scalars(sa.select(PlatformRow).where(IS_LISTED)))
    return {each.id: each for each in listed if group_of(each, level).id == group_id}


def saying_inferred(group: PlatformOut, members: Collection[PlatformOut]) -> PlatformOut:
    """A generation's name says so where some of its devices were only inferred to belong to it."""
    inferred = [is_inferred(member.id) for member in members]
    if not (group.generation and any(inferred)):
        return group
    how = "inferred" if all(inferred) else "partly inferred"
    return group.model_copy(update={"name": f"{group.name} ({how})"})


def pool_votes(
    session: Session,
    series: Collection[str],
    platforms: Mapping[str, PlatformOut],
    level: Level,
    *conditions: Condition,
) -> Pooled:
    """Each device still has one vote, and a sender has one allowance for the whole group."""
    kinds = (SlateKind.platform_id.in_(platforms), SlateKind.latest.is_(True), *conditions)
    batches = read_votes(session, series, *kinds, across_platforms=True)
    groups = {id_: group_of(platform, level) for id_, platform in platforms.items()}
    devices: dict[tuple[Setting, View], Counter[str]] = defaultdict(Counter)
    moved = []
    for votes in batches:
        own = votes.setting.platform_id
        setting = votes.setting._replace(platform_id=groups[own].id, firmware=LATEST)
        moved.append(votes._replace(setting=setting))
        views: tuple[View, View] = ("all", "trusted" if votes.provenance.trusted else "community")
        for view in views if is_group(setting.platform_id) else ():
            devices[setting, view][own] += votes.size
    return Pooled(
        groups={group.id: group for group in groups.values()},
        standings=list(tally(moved, firmwares=False)),
        members={
            key: [platforms[id_] for id_ in sorted(own, key=lambda id_: (-own[id_], id_))]
            for key, own in devices.items()
        },
    )


def _name(platform: PlatformOut, generation: str | None) -> str:
    if platform.kind == Subject.CPU:
        where = "virtual machines" if platform.platform_class == "virtual" else "processors"
        return " ".join(filter(None, (platform.family, generation, where)))
    if not generation:
        return platform.family
    # A discrete chip's generation is its part number, which repeats the family's.
    maker = platform.vendor if platform.platform_class == "discrete" else platform.family
    return f"{maker} {generation}"
