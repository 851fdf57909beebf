"""The standings that a board's filters and grouping admit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from trustbench.method.pool import Pool
from trustbench.method.tally import Standing, tally
from trustbench.method.vocabulary import LATEST, Setting, View
from trustbench.rankings.filters import Filters
from trustbench.rankings.groups import pool_votes
from trustbench.rankings.store.models import StandingRow
from trustbench.rankings.store.platforms import platforms_by_id
from trustbench.rankings.store.standings import read_standings
from trustbench.rankings.store.votes import read_votes_of_one
from trustbench.runs.schemas import PlatformOut


@dataclass(frozen=True)
class Entrants:
    stored: list[Standing]
    """Of every platform, whatever the filters."""
    platforms: Mapping[str, PlatformOut]
    standings: list[Standing]
    groups: Mapping[str, PlatformOut]
    members: Mapping[tuple[Setting, View], list[PlatformOut]]


def read_entrants(
    session: Session, series: Sequence[str], filters: Filters, also: Sequence[str] = ()
) -> Entrants:
    """`also` names further platforms to look up."""
    whole = filters.group != "firmware"
    stored = standings = read_standings(
        session,
        StandingRow.series.in_(series),
        StandingRow.firmware == LATEST if whole else StandingRow.firmware != LATEST,
    )
    conditions = filters.vote_conditions
    if conditions and not filters.level:
        votes = [batch for key in series for batch in read_votes_of_one(session, key, *conditions)]
        standings = list(tally(votes, platforms=whole, firmwares=not whole))
    platforms = platforms_by_id(
        session, [*(s.setting.platform_id for s in (*stored, *standings)), *also]
    )
    admitted = {id_: each for id_, each in platforms.items() if filters.admits_platform(each)}
    pooled = filters.level and pool_votes(session, series, admitted, filters.level, *conditions)
    kept = (
        pooled.standings if pooled else (s for s in standings if s.setting.platform_id in admitted)
    )
    return Entrants(
        stored=stored,
        platforms=platforms,
        standings=[s for s in kept if filters.admits_pool(Pool.from_key(s.setting.pool))],
        groups=pooled.groups if pooled else {},
        members=pooled.members if pooled else {},
    )
