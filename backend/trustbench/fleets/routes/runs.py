"""A team's runs, public or not, in the forms of the public routes."""

from typing import Annotated

import sqlalchemy as sa
from fastapi import Depends, Query, Response

from trustbench import catalog
from trustbench.accounts.access import TeamReadDep
from trustbench.accounts.routing import private_router
from trustbench.fleets.models import FleetHost, FleetRun
from trustbench.problems import Problem
from trustbench.runs import queries, views
from trustbench.runs.envelope import Envelope, wrap
from trustbench.runs.models import Run
from trustbench.runs.reading import read_samples
from trustbench.runs.schemas import RunDetail, RunSamples
from trustbench.trust import views as trust_views
from trustbench.trust.schemas import RunTrust
from trustbench.web.dependencies import SessionDep

router = private_router(prefix="/teams/{team}/runs", tags=["fleets"])


def _run(id: str, access: TeamReadDep, session: SessionDep) -> Run:
    theirs = sa.select(FleetRun.run_id).join(FleetHost).where(FleetHost.team_id == access.team.id)
    try:
        return queries.find_run(session, id, Run.id.in_(theirs))
    except Problem:
        raise Problem(404, "unknown-run", "The team has no run with this id.") from None


_RunDep = Annotated[Run, Depends(_run)]


@router.get("/{id}")
def get_team_run(run: _RunDep, session: SessionDep) -> RunDetail:
    return views.detail(session, run, queries.reasons_for(session, run))


@router.get("/{id}/samples")
def get_team_run_samples(
    run: _RunDep,
    session: SessionDep,
    metric: Annotated[str | None, Query(description="Only this metric's series.")] = None,
) -> RunSamples:
    by_series = read_samples(run.source, queries.document_of(session, run).content())
    return views.samples(run, by_series, catalog.metric(metric).name if metric else None)


@router.get("/{id}/trust")
def get_team_run_trust(run: _RunDep, session: SessionDep) -> RunTrust:
    return trust_views.trust(session, run)


@router.get("/{id}/envelope")
def get_team_run_envelope(run: _RunDep, session: SessionDep, response: Response) -> Envelope:
    document = queries.document_of(session, run)
    assert document.signature, "every run of a host is signed"
    file_name = f"trustbench-{run.public_id}.json"
    response.headers["Content-Disposition"] = f'attachment; filename="{file_name}"'
    return wrap(document.content(), document.signature)
