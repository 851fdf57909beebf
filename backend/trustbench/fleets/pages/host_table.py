"""The host table: search, filters, order and pages."""

import base64
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from pydantic import Field, TypeAdapter
from sqlalchemy.orm import Session

from trustbench.fleets.enrolment.hosts import (
    FLAGS,
    Flag,
    listing,
    of_team,
    platforms_by_id,
    selected,
)
from trustbench.fleets.history.reading import COLUMN_FACTS
from trustbench.fleets.models import FleetHost, Incident, IncidentHost
from trustbench.fleets.schemas import FleetHostList, FleetHostOut, HostFacets, HostSelection
from trustbench.fleets.vocabulary import HostHealth, HostState
from trustbench.problems import Problem
from trustbench.runs.models import PlatformRow
from trustbench.web.spreadsheet import write_csv

Sort = Literal[
    "name", "site", "rack", "platform", "firmware", "bios", "kernel", "agent", "last_seen"
]

_NAME = sa.func.coalesce(FleetHost.labels["name"].astext, FleetHost.public_id)
_COLUMNS: dict[str, sa.SQLColumnExpression[Any]] = {
    "platform": FleetHost.platform_id,
    **{fact.value: getattr(FleetHost, fact.value) for fact in COLUMN_FACTS},
    **{label: FleetHost.labels[label].astext for label in ("site", "rack")},
}
_ORDERS = {
    **_COLUMNS,
    "name": _NAME,
    "last_seen": sa.func.to_char(
        sa.func.timezone("UTC", FleetHost.last_seen_at), "YYYYMMDDHH24MISSUS"
    ),
}
_CURSOR = TypeAdapter(tuple[Annotated[str, Field(pattern=r"^[^\x00]*$")], ...])
_CSV_COLUMNS = (
    *("id", "name", "site", "rack", "state", "platform", "firmware", "bios", "kernel", "agent"),
    *("joined_at", "last_seen_at", "silent", "cloned", "advisories", "outlier", "outlier_percent"),
    *("other_labels", "health"),
)


class HostFilters(HostSelection):
    q: Annotated[str | None, Field(max_length=200)] = None
    """Words that must each be part of the id, a label's value, the platform or a version.
    `key=value` looks in that label alone."""
    state: HostState = HostState.ACTIVE
    flag: Flag | None = None
    health: HostHealth | None = None
    firmware: str | None = None
    bios: str | None = None
    kernel: str | None = None
    agent: str | None = None
    advisory: str | None = None
    incident: str | None = None
    sort: Sort = "name"
    order: Literal["asc", "desc"] = "asc"


class HostPage(HostFilters):
    cursor: Annotated[str | None, Field(max_length=4000)] = None
    limit: Annotated[int, Field(ge=1, le=500)] = 50


def page(session: Session, team_id: int, wanted: HostPage) -> FleetHostList:
    query, keys = _ordered(team_id, wanted)
    if wanted.cursor:
        position, last = sa.tuple_(*keys), _read_cursor(wanted.cursor)
        query = query.where(position > last if wanted.order == "asc" else position < last)
    rows = session.execute(query.add_columns(*keys).limit(wanted.limit + 1)).all()
    counted = sa.select(sa.func.count()).where(*_conditions(team_id, wanted))
    return FleetHostList(
        hosts=[listing(row[0]) for row in rows[: wanted.limit]],
        total=session.execute(counted).scalar_one(),
        next_cursor=_write_cursor(rows[-2][1:]) if len(rows) > wanted.limit else None,
    )


def as_csv(session: Session, team_id: int, wanted: HostFilters) -> str:
    hosts = session.scalars(_ordered(team_id, wanted)[0])
    return write_csv(_CSV_COLUMNS, (_csv_row(listing(host)) for host in hosts))


def facets(session: Session, team_id: int) -> HostFacets:
    distinct = (
        sa.func.array_remove(sa.func.array_agg(sa.distinct(sa.collate(column, "C"))), None)
        for column in _COLUMNS.values()
    )
    row = session.execute(sa.select(*distinct).where(FleetHost.team_id == team_id)).one()
    values = {name: found or [] for name, found in zip(_COLUMNS, row, strict=True)}
    platforms = platforms_by_id(session, values.pop("platform")).values()
    return HostFacets(platforms=sorted(platforms, key=lambda each: each.name), **values)


def _ordered(
    team_id: int, wanted: HostFilters
) -> tuple[sa.Select[FleetHost], list[sa.ColumnElement[str]]]:
    chosen = sa.func.lower(sa.func.coalesce(_ORDERS[wanted.sort], ""))
    keys: list[sa.ColumnElement[str]] = [
        sa.collate(key, "C") for key in (chosen, _NAME, FleetHost.public_id)
    ]
    order = keys if wanted.order == "asc" else [key.desc() for key in keys]
    return of_team(team_id).where(*_conditions(team_id, wanted)).order_by(*order), keys


def _conditions(team_id: int, wanted: HostFilters) -> Iterator[sa.ColumnElement[bool]]:
    yield FleetHost.state == wanted.state
    if wanted.flag:
        yield FLAGS[wanted.flag]
    if wanted.health:
        yield FleetHost.health == wanted.health
    yield from selected(team_id, wanted)
    for fact in COLUMN_FACTS:
        if value := getattr(wanted, fact.value):
            yield _COLUMNS[fact] == value
    if wanted.advisory:
        yield FleetHost.advisories.contains([wanted.advisory])
    if wanted.incident:
        affected = sa.select(IncidentHost.fleet_host_id).join(Incident)
        yield FleetHost.id.in_(affected.where(Incident.public_id == wanted.incident))
    for word in (wanted.q or "").split():
        yield _mentions(word)


def _mentions(word: str) -> sa.ColumnElement[bool]:
    labels = sa.func.jsonb_each_text(FleetHost.labels).table_valued("key", "value")
    key, equals, value = word.partition("=")
    in_label = labels.c.value.icontains(word, autoescape=True)
    if equals:
        in_label |= (sa.func.lower(labels.c.key) == key.lower()) & labels.c.value.icontains(
            value, autoescape=True
        )
    versions = (_COLUMNS[fact] for fact in COLUMN_FACTS)
    text = sa.func.concat_ws(" ", FleetHost.public_id, *versions, type_=sa.Text)
    named = sa.select(PlatformRow.id).where(PlatformRow.name.icontains(word, autoescape=True))
    labelled = sa.select(labels).where(in_label).exists()
    return text.icontains(word, autoescape=True) | FleetHost.platform_id.in_(named) | labelled


def _write_cursor(keys: Sequence[str]) -> str:
    return base64.urlsafe_b64encode(_CURSOR.dump_json(tuple(keys))).decode()


def _read_cursor(cursor: str) -> tuple[str, str, str]:
    try:
        chosen, name, public_id = _CURSOR.validate_json(base64.urlsafe_b64decode(cursor))
    except ValueError:
        detail = "This cursor is unknown. Start from the first page."
        raise Problem(400, "bad-cursor", detail) from None
    return chosen, name, public_id


def _csv_row(host: FleetHostOut) -> dict[str, object]:
    labels = dict(host.labels)
    labels.pop("name", None)
    return {
        **dict(host),
        "site": labels.pop("site", None),
        "rack": labels.pop("rack", None),
        "other_labels": " ".join(f"{key}={value}" for key, value in sorted(labels.items())),
        "platform": host.platform and host.platform.name,
        "joined_at": host.joined_at.isoformat(timespec="seconds"),
        "last_seen_at": host.last_seen_at and host.last_seen_at.isoformat(timespec="seconds"),
        "advisories": " ".join(host.advisories),
        "outlier": host.outlier and host.outlier.series,
        "outlier_percent": host.outlier and host.outlier.percent,
    }
