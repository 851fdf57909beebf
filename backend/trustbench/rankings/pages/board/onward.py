"""The nearest boards with data, for one that ranks nobody."""

from collections.abc import Iterator
from itertools import islice

from sqlalchemy.orm import Session

from trustbench.catalog import Series
from trustbench.method.scale import TELLING_METRICS, Scale, series_order
from trustbench.method.wording import series_name
from trustbench.rankings.filters import Filters
from trustbench.rankings.pages.board.index import content_of, default_series
from trustbench.rankings.pages.board.ranking import build_board
from trustbench.rankings.schemas import Board, OtherBoard

_MOST = 3
# Each is tried alone, in this order, which gives up the least of the question first.
_LOOSENINGS: dict[str, dict[str, object]] = {
    "in the usual view": {"tier": None},
    "however it was measured": {"transport": None, "profile": None, "passthrough": None},
    "from any source and system": {"traits": {}},
    "without the search": {"q": None},
    "for every vendor": {"vendor": None},
    "for every class": {"class_": None},
    "by platform": {"group": "platform"},
}


def nearest_boards(
    session: Session, scale: Scale, filters: Filters, board: Board
) -> list[OtherBoard]:
    found = list(islice(_loosened(session, scale, filters), 1))
    if board.software_platforms and filters.class_ != "software":
        found.append(_link(scale, Filters(class_="software"), "on software TPMs"))
    # Whoever asks for a class that lacks this operation would sooner see what it does have.
    others = _other_series(session, scale, filters, board) if filters.class_ or not found else []
    return (others + found if filters.class_ else found + others)[:_MOST]


def _loosened(session: Session, scale: Scale, filters: Filters) -> Iterator[OtherBoard]:
    tries = {how: filters.model_copy(update=change) for how, change in _LOOSENINGS.items()}
    for how, looser in (tries | {"without filters": Filters()}).items():
        if looser != filters and any(row.rank for row in build_board(session, scale, looser).rows):
            yield _link(scale, looser, how)


def _other_series(
    session: Session, scale: Scale, filters: Filters, board: Board
) -> list[OtherBoard]:
    """One that has data for the same platforms: the same metric, or else the likest."""
    same = [Series.of(board.metric, p).key for p in board.available.series if scale.series]
    keys = [key for key in dict.fromkeys((*same, *default_series())) if key != scale.key]
    kept = Filters(class_=filters.class_, vendor=filters.vendor)
    found = content_of(session, keys, kept)

    def distance(key: str) -> tuple[int, ...]:
        other = Scale.of(key)
        metric = other.fields["metric"]
        return (
            other.subject != scale.subject,
            not found.ranked[key],
            metric != board.metric,
            other.fields["suite"] != board.suite,
            metric not in TELLING_METRICS,
            abs(series_order(key)[0] - series_order(scale.key)[0]),
        )

    # More cited figures are no way onward from a board that has those already.
    offered = [key for key in keys if found.ranked[key] or (found.cited[key] and not board.rows)]
    offered.sort(key=distance)
    return [
        _link(Scale.of(key), kept, _which(kept) + "(cited figures)" * (not found.ranked[key]))
        for key in offered[:1]
    ]


def _which(kept: Filters) -> str:
    words = " ".join(filter(None, (kept.class_, kept.vendor)))
    return f"on {words} platforms " if words else ""


def _link(scale: Scale, filters: Filters, how: str) -> OtherBoard:
    fields = scale.fields
    name = series_name(fields["metric"], fields["title"], fields["params"])
    return OtherBoard(
        label=f"{name} {how}".strip(),
        metric=fields["metric"],
        query={name: str(value) for name, value in fields["params"].items()} | filters.as_query(),
    )
