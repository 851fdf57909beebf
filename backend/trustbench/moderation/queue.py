"""What the operator reads before deciding."""

from collections import defaultdict
from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.moderation.schemas import Case, CaseDetail, Queue, Selection, SenderActivity
from trustbench.moderation.selection import HOST_KEY, MODERATED, runs_in
from trustbench.runs import queries, views
from trustbench.runs.models import Ban, Device, Finding, Host, Run
from trustbench.runs.schemas import Reason
from trustbench.runs.vocabulary import RunStatus

_SENDER_BANNED = sa.exists().where(Ban.sender == Run.sender)


def read_queue(
    session: Session, selection: Selection, *, limit: int, before: str | None = None
) -> Queue:
    """The latest to arrive first."""
    selected = runs_in(selection)
    query = queries.WITH_PLATFORMS.where(selected).order_by(Run.id.desc()).limit(limit + 1)
    if before:
        query = query.where(Run.id < queries.position_of(session, before))
    runs = session.scalars(query).all()
    return Queue(
        total=session.scalars(sa.select(sa.func.count(Run.id)).where(selected)).one(),
        cases=_cases(session, runs[:limit]),
        next_cursor=runs[limit - 1].public_id if len(runs) > limit else None,
    )


def read_case(session: Session, public_id: str) -> CaseDetail:
    run = queries.find_run(session, public_id, MODERATED)
    [case] = _cases(session, [run])
    return CaseDetail(case=case, run=views.detail(session, run, case.reasons))


def busiest_senders(session: Session, selection: Selection, *, limit: int) -> list[SenderActivity]:
    """Those with the most hosts first, which is where a flood of fresh keys shows."""
    hosts = sa.func.count(Run.host_id.distinct()).label("hosts")
    rows = session.execute(
        sa.select(
            Run.sender,
            hosts,
            sa.func.count().label("runs"),
            sa.func.count().filter(Run.status == RunStatus.QUARANTINED).label("quarantined"),
            sa.func.max(Run.received_at).label("last_received_at"),
            _SENDER_BANNED.label("banned"),
        )
        .where(runs_in(selection), Run.sender.is_not(None))
        .group_by(Run.sender)
        .order_by(hosts.desc(), Run.sender)
        .limit(limit)
    )
    return [SenderActivity.model_validate(row, from_attributes=True) for row in rows]


def _cases(session: Session, runs: Sequence[Run]) -> list[Case]:
    ids = [run.id for run in runs]
    reasons = defaultdict(list)
    for finding in session.scalars(
        sa.select(Finding).where(Finding.run_id.in_(ids)).order_by(Finding.code)
    ):
        reasons[finding.run_id].append(Reason(code=finding.code, reason=finding.reason))
    rows = session.execute(
        sa.select(
            Run.id,
            HOST_KEY.label("key"),
            Device.approved,
            sa.exists().where(Ban.host_id == Run.host_id).label("host_banned"),
            _SENDER_BANNED.label("sender_banned"),
        )
        .join(Device, Device.id == Run.device_id)
        .outerjoin(Host, Host.id == Run.host_id)
        .where(Run.id.in_(ids))
    )
    origins = {row.id: row for row in rows}
    return [
        Case(
            **dict(views.listing(run)),
            status=run.status,
            reasons=reasons[run.id],
            host_key=origin.key,
            host_approved=origin.approved,
            host_banned=origin.host_banned,
            sender=run.sender,
            sender_banned=origin.sender_banned,
        )
        for run in runs
        if (origin := origins.get(run.id))
    ]
