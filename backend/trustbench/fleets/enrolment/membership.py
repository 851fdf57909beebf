"""Hosts joining and leaving teams, and whether a team's runs are public."""

from datetime import UTC, datetime
from typing import Annotated, NamedTuple

import sqlalchemy as sa
from pydantic import AliasChoices, Field, ValidationError
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from trustbench.accounts import teams
from trustbench.fleets.enrolment import tokens
from trustbench.fleets.enrolment.admission import MACHINE_PATTERN, mark_pending, revoked
from trustbench.fleets.models import (
    DEFAULT_PATIENCE,
    Analysis,
    FleetHost,
    FleetRun,
    Publisher,
)
from trustbench.fleets.schemas import MAX_LABELS, HostUpdate, Labels
from trustbench.fleets.vocabulary import HostState, TokenKind
from trustbench.problems import Problem, describe_errors
from trustbench.runs import decisions, storage
from trustbench.runs.envelope import payload_type_of, verify
from trustbench.runs.models import Run
from trustbench.runs.vocabulary import Visibility
from trustbench.web.schema import Schema

MAX_HOSTS = 50_000


class _Request(Schema):
    secret: Annotated[str, Field(max_length=200, validation_alias=AliasChoices("token", "code"))]
    labels: Labels = Field(default_factory=dict)
    machine: Annotated[str, Field(pattern=f"^{MACHINE_PATTERN}$")] | None = None


class Joined(NamedTuple):
    host: FleetHost
    is_new: bool


def join(session: Session, kind: TokenKind, file: bytes) -> Joined:
    """Takes an enrolment or a claim. Sending it again is harmless."""
    signed = verify(file, payload_type_of(kind))
    try:
        request = _Request.model_validate(signed.content)
    except ValidationError as error:
        raise Problem(422, "invalid-payload", describe_errors(error.errors())) from None
    token = tokens.redeem(session, kind, request.secret)
    teams.lock(session, token.team_id)
    host_id = storage.host_and_device(session, signed.public_key)[0]

    host = session.scalar(sa.select(FleetHost).filter_by(host_id=host_id, team_id=token.team_id))
    if host and host.state is HostState.REVOKED:
        raise revoked()
    is_new = host is None or host.state is not HostState.ACTIVE
    if host is None:
        teams.check_room(session, token.team_id, FleetHost.team_id, MAX_HOSTS, "hosts")
        host = FleetHost(team_id=token.team_id, host_id=host_id, labels={})
    if is_new:
        if kind is TokenKind.CLAIM and token.uses:
            raise tokens.refusal(kind, "has been used")
        token.uses += 1
        host.joined_at = datetime.now(UTC)
        host.silent_at = host.joined_at + DEFAULT_PATIENCE
        _activate(session, host)
        _inherit_public_runs(session, host)
    elif request.machine and host.machine not in (None, request.machine):
        detail = (
            f"Another machine is enrolled with this key, as {host.name}. If this one was cloned"
            " from it, delete the copied state folder and enrol again. If it replaces that"
            " machine, retire the host first."
        )
        raise Problem(409, "cloned-key", detail)
    host.machine = request.machine or host.machine
    _relabel(host, host.labels | request.labels)
    return Joined(host, is_new)


def update(session: Session, host: FleetHost, changes: HostUpdate) -> None:
    if changes.labels is not None:
        _relabel(host, changes.labels)
    if changes.cloned is False:
        host.cloned, host.machine, host.former_machine = False, None, None
        host.checked = None
        session.execute(sa.update(FleetRun).filter_by(fleet_host_id=host.id).values(sequence=None))
        mark_pending(session, host.team_id)
    if changes.state is HostState.ACTIVE and host.state is not HostState.ACTIVE:
        _activate(session, host)
    elif changes.state and changes.state is not host.state:
        host.state = changes.state
        mark_pending(session, host.team_id)


def delete(session: Session, host: FleetHost) -> None:
    """A worker then deletes its private runs, as it does those of a deleted team."""
    # Waits for an analysis, which may be about to write this host's baseline.
    session.execute(
        sa.select(Analysis.team_id).filter_by(team_id=host.team_id).with_for_update(key_share=True)
    )
    session.delete(host)
    mark_pending(session, host.team_id)


def set_publishing(session: Session, team_id: int, publish: bool) -> None:
    """Applies to every run that the team's hosts have sent as its members."""
    teams.lock(session, team_id)
    hosts = sa.select(FleetHost.id).filter_by(team_id=team_id)
    # Waits for the runs that are being stored under the old setting.
    session.execute(hosts.order_by(FleetHost.id).with_for_update(key_share=True))
    if publish:
        session.execute(insert(Publisher).values(team_id=team_id).on_conflict_do_nothing())
    else:
        session.execute(sa.delete(Publisher).filter_by(team_id=team_id))
    own = sa.select(FleetRun.run_id).where(FleetRun.fleet_host_id.in_(hosts), ~FleetRun.inherited)
    # Without its signed bytes, nobody could check a run.
    own = own.where(~FleetRun.thinned)
    visibility = Visibility.PUBLIC if publish else Visibility.PRIVATE
    runs = Run.id.in_(own) & (Run.visibility != visibility)
    decisions.set_visibility(session, runs, visibility, team_id)


def delete_abandoned_runs(session: Session, limit: int = 1000) -> None:
    """The private runs of a deleted host or team go with it. Published ones stay."""
    abandoned = sa.select(FleetRun.run_id).filter_by(fleet_host_id=None).limit(limit)
    if ids := session.scalars(abandoned.with_for_update(skip_locked=True)).all():
        decisions.delete(session, Run.id.in_(ids) & (Run.visibility == Visibility.PRIVATE))
        session.execute(sa.delete(FleetRun).where(FleetRun.run_id.in_(ids)))


def _activate(session: Session, host: FleetHost) -> None:
    """Only a run ends a silence, and only an analysis vouches for the host again."""
    host.state, host.former_machine, host.checked = HostState.ACTIVE, None, None
    session.add(host)
    try:
        session.flush()
    except sa.exc.IntegrityError:
        detail = "This host belongs to another team, which must retire it first."
        raise Problem(409, "other-team", detail) from None
    session.execute(insert(Analysis).values(team_id=host.team_id).on_conflict_do_nothing())
    mark_pending(session, host.team_id)


def _inherit_public_runs(session: Session, host: FleetHost) -> None:
    earlier = sa.select(Run.id, sa.literal(host.id), sa.true()).where(
        Run.host_id == host.host_id, Run.visibility == Visibility.PUBLIC
    )
    columns = ["run_id", "fleet_host_id", "inherited"]
    session.execute(insert(FleetRun).from_select(columns, earlier).on_conflict_do_nothing())
    last = sa.select(sa.func.max(Run.received_at)).join(FleetRun).filter_by(fleet_host_id=host.id)
    host.last_seen_at = session.scalar(last)


def _relabel(host: FleetHost, labels: dict[str, str]) -> None:
    """An empty value removes its label."""
    host.labels = {key: value for key, value in labels.items() if value}
    if len(host.labels) > MAX_LABELS:
        raise Problem(422, "too-many", f"A host can have {MAX_LABELS} labels.")
