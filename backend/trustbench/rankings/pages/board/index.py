"""Which boards have anything on them."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.catalog import Series, metrics
from trustbench.method import score
from trustbench.method.scale import Scale
from trustbench.method.vocabulary import LATEST
from trustbench.rankings.filters import Filters
from trustbench.rankings.schemas import BoardListing
from trustbench.rankings.store.models import StandingRow
from trustbench.rankings.store.platforms import platforms_by_id
from trustbench.references.models import CitedFigureRow


class Content(NamedTuple):
    """How many platforms each series has."""

    ranked: Counter[str]
    cited: Counter[str]
    software: Counter[str]


def list_boards(session: Session, filters: Filters) -> list[BoardListing]:
    keys = default_series()
    found = content_of(session, keys, filters)
    return [
        BoardListing(
            **Scale.of(key).fields,
            platforms=found.ranked[key],
            cited_platforms=found.cited[key],
            software_platforms=found.software[key],
        )
        for key in keys
    ]


def default_series() -> list[str]:
    """The one that each board opens on."""
    offered = (name for name, metric in metrics().items() if metric.ranked and not metric.retired)
    return [score.NAME, *(Series.of(name).key for name in offered)]


def content_of(session: Session, keys: Collection[str], filters: Filters) -> Content:
    """Under the filters that pick platforms."""
    measured = session.execute(
        sa.select(StandingRow.series, StandingRow.platform_id)
        .where(StandingRow.series.in_(keys), StandingRow.firmware == LATEST)
        .distinct()
    ).all()
    cited = session.execute(
        sa.select(CitedFigureRow.series, CitedFigureRow.platform_id)
        .where(CitedFigureRow.series.in_(keys))
        .distinct()
    ).all()
    platforms = platforms_by_id(session, (id_ for _, id_ in (*measured, *cited)))
    admitted = {id_ for id_, platform in platforms.items() if filters.admits_platform(platform)}
    return Content(
        ranked=Counter(key for key, id_ in measured if id_ in admitted),
        cited=Counter(key for key, id_ in cited if id_ in admitted),
        software=Counter(k for k, id_ in measured if platforms[id_].platform_class == "software"),
    )
