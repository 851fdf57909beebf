"""A fleet's part in taking a run. It shares the caller's transaction."""

import re
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.accounts.models import Team
from trustbench.fleets.models import (
    DEFAULT_INTERVAL,
    SILENT_INTERVALS,
    FleetHost,
    FleetPending,
    Publisher,
)
from trustbench.fleets.vocabulary import HostState
from trustbench.problems import Problem
from trustbench.runs.vocabulary import Visibility

MACHINE_PATTERN = "[0-9a-f]{16,64}"

_HEADER_PARTS = {"machine": MACHINE_PATTERN, "sequence": "[0-9]{1,18}", "interval": "[0-9]{1,8}"}

_TEAM = sa.select(Team.public_id).where(Team.id == FleetHost.team_id).scalar_subquery()
# The lock makes a change of the team's setting wait for this run, or this run wait for it.
_FIND = (
    sa.select(FleetHost.id, FleetHost.team_id, FleetHost.state, _TEAM.label("team"))
    .where(FleetHost.host_id == sa.bindparam("host"))
    .order_by(FleetHost.state != HostState.ACTIVE, FleetHost.joined_at.desc())
    .limit(1)
    .with_for_update(key_share=True)
)
_PUBLISHES = sa.select(sa.exists().where(Publisher.team_id == sa.bindparam("team")))
# A new fingerprint alone may be a repair. One that comes back, or a repeated counter, is a twin.
_NOTE = sa.text("""
    WITH run AS (
        INSERT INTO fleet_runs (run_id, fleet_host_id, inherited, sequence)
        VALUES (:run, :host, false, :sequence)
    ), pending AS (
        INSERT INTO fleet_pending (team_id) VALUES (:team)
    )
    UPDATE fleet_hosts SET
        last_seen_at = now(),
        silent_at = now() + :patience,
        patience = :patience,
        cloned = cloned OR (former_machine = :machine) IS TRUE OR EXISTS (
            SELECT FROM fleet_runs WHERE fleet_host_id = :host AND sequence = :sequence
        ),
        former_machine = CASE WHEN machine <> :machine THEN machine ELSE former_machine END,
        machine = coalesce(:machine, machine)
    WHERE id = :host
""").bindparams(
    sa.bindparam("machine", type_=sa.Text), sa.bindparam("sequence", type_=sa.BigInteger)
)


@dataclass(frozen=True)
class Admission:
    fleet_host_id: int
    team_id: int
    team: str
    """Its public id."""
    visibility: Visibility


def admit(session: Session, host_id: int) -> Admission | None:
    """None for a host that is in no fleet. Refuses a revoked one."""
    found = session.connection().execute(_FIND, {"host": host_id}).first()
    if found is None:
        return None
    if found.state is HostState.REVOKED:
        raise revoked()
    return Admission(found.id, found.team_id, found.team, visibility_of(session, found.team_id))


def note_run(session: Session, admission: Admission, run_id: int, header: str | None) -> None:
    """Adds a new run to its host's history. `header` is the request's `Trustbench-Host`."""
    parts = _read_header(header or "")
    interval = timedelta(seconds=int(parts.get("interval", 0))) or DEFAULT_INTERVAL
    session.connection().execute(
        _NOTE,
        {
            "run": run_id,
            "host": admission.fleet_host_id,
            "team": admission.team_id,
            "machine": parts.get("machine"),
            "sequence": int(parts["sequence"]) if "sequence" in parts else None,
            "patience": interval * SILENT_INTERVALS,
        },
    )


def visibility_of(session: Session, team_id: int) -> Visibility:
    publishes = session.connection().scalar(_PUBLISHES, {"team": team_id})
    return Visibility.PUBLIC if publishes else Visibility.PRIVATE


def mark_pending(session: Session, team_id: int) -> None:
    session.execute(sa.insert(FleetPending).values(team_id=team_id))


def revoked() -> Problem:
    detail = "This host's key was revoked by its team. A member can restore it on the host's page."
    return Problem(403, "host-revoked", detail)


def _read_header(header: str) -> dict[str, str]:
    """Skips what it cannot read: a hint is no reason to lose a run."""
    pairs = (part.strip().partition("=") for part in header.split(";"))
    return {
        name: value
        for name, _, value in pairs
        if name in _HEADER_PARTS and re.fullmatch(_HEADER_PARTS[name], value)
    }
