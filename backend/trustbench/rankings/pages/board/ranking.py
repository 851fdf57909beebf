"""Builds a leaderboard."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sqlalchemy.orm import Session

from trustbench.method import score
from trustbench.method.pool import Pool
from trustbench.method.scale import Scale
from trustbench.method.selection import (
    ROWS,
    TRUSTED_TO_RANK,
    choose_pool,
    choose_view,
    devices_of,
    fit,
    in_view,
    is_trusted,
)
from trustbench.method.tally import Standing, tally
from trustbench.method.ties import places
from trustbench.method.vocabulary import LATEST, Setting, Tier, View
from trustbench.rankings import shapes
from trustbench.rankings.filters import Filters
from trustbench.rankings.pages.board.choices import available_filters, trait_filters
from trustbench.rankings.schemas import (
    AppliedFilters,
    Board,
    BoardRow,
    Leaders,
)
from trustbench.rankings.store import advisories
from trustbench.rankings.store.models import StandingRow
from trustbench.rankings.store.platforms import (
    cited_figures,
    platforms_by_id,
)
from trustbench.rankings.store.standings import read_standings
from trustbench.rankings.store.traits import SOURCE, SYSTEM
from trustbench.rankings.store.votes import read_votes_of_one
from trustbench.references.models import CitedFigureRow
from trustbench.runs.schemas import PlatformOut

_LEADERS = 5


def build_board(session: Session, scale: Scale, filters: Filters) -> Board:
    filters = filters.for_subject(scale.subject)
    stored, standings = _standings(session, scale, filters)
    cited = cited_figures(session, CitedFigureRow.series == scale.key)
    platforms = platforms_by_id(
        session,
        [s.setting.platform_id for s in (*stored, *standings)] + [row.platform_id for row in cited],
    )
    admitted = {id_ for id_, platform in platforms.items() if filters.admits_platform(platform)}
    standings = [
        standing
        for standing in standings
        if standing.setting.platform_id in admitted and filters.admits_pool(_pool(standing))
    ]

    wanted = filters.wanted_pool(scale.subject)
    offered = in_view(standings, filters.view)
    pool, view = _choose(offered, wanted, filters.view)
    flaws = advisories.affecting(session, scale.key)
    rows = _Rows(scale, platforms, pool, view, {(s.setting, s.view): s for s in standings}, flaws)
    nearest = rows.nearest(offered, any_view=filters.view is None)
    shown = fit(
        nearest, ROWS, trusted=rows.has_trusted, devices=devices_of, asked=view != "trusted"
    )
    traits = trait_filters(filters, stored, cited, platforms)
    return Board(
        **scale.fields,
        explanation=scale.series.metric.explanation if scale.series else score.EXPLANATION,
        statistic=_statistic(scale),
        rows=[
            *rows.ranked(shown),
            *rows.unranked(shown),
            *rows.cited(c for c in cited if c.platform_id in admitted and filters.admits_cited(c)),
        ],
        applied=AppliedFilters(
            class_=filters.class_,
            vendor=filters.vendor,
            tier=filters.tier or view,
            source=traits[SOURCE.name].chosen,
            os=traits[SYSTEM.name].chosen,
            group=filters.group,
            pool=shapes.pool_info(pool.key),
            fallback=pool != wanted,
        ),
        available=available_filters(session, scale, filters, stored, cited, platforms, traits),
        traits=list(traits.values()),
        omitted=len(nearest) - len(shown),
        software_platforms=sum(p.platform_class == "software" for p in platforms.values()),
    )


def leaders(session: Session, scale: Scale) -> Leaders:
    """The top of the default board. An emulator leads nothing."""
    board = build_board(session, scale, Filters())
    return Leaders(
        **scale.fields,
        pool=board.applied.pool,
        view="trusted" if board.applied.tier == "trusted" else "all",
        class_=board.applied.class_,
        platforms=_ranked(board),
        rows=board.rows[: min(_ranked(board), _LEADERS)],
    )


def _ranked(board: Board) -> int:
    return sum(row.kind == "ranked" for row in board.rows)


def _standings(
    session: Session, scale: Scale, filters: Filters
) -> tuple[list[Standing], list[Standing]]:
    """The series' stored standings, and those of the devices that the filters admit."""
    whole = filters.group == "platform"
    stored = read_standings(
        session,
        StandingRow.series == scale.key,
        StandingRow.firmware == LATEST if whole else StandingRow.firmware != LATEST,
    )
    if not filters.vote_conditions:
        return stored, stored
    votes = read_votes_of_one(session, scale.key, *filters.vote_conditions)
    return stored, list(tally(votes, platforms=whole, firmwares=not whole))


def _pool(standing: Standing) -> Pool:
    return Pool.from_key(standing.setting.pool)


def _choose(offered: list[Standing], wanted: Pool, view: View | None) -> tuple[Pool, View]:
    by_platform: dict[str, list[Standing]] = defaultdict(list)
    for standing in offered:
        by_platform[standing.setting.platform_id].append(standing)
    enough = 1 if view else TRUSTED_TO_RANK
    key = choose_pool(by_platform.values(), enough=enough, wanted=wanted.key) or wanted.key
    trusted = {s.setting.platform_id for s in offered if s.setting.pool == key and is_trusted(s)}
    return Pool.from_key(key), view or choose_view(len(trusted), needed=TRUSTED_TO_RANK)


def _statistic(scale: Scale) -> str:
    if scale.series and scale.measure == "latency":
        return scale.series.metric.statistic
    return scale.measure


@dataclass(frozen=True)
class _Rows:
    scale: Scale
    platforms: Mapping[str, PlatformOut]
    pool: Pool
    view: View
    standings: Mapping[tuple[Setting, View], Standing]
    flaws: Mapping[tuple[Setting, View], set[str]]

    def nearest(self, offered: list[Standing], *, any_view: bool) -> list[Standing]:
        """For each row, the standing that is nearest to this board's. `offered` is `in_view`."""
        nearest: dict[tuple[str, str], Standing] = {}
        for standing in sorted(offered, key=lambda s: (not is_trusted(s), _pool(s) != self.pool)):
            nearest.setdefault((standing.setting.platform_id, standing.setting.firmware), standing)
        if not any_view or self.view != "trusted":
            return list(nearest.values())
        return [s if is_trusted(s) else s._replace(view="community") for s in nearest.values()]

    def has_trusted(self, standing: Standing) -> bool:
        return (standing.setting, "trusted") in self.standings

    def ranked(self, shown: list[Standing]) -> list[BoardRow]:
        standings = self._best_first(filter(self._is_ranked, shown))
        rows = [self._row(standing) for standing in standings]
        estimates = [
            self.scale.polled(self.scale.estimate(standing), row.platform.platform_class)
            for standing, row in zip(standings, rows, strict=True)
        ]
        for row, place in zip(rows, places(estimates), strict=True):
            row.rank, row.tied, row.near_above = place.rank, place.tied, place.near_above
        return rows

    def unranked(self, shown: list[Standing]) -> list[BoardRow]:
        rows = []
        for standing in self._best_first(s for s in shown if not self._is_ranked(s)):
            row = self._row(standing)
            apart = _pool(standing).differences(self.pool)
            row.kind = "other-pool" if apart else "other-view"
            row.label = ", ".join(apart + ([] if self._is_in_view(standing) else [standing.view]))
            rows.append(row)
        return rows

    def cited(self, cited: Iterable[CitedFigureRow]) -> list[BoardRow]:
        rows = [
            BoardRow(
                **shapes.cited_fields(self.scale.cited_value(row)),
                key=f"cited:{row.id}",
                subject=shapes.cited_subject(row),
                rank=None,
                kind="cited",
                label=shapes.cited_label(row),
                platform=self.platforms[row.platform_id],
                firmware=row.firmware,
                tiers=[Tier.REFERENCE],
                sources=[row.citation["id"]],
                citation=shapes.citation(row),
            )
            for row in cited
        ]
        return sorted(rows, key=lambda row: self.scale.best_first(row.value))

    def _is_ranked(self, standing: Standing) -> bool:
        return self._is_in_view(standing) and _pool(standing) == self.pool

    def _is_in_view(self, standing: Standing) -> bool:
        """Among all devices, a platform that has trusted ones keeps their figure."""
        return standing.view == self.view or is_trusted(standing)

    def _best_first(self, standings: Iterable[Standing]) -> list[Standing]:
        return sorted(
            standings,
            key=lambda s: (self.scale.best_first(self.scale.estimate(s).value), s.setting),
        )

    def _row(self, standing: Standing) -> BoardRow:
        setting = standing.setting
        estimate = self.scale.estimate(standing)
        community = standing.view == "trusted" and self.standings.get((setting, "community"))
        subject = shapes.platform_subject(setting.platform_id, setting.firmware)
        return BoardRow(
            **shapes.figure_fields(estimate),
            key=subject,
            subject=subject,
            rank=None,
            kind="ranked",
            label=None,
            platform=self.platforms[setting.platform_id],
            firmware=None if setting.firmware == LATEST else setting.firmware,
            runs=standing.runs,
            tiers=standing.tiers,
            sources=standing.traits[SOURCE.name],
            view=standing.view,
            advisories=len(self.flaws.get((setting, standing.view), ())),
            spread=shapes.spread(estimate),
            pool=shapes.pool_info(setting.pool),
            community=shapes.figure(self.scale.estimate(community)) if community else None,
        )
