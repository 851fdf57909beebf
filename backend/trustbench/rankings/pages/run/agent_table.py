"""The references, naming rules and advisories that the agent embeds for its offline verdict."""

import tomllib
from collections import defaultdict
from importlib.resources import files
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.catalog import Series, Subject
from trustbench.method import score
from trustbench.method.intervals import MIN_DEVICES
from trustbench.method.peers import DIRECT, STEPS, Kind
from trustbench.method.verdict import can_be_judged
from trustbench.rankings.pages.run import examination
from trustbench.rankings.pages.run.relatives import as_peers, generation_of
from trustbench.rankings.store.models import SlateKind, StandingRow
from trustbench.rankings.store.votes import read_votes
from trustbench.runs.models import PlatformRow

Json = dict[str, Any]

_UNUSED = {"source", "called", "generation", "impact"}


def agent_table(session: Session) -> Json:
    """From an instance's trusted figures. The agent's own is from a new instance."""
    rows = session.scalars(sa.select(PlatformRow).filter_by(kind=Subject.TPM))
    platforms = {generation_of(row.id): row for row in rows}
    chips = examination.chip_ranges(examination.real_chips(session))
    return {
        "enough_machines": MIN_DEVICES,
        "makers": _rows("tpms", "vendor"),
        "processors": _processors(),
        "engines": _rows("intel-ptt", "engine"),
        "advisories": _rows("advisories", "advisory"),
        # Every published machine is trusted, and used its device directly.
        "steps": [
            {"kin": step.kin, "needed": step.needed}
            for step in STEPS
            if step.trusted and not step.own_route
        ],
        "chips": {series: chips[series]._asdict() for series in sorted(chips)},
        "updates": _updates(session, platforms),
        "published": _published(session, platforms),
    }


def _published(session: Session, platforms: dict[str, PlatformRow]) -> list[Json]:
    keys = set(session.scalars(sa.select(StandingRow.series).distinct())) - {score.NAME}
    judged = {key for key in keys if can_be_judged(Series.from_key(key))}
    kinds = (
        SlateKind.pool == DIRECT.key,
        SlateKind.latest.expression,
        SlateKind.trusted.expression,
    )
    times: dict[Kind, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for votes in as_peers(read_votes(session, judged, *kinds)):
        times[votes.kind][votes.series] += [round(float(ms), 4) for ms in votes.times_ms]
    return [
        {
            "family": platforms[kind.generation].family,
            **kind._asdict(),
            "times_ms": {series: sorted(own[series]) for series in sorted(own)},
        }
        for kind, own in sorted(times.items())
    ]


def _updates(session: Session, platforms: dict[str, PlatformRow]) -> list[Json]:
    standings = examination.measured_versions(session, [row.id for row in platforms.values()])
    return [
        {"generation": generation, "firmware": version, **update._asdict()}
        for generation, row in sorted(platforms.items())
        for version, update in sorted(
            examination.updates_among(
                session, standings, row.platform_class, Kind(generation, "")
            ).items()
        )
    ]


def _processors() -> list[Json]:
    """Only the makers whose processors hold a TPM."""
    vendors = [row for row in _rows("cpus", "vendor") if row["name"] in ("AMD", "Intel")]
    for generation in (each for vendor in vendors for each in vendor["generations"]):
        generation["models"] = [m if isinstance(m, list) else [m, m] for m in generation["models"]]
    return vendors


def _rows(table: str, name: str) -> list[Json]:
    text = files("trustbench.platforms.tables").joinpath(f"{table}.toml").read_text("utf-8")
    return [_trimmed(row) for row in tomllib.loads(text)[name]]


def _trimmed(row: Json) -> Json:
    kept = {key: value for key, value in row.items() if key not in _UNUSED}
    return kept | ({"models": list(map(_trimmed, row["models"]))} if "models" in row else {})
