"""Takes a result file: verify, admit, store, judge. The caller commits."""

import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.fleets.enrolment.admission import Admission, admit, note_run
from trustbench.fleets.models import FleetHost
from trustbench.intake import plausibility, rates
from trustbench.intake.models import Tombstone
from trustbench.limits.limiter import Limiter
from trustbench.problems import Problem
from trustbench.rankings.store.spans import LAST_ROLLUP, family_spans
from trustbench.runs import decisions, queries, storage
from trustbench.runs.envelope import Verified, verify
from trustbench.runs.fields import printable
from trustbench.runs.models import Ban, Host, Run
from trustbench.runs.payload import parse
from trustbench.runs.reading import summarise
from trustbench.runs.schemas import Reason
from trustbench.runs.vocabulary import RunStatus, Source, Tier, Visibility
from trustbench.settings import FLEET_RUNS_PER_DAY
from trustbench.trust import evidence

_ID = sa.bindparam("public_id", type_=sa.Text)
_RUN = sa.select(Run).where(Run.public_id == _ID)
# One statement, so that a deletion cannot fall between the first two questions.
_HISTORY = sa.select(
    sa.exists().where(Run.public_id == _ID).label("stored"),
    sa.exists().where(Tombstone.public_id == _ID).label("deleted"),
    sa.exists()
    .where((Ban.host_id == Host.id) | (Ban.sender == sa.bindparam("sender")))
    .label("banned"),
    sa.exists().where(FleetHost.host_id == Host.id).label("has_team"),
    Host.id.label("host_id"),
    Host.device_id,
    LAST_ROLLUP.label("last_rollup"),
).where(Host.public_key == sa.bindparam("key"))


@dataclass(frozen=True)
class Delivery:
    """How a file arrived."""

    address: str
    fleet_only: bool = False
    """The host means it for its team, so it must not be published for want of one."""
    host_header: str | None = None
    fleet_runs_per_day: int = FLEET_RUNS_PER_DAY
    """The budget of the instance that it arrived at."""


@dataclass(frozen=True)
class Outcome:
    public_id: str
    is_new: bool
    status: RunStatus
    visibility: Visibility
    reasons: list[Reason]
    evidence_error: str | None
    team: str | None
    """The public id of its host's team."""

    @property
    def page(self) -> str:
        """A private run's public address shows nothing, even to its team."""
        is_teams = self.team and self.visibility is Visibility.PRIVATE
        return f"{f'/teams/{self.team}' if is_teams else ''}/runs/{self.public_id}"


class _Stored(NamedTuple):
    run_id: int
    doubted: bool


def submit(session: Session, file: bytes, delivery: Delivery, limiter: Limiter) -> Outcome:
    signed = verify(file)
    digest = hashlib.sha256(signed.payload).digest()
    public_id, sender = storage.public_id(digest), limiter.sender(delivery.address)
    history = _history(session, signed.public_key, public_id, sender)
    admission = admit(session, history.host_id) if history.has_team else None
    if admission:
        sender = decisions.team_sender(admission.team_id)
        history = _history(session, signed.public_key, public_id, sender)
    elif delivery.fleet_only:
        raise Problem(403, "not-enrolled", "This host is in no fleet, so its run was not stored.")

    if history.deleted:
        raise Problem(410, "deleted", "Its host deleted this run, so it cannot be stored again.")
    if history.banned and not admission:
        raise Problem(403, "banned", "The operator takes no runs from this host or this address.")
    enrolled, repeat = bool(admission), history.stored
    rates.charge(session, limiter, delivery.address, signed, enrolled=enrolled, repeat=repeat)

    origin = storage.Origin(
        source=Source.AGENT,
        tier=Tier.SIGNED,
        device_id=history.device_id,
        host_id=history.host_id,
        signature=signed.signature,
        visibility=admission.visibility if admission else Visibility.PUBLIC,
        sender=sender,
        sender_capped=limiter.enabled,
    )
    stored = None
    if not history.stored:
        stored = _store(session, signed, digest, origin, admission, history.last_rollup)
    if stored and admission:
        note_run(session, admission, stored.run_id, delivery.host_header)
        if history.banned:  # The team keeps its run, and the public never sees it.
            decisions.refresh_status(session, Run.id == stored.run_id)
        daily = delivery.fleet_runs_per_day
        rates.charge_fleet(session, limiter, delivery.address, signed, admission.team_id, daily)
    team = admission.team if admission else None
    if stored and not (stored.doubted or history.banned) and signed.evidence is None:
        return Outcome(public_id, True, RunStatus.ACCEPTED, origin.visibility, [], None, team)

    run = session.scalars(_RUN, {"public_id": public_id}).one()
    error = None if signed.evidence is None else _attach(session, run, signed.evidence)
    reasons = queries.reasons_for(session, run)
    return Outcome(public_id, bool(stored), run.status, run.visibility, reasons, error, team)


def _history(session: Session, key: bytes, public_id: str, sender: str) -> sa.Row[*tuple[Any, ...]]:
    asked = {"key": key, "public_id": public_id, "sender": sender}
    if known := session.connection().execute(_HISTORY, asked).first():
        return known
    storage.host_and_device(session, key)
    return session.connection().execute(_HISTORY, asked).one()


def _attach(session: Session, run: Run, envelope: object) -> str | None:
    """Evidence only raises a run's tier, so a fault in it is no reason to lose the run."""
    try:
        with session.begin_nested():
            evidence.attach(session, run, envelope)
    except Problem as problem:
        return printable(problem.detail)
    return None


def _store(
    session: Session,
    signed: Verified,
    digest: bytes,
    origin: storage.Origin,
    admission: Admission | None,
    last_rollup: str | None,
) -> _Stored | None:
    payload = parse(signed.content)
    reading = summarise(payload)
    run_id = storage.add_run(session, digest, signed.payload, reading, origin)
    if run_id is None:
        return None
    baseline = family_spans(session, reading.platforms, last_rollup)
    doubts = (
        *plausibility.contradictions(payload, reading, datetime.now(UTC)),
        *plausibility.too_fast(reading, baseline),
        # A slow machine is what a fleet is watching for.
        *(() if admission else plausibility.too_slow(reading, baseline)),
    )
    for doubt in doubts:
        decisions.quarantine(session, run_id, doubt.code, doubt.reason)
    return _Stored(run_id, bool(doubts))
