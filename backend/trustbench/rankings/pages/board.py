"""Builds a leaderboard."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.catalog import Series
from trustbench.method import score
from trustbench.method.pool import Pool
from trustbench.method.scale import Scale, series_order
from trustbench.method.selection import TRUSTED_TO_RANK, choose_view
from trustbench.method.tally import Standing, tally
from trustbench.method.ties import places
from trustbench.method.vocabulary import LATEST, Params, Setting, Tier, View
from trustbench.rankings import shapes
from trustbench.rankings.filters import Filters
from trustbench.rankings.schemas import (
    AppliedFilters,
    AvailableFilters,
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
from trustbench.rankings.store.standings import of_metric, read_standings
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
    pool = _choose_pool(wanted, standings, filters.view)
    view = filters.view or _choose_view(s for s in standings if _pool(s) == pool)
    flaws = advisories.affecting(session, scale.key)
    rows = _Rows(scale, platforms, pool, view, {(s.setting, s.view): s for s in standings}, flaws)
    return Board(
        **scale.fields,
        explanation=scale.series.metric.explanation if scale.series else score.EXPLANATION,
        statistic=_statistic(scale),
        rows=[
            *rows.ranked(),
            *rows.unranked(any_view=filters.view is None),
            *rows.cited(c for c in cited if c.platform_id in admitted and filters.admits_cited(c)),
        ],
        applied=AppliedFilters(
            class_=filters.class_,
            vendor=filters.vendor,
            tier=filters.tier or view,
            source=filters.source,
            os=filters.os,
            group=filters.group,
            pool=shapes.pool_info(pool.key),
            fallback=pool != wanted,
        ),
        available=_available(session, scale, filters, stored, cited, platforms),
        software_platforms=sum(p.platform_class == "software" for p in platforms.values()),
    )


def leaders(session: Session, scale: Scale) -> Leaders:
    """The top of the default board, or of the software one where only that ranks anybody."""
    board = build_board(session, scale, Filters())
    if not _ranked(board) and board.software_platforms:
        software = build_board(session, scale, Filters(class_="software"))
        board = software if _ranked(software) else board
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


def _choose_pool(wanted: Pool, standings: list[Standing], view: View | None) -> Pool:
    """Trusted pools come first, or one invented run in an empty pool would replace the board."""
    by_pool: dict[Pool, list[Standing]] = defaultdict(list)
    for standing in standings:
        by_pool[_pool(standing)].append(standing)
    filled = {pool for pool, own in by_pool.items() if any(s.view == (view or "all") for s in own)}
    trusted = {pool for pool in filled if not view and _choose_view(by_pool[pool]) == "trusted"}
    return min(trusted or filled or {wanted}, key=lambda pool: (pool != wanted, pool.preference))


def _choose_view(standings: Iterable[Standing]) -> View:
    trusted = {s.setting.platform_id for s in standings if s.view == "trusted"}
    return choose_view(len(trusted), needed=TRUSTED_TO_RANK)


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

    def ranked(self) -> list[BoardRow]:
        standings = self._best_first(filter(self._is_ranked, self.standings.values()))
        rows = [self._row(standing) for standing in standings]
        estimates = [
            self.scale.polled(self.scale.estimate(standing), row.platform.platform_class)
            for standing, row in zip(standings, rows, strict=True)
        ]
        for row, place in zip(rows, places(estimates), strict=True):
            row.rank, row.tied, row.near_above = place.rank, place.tied, place.near_above
        return rows

    def unranked(self, *, any_view: bool) -> list[BoardRow]:
        """For each platform without a rank, its standing that is nearest to this board's."""
        views = {self.view, "community"} if any_view and self.view == "trusted" else {self.view}
        nearest: dict[tuple[str, str], Standing] = {}
        for standing in sorted(
            (standing for standing in self.standings.values() if standing.view in views),
            key=lambda s: (s.view != self.view, _pool(s) != self.pool, _pool(s).preference),
        ):
            nearest.setdefault((standing.setting.platform_id, standing.setting.firmware), standing)

        rows = []
        for standing in self._best_first(s for s in nearest.values() if not self._is_ranked(s)):
            row = self._row(standing)
            apart = _pool(standing).differences(self.pool)
            row.kind = "other-pool" if apart else "other-view"
            row.label = ", ".join(apart + ([standing.view] if standing.view != self.view else []))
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
        return standing.view == self.view and _pool(standing) == self.pool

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
            sources=standing.sources,
            advisories=len(self.flaws.get((setting, standing.view), ())),
            spread=shapes.spread(estimate),
            pool=shapes.pool_info(setting.pool),
            community=shapes.figure(self.scale.estimate(community)) if community else None,
        )


def _available(
    session: Session,
    scale: Scale,
    filters: Filters,
    standings: list[Standing],
    cited: list[CitedFigureRow],
    platforms: Mapping[str, PlatformOut],
) -> AvailableFilters:
    """Software TPMs have their own board, so neither board offers the other's choices."""
    software = filters.class_ == "software"
    shown = {id_ for id_, p in platforms.items() if (p.platform_class == "software") == software}
    standings = [standing for standing in standings if standing.setting.platform_id in shown]
    cited = [row for row in cited if row.platform_id in shown]
    tiers: set[Tier | View] = {tier for s in standings for tier in (s.view, *s.tiers)}
    if cited:
        tiers |= {"all", "trusted", Tier.REFERENCE}
    tier_order: list[Tier | View] = ["trusted", "community", "all", *Tier]
    sources = {source for standing in standings for source in standing.sources}
    pools = sorted({_pool(standing) for standing in standings}, key=lambda pool: pool.preference)
    return AvailableFilters(
        series=_series_with_data(session, scale.series.name) if scale.series else [{}],
        measures=["latency", "throughput"] if scale.series else [],
        classes=sorted({platform.platform_class for platform in platforms.values()}),
        vendors=sorted({platforms[id_].vendor for id_ in shown}),
        tiers=[tier for tier in tier_order if tier in tiers],
        sources=sorted(sources | {row.citation["id"] for row in cited}),
        os=sorted({system for standing in standings for system in standing.systems}),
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
