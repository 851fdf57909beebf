"""Finds platforms, and the relatives of one that has little or no data."""

from dataclasses import asdict

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.catalog import Series
from trustbench.method.scale import TELLING_METRICS, Scale
from trustbench.method.selection import ROWS, fit, in_view
from trustbench.method.vocabulary import LATEST, Transport
from trustbench.platforms import Platform, is_inferred
from trustbench.platforms.known import known_platforms, moved_to, nearest_first
from trustbench.platforms.search import INFERRED_NOTE, find
from trustbench.problems import Problem
from trustbench.rankings import shapes
from trustbench.rankings.listings import listings
from trustbench.rankings.schemas import PlatformList, PlatformListing, PlatformRelatives, Relative
from trustbench.rankings.store.models import StandingRow
from trustbench.rankings.store.platforms import IS_LISTED, cited_figures, public_platform
from trustbench.rankings.store.standings import OWN_VIEWS, read_standings
from trustbench.references.models import CitedFigureRow
from trustbench.runs.models import PlatformRow
from trustbench.runs.schemas import PlatformOut

MAX_RELATIVES = 4
# A relative is shown with the first of these that it has.
_TELLING_SERIES = [Series.of(metric).key for metric in TELLING_METRICS]
_OVERHEAD = " The resource manager can take far longer than the TPM itself."
_PLACED = "A run is placed by what the machine reports, so yours may appear under another name."


def search(session: Session, query: str) -> PlatformList:
    listed = _listed(session)
    if not query.strip():
        return PlatformList(platforms=list(listed.values()), understood=None, notes=[])
    found = find(query, {platform: own.firmwares for platform, own in listed.items()})
    return PlatformList(
        platforms=[listed.get(platform) or _without_data(platform) for platform in found.platforms],
        understood=found.understood,
        notes=found.notes,
    )


def within_room(found: PlatformList, *, asked: bool) -> PlatformList:
    shown = fit(
        found.platforms,
        ROWS,
        trusted=lambda each: bool(each.trusted_devices or each.cited_figures or not each.devices),
        devices=lambda each: each.devices,
        asked=asked,
    )
    return found.model_copy(
        update={"platforms": shown, "omitted": len(found.platforms) - len(shown)}
    )


def relatives_of(session: Session, platform_id: str) -> PlatformRelatives:
    try:
        [listing] = listings(session, [public_platform(session, platform_id)])
        has_data = True
    except Problem:
        if new_id := moved_to(platform_id):
            return relatives_of(session, new_id)
        if platform_id not in known_platforms():
            raise
        listing, has_data = _without_data(known_platforms()[platform_id]), False
    note = None if listing.devices else _PLACED
    return PlatformRelatives(
        platform=listing,
        has_data=has_data,
        note=INFERRED_NOTE if is_inferred(platform_id) else note,
        relatives=[] if listing.devices else _relatives(session, shapes.known_platform(listing)),
    )


def _relatives(session: Session, platform: Platform) -> list[Relative]:
    listed = _listed(session)
    ids = [other.id for other in nearest_first(platform, listed)]
    by_id = {listing.id: listing for listing in listed.values()}
    standings = read_standings(
        session,
        StandingRow.platform_id.in_(ids),
        StandingRow.series.in_(_TELLING_SERIES),
        StandingRow.firmware == LATEST,
        OWN_VIEWS,
    )
    cited = cited_figures(
        session,
        CitedFigureRow.platform_id.in_(ids),
        CitedFigureRow.series.in_(_TELLING_SERIES),
        ~CitedFigureRow.historical,
    )
    found: dict[str, Relative] = {}
    for standing in sorted(
        in_view(standings),
        key=lambda s: (s.view != "trusted", _TELLING_SERIES.index(s.setting.series)),
    ):
        scale, setting = Scale.of(standing.setting.series), standing.setting
        pool = shapes.pool_info(setting.pool)
        basis = pool.label + ", unproven" * (standing.view != "trusted")
        relative = Relative(
            **scale.fields,
            **shapes.figure_fields(scale.estimate(standing)),
            platform=by_id[setting.platform_id],
            basis=f"{basis}." + _OVERHEAD * (pool.transport == Transport.RESOURCE_MANAGER),
        )
        found.setdefault(setting.platform_id, relative)
    for row in sorted(cited, key=lambda row: _TELLING_SERIES.index(row.series)):
        scale = Scale.of(row.series)
        relative = Relative(
            **scale.fields,
            **shapes.cited_fields(scale.cited_value(row)),
            platform=by_id[row.platform_id],
            basis=f"Cited from {row.citation['authors']}. {row.method}",
        )
        found.setdefault(row.platform_id, relative)
    return [found[id_] for id_ in ids if id_ in found][:MAX_RELATIVES]


def _listed(session: Session) -> dict[Platform, PlatformListing]:
    """Those with the most devices first."""
    rows = session.scalars(sa.select(PlatformRow).where(IS_LISTED))
    found = listings(session, [PlatformOut.from_row(row) for row in rows])
    return {
        shapes.known_platform(item): item
        for item in sorted(found, key=lambda i: (-i.devices, i.name))
    }


def _without_data(platform: Platform) -> PlatformListing:
    nothing = {"devices": 0, "runs": 0, "firmwares": [], "cited_figures": 0, "compare": []}
    return PlatformListing.model_validate(asdict(platform) | {"class": platform.class_} | nothing)
