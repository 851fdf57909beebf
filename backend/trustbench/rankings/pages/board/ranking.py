"""Builds a leaderboard."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import compress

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
from trustbench.method.tally import Standing
from trustbench.method.ties import places
from trustbench.method.vocabulary import LATEST, Setting, Tier, View
from trustbench.method.wording import series_name
from trustbench.platforms import is_inferred
from trustbench.rankings import shapes
from trustbench.rankings.filters import Filters
from trustbench.rankings.groups import saying_inferred
from trustbench.rankings.imprint import imprint
from trustbench.rankings.pages.board.choices import available_filters, trait_filters
from trustbench.rankings.pages.board.entrants import Entrants, read_entrants
from trustbench.rankings.pages.board.headline import board_headline
from trustbench.rankings.pages.board.search import Matches, search_rows
from trustbench.rankings.schemas import (
    AppliedFilters,
    Board,
    BoardRow,
    Leaders,
)
from trustbench.rankings.store import advisories
from trustbench.rankings.store.platforms import (
    cited_figures,
)
from trustbench.rankings.store.traits import SOURCE, SYSTEM
from trustbench.references.models import CitedFigureRow
from trustbench.runs.schemas import PlatformOut

_LEADERS = 5
_MEMBERS = 12


def build_board(session: Session, scale: Scale, filters: Filters) -> Board:
    filters = filters.for_subject(scale.subject)
    cited = cited_figures(session, CitedFigureRow.series == scale.key)
    entrants = read_entrants(session, [scale.key], filters, [row.platform_id for row in cited])
    stored, platforms, standings = entrants.stored, entrants.platforms, entrants.standings
    matches = search_rows(session, filters.q, platforms, cited) if filters.q else None

    wanted = filters.wanted_pool(scale.subject)
    offered = in_view(standings, filters.view)
    pool, view = _choose(offered, wanted, filters.view)
    flaws = advisories.affecting(session, scale.key)
    by_view = {(s.setting, s.view): s for s in standings}
    rows = _Rows(scale, entrants, pool, view, by_view, flaws, matches)
    nearest = rows.nearest(offered, any_view=filters.view is None)
    room = partial(fit, room=ROWS, trusted=rows.has_trusted, devices=devices_of)
    found = list(filter(rows.is_sought, nearest))
    shown = room(found, asked=view != "trusted" or bool(matches))
    # What a search leaves out still counts towards the ranks.
    rest = [s for s in room(nearest, asked=view != "trusted") if not rows.is_sought(s)]
    ranked, everyone = rows.ranked([*shown, *rest])
    listed = [
        *ranked,
        *rows.unranked(shown),
        *rows.cited(
            row
            for row in cited
            if filters.admits_platform(platforms[row.platform_id]) and filters.admits_cited(row)
        ),
    ]
    traits = trait_filters(filters, stored, cited, platforms)
    board = Board(
        **scale.fields,
        headline="",
        imprint=imprint(
            session,
            _title(scale, filters),
            {source for row in listed for source in row.sources if not row.citation},
            (row.citation for row in listed),
        ),
        elsewhere=[],
        explanation=scale.series.metric.explanation if scale.series else score.EXPLANATION,
        statistic=_statistic(scale),
        rows=listed,
        applied=AppliedFilters(
            class_=filters.class_,
            vendor=filters.vendor,
            tier=filters.tier or view,
            source=traits[SOURCE.name].chosen,
            os=traits[SYSTEM.name].chosen,
            group=filters.group,
            q=filters.q,
            pool=shapes.pool_info(pool.key),
            fallback=pool != wanted,
        ),
        available=available_filters(session, scale, filters, stored, cited, platforms, traits),
        traits=list(traits.values()),
        omitted=len(found) - len(shown),
        software_platforms=sum(p.platform_class == "software" for p in platforms.values()),
    )
    board.headline = board_headline(board, everyone)
    return board


def leaders(session: Session, scale: Scale) -> Leaders:
    """The top of the default board. An emulator leads nothing."""
    board = build_board(session, scale, Filters())
    return Leaders(
        **scale.fields,
        headline=board.headline,
        pool=board.applied.pool,
        view="trusted" if board.applied.tier == "trusted" else "all",
        class_=board.applied.class_,
        platforms=_ranked(board),
        rows=board.rows[: min(_ranked(board), _LEADERS)],
    )


def _ranked(board: Board) -> int:
    return sum(row.kind == "ranked" for row in board.rows)


def _title(scale: Scale, filters: Filters) -> str:
    fields = scale.fields
    parts = [series_name(fields["metric"], fields["title"], fields["params"])]
    if filters.group != "platform":
        parts.append(f"by {filters.group}")
    if filters.class_ or filters.vendor or filters.q:
        words = ("selected" if filters.q else None, filters.class_, filters.vendor, "platforms")
        parts.append(" ".join(filter(None, words)))
    return ", ".join(parts)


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
    entrants: Entrants
    pool: Pool
    view: View
    standings: Mapping[tuple[Setting, View], Standing]
    flaws: Mapping[tuple[Setting, View], set[str]]
    matches: Matches | None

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

    def is_sought(self, standing: Standing) -> bool:
        """A group is, where any of its platforms is."""
        setting = standing.setting
        ids = [member.id for member in self._members(standing)] or [setting.platform_id]
        return not self.matches or any(self.matches.has(id_, setting.firmware) for id_ in ids)

    def ranked(self, shown: list[Standing]) -> tuple[list[BoardRow], int]:
        """The rows that are sought, and how many are ranked in all."""
        standings = self._best_first(filter(self._is_ranked, shown))
        rows = [self._row(standing) for standing in standings]
        estimates = [
            self.scale.polled(self.scale.estimate(standing), row.platform.platform_class)
            for standing, row in zip(standings, rows, strict=True)
        ]
        for row, place in zip(rows, places(estimates), strict=True):
            row.rank, row.tied, row.near_above = place.rank, place.tied, place.near_above
        sought = list(map(self.is_sought, standings))
        # The remark is about the row above, so it goes with that row.
        for row, above in zip(rows[1:], sought, strict=False):
            row.near_above &= above
        return list(compress(rows, sought)), len(rows)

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
                platform=self.entrants.platforms[row.platform_id],
                firmware=row.firmware,
                tiers=[Tier.REFERENCE],
                sources=[row.citation["id"]],
                citation=shapes.citation(row),
            )
            for row in cited
            if not self.matches or self.matches.has(row.platform_id, row.firmware)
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

    def _members(self, standing: Standing) -> list[PlatformOut]:
        return self.entrants.members.get((standing.setting, standing.view), [])

    def _row(self, standing: Standing) -> BoardRow:
        setting = standing.setting
        estimate = self.scale.estimate(standing)
        community = standing.view == "trusted" and self.standings.get((setting, "community"))
        members = self._members(standing)
        ids = [member.id for member in members] or [setting.platform_id]
        if members:
            subject = setting.platform_id
            platform = saying_inferred(self.entrants.groups[subject], members)
        else:
            subject = shapes.platform_subject(setting.platform_id, setting.firmware)
            platform = self.entrants.platforms[setting.platform_id]
        settings = (setting._replace(platform_id=id_) for id_ in ids)
        flaws = {flaw for own in settings for flaw in self.flaws.get((own, standing.view), ())}
        return BoardRow(
            **shapes.figure_fields(estimate),
            key=subject,
            subject=subject,
            rank=None,
            kind="ranked",
            label=None,
            platform=platform,
            members=members[:_MEMBERS],
            inferred=any(map(is_inferred, ids)),
            firmware=None if setting.firmware == LATEST else setting.firmware,
            runs=standing.runs,
            tiers=standing.tiers,
            sources=standing.traits[SOURCE.name],
            view=standing.view,
            advisories=len(flaws),
            spread=shapes.spread(estimate),
            pool=shapes.pool_info(setting.pool),
            community=shapes.figure(self.scale.estimate(community)) if community else None,
        )
