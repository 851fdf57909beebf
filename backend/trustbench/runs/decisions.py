"""Decisions about stored runs. Each tells the rollups, and none commits."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, insert
from sqlalchemy.orm import Session

from trustbench.runs.fields import printable
from trustbench.runs.models import Ban, Finding, Host, Pending, Run
from trustbench.runs.vocabulary import Cap, RunStatus, Tier, Visibility

Runs = sa.ColumnElement[bool]

_BANNED = sa.exists().where((Ban.host_id == Run.host_id) | (Ban.sender == Run.sender))
_DOUBTED = sa.exists().where(Finding.run_id == Run.id)
_STATUS = sa.case(
    (Run.hidden | ((Run.visibility == Visibility.PUBLIC) & _BANNED), RunStatus.HIDDEN.value),
    (_DOUBTED & ~Run.released, RunStatus.QUARANTINED.value),
    else_=RunStatus.ACCEPTED.value,
)


def set_tiers(session: Session, run_id: int, *, tpm: Tier, cpu: Tier) -> None:
    _change(session, Run.id == run_id, {Run.tpm_tier: tpm, Run.cpu_tier: cpu}, can_wait=True)


def quarantine(session: Session, run_id: int, code: str, reason: str) -> None:
    """The submitter reads `reason`. A code that the operator has already overruled does nothing."""
    add = insert(Finding).values(run_id=run_id, code=code, reason=printable(reason))
    if session.scalar(add.on_conflict_do_nothing().returning(Finding.code)):
        session.execute(sa.update(Run).where(Run.id == run_id).values(released=False))
        refresh_status(session, Run.id == run_id)


def move_host(session: Session, host_id: int, device_id: int) -> None:
    """The host, and all its runs, now vote as that device."""
    session.execute(sa.update(Host).where(Host.id == host_id).values(device_id=device_id))
    elsewhere = (Run.host_id == host_id) & (Run.device_id != device_id)
    recount(session, elsewhere, can_wait=True)
    _change(session, elsewhere, {Run.device_id: device_id}, can_wait=True)


def set_visibility(
    session: Session, runs: Runs, visibility: Visibility, team_id: int | None = None
) -> None:
    """Given a team, the runs then count as sent by it."""
    sender = Run.sender if team_id is None else team_sender(team_id)
    # Found first, because the condition may be about the very columns that change.
    ids = sa.literal(list(session.scalars(sa.select(Run.id).where(runs))), ARRAY(sa.BigInteger))
    _change(session, Run.id == sa.any_(ids), {Run.visibility: visibility, Run.sender: sender})
    refresh_status(session, Run.id == sa.any_(ids))


def set_vote_cap(session: Session, run_id: int, cap: Cap, machine: str | None = None) -> None:
    """Caps a run's vote even where it is trusted: by its sender for a cloud TPM, and by `machine`,
    a keyed hash, for TDX."""
    if cap is Cap.CLOUD_TPM:
        _change(session, Run.id == run_id, {Run.cloud_tpm: True}, can_wait=True)
    elif cap is Cap.TDX_MACHINE and machine:
        _change(session, Run.id == run_id, {Run.tdx_machine: machine}, can_wait=True)
    else:
        raise ValueError(f"cannot cap a run by {cap} with machine {machine!r}")


def delete(session: Session, runs: Runs) -> list[str]:
    """Returns their public ids."""
    deleted = session.execute(
        sa.delete(Run).where(runs).returning(Run.device_id, Run.id, Run.public_id)
    ).all()
    _mark_pending(session, {row.device_id: row.id for row in deleted}, can_wait=False)
    return sorted(row.public_id for row in deleted)


def team_sender(team_id: int) -> str:
    return f"team-{team_id}"


def refresh_status(session: Session, runs: Runs) -> None:
    """A status follows from bans, findings and the operator's marks, so each is undone alone."""
    _change(session, runs & (Run.status != _STATUS), {Run.status: _STATUS})


def recount(session: Session, runs: Runs, *, can_wait: bool = False) -> None:
    """Has the votes of these runs' devices cast again."""
    one_each = sa.select(Run.device_id, sa.func.max(Run.id), sa.literal(can_wait))
    rows = one_each.where(runs).group_by(Run.device_id)
    session.execute(sa.insert(Pending).from_select(["device_id", "run_id", "can_wait"], rows))


def _change(
    session: Session, runs: Runs, columns: dict[Any, object], *, can_wait: bool = False
) -> None:
    update = sa.update(Run).where(runs).values(columns).returning(Run.device_id, Run.id)
    changed = {row.device_id: row.id for row in session.execute(update)}
    _mark_pending(session, changed, can_wait=can_wait)


def _mark_pending(session: Session, changed: dict[int, int], *, can_wait: bool) -> None:
    """Takes one run for each device, since all of a device's votes are cast again together."""
    if changed:
        rows = [
            {"device_id": device, "run_id": run, "can_wait": can_wait}
            for device, run in changed.items()
        ]
        session.connection().execute(sa.insert(Pending), rows)
