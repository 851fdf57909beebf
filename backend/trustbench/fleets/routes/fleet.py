"""A fleet as a whole."""

from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.responses import PlainTextResponse

from trustbench.accounts.access import TeamMetricsDep, TeamOwnerDep, TeamReadDep, TeamWriteDep
from trustbench.accounts.audit import differences
from trustbench.accounts.routing import private_router
from trustbench.fleets.enrolment import membership
from trustbench.fleets.enrolment.admission import visibility_of
from trustbench.fleets.history import retention
from trustbench.fleets.incidents import baselines
from trustbench.fleets.pages import gate, overview, prometheus
from trustbench.fleets.routes.parameters import refuse_unknown, unknown_parameters
from trustbench.fleets.schemas import (
    BaselineChange,
    FleetOverview,
    FleetSettings,
    Gate,
    GateQuestion,
    HostSelection,
)
from trustbench.method.wording import counted
from trustbench.problems import Problem
from trustbench.runs.vocabulary import Visibility
from trustbench.web.dependencies import SessionDep, SiteUrlDep

router = private_router(prefix="/teams/{team}", tags=["fleets"])


@router.get("/overview")
def get_fleet_overview(access: TeamReadDep, session: SessionDep) -> FleetOverview:
    return overview.overview(session, access.team.id)


@router.get("/fleet-settings")
def get_fleet_settings(access: TeamReadDep, session: SessionDep) -> FleetSettings:
    return FleetSettings(
        publish=visibility_of(session, access.team.id) is Visibility.PUBLIC,
        keep_samples_days=retention.days_kept(session, access.team.id),
    )


@router.put("/fleet-settings")
def set_fleet_settings(
    settings: FleetSettings, access: TeamOwnerDep, session: SessionDep
) -> FleetSettings:
    """Publishing is under CC BY 4.0. Opting out cannot recall copies that others have made."""
    before = get_fleet_settings(access, session)
    membership.set_publishing(session, access.team.id, settings.publish)
    if "keep_samples_days" in settings.model_fields_set:
        retention.set_days_kept(session, access.team.id, settings.keep_samples_days)
    now = get_fleet_settings(access, session)
    access.log(
        f"Changed the fleet's settings: {differences(before.model_dump(), now.model_dump())}"
    )
    return now


@router.get("/gate")
def get_gate(
    question: Annotated[GateQuestion, Query()],
    request: Request,
    access: TeamMetricsDep,
    session: SessionDep,
    site_url: SiteUrlDep,
) -> Gate:
    """Whether a roll-out may go on. It passes only where hosts were measured and found well."""
    # A pipeline sends an unset variable as an empty value.
    question.to = [value for value in question.to if value]
    if len(question.change) != len(question.to):
        raise Problem(422, "invalid-request", "Give a `to` for each `change`, or neither.")
    return gate.ask(session, access.team, question, unknown_parameters(request, question), site_url)


@router.post("/baselines/accept")
def accept_baselines(
    wanted: Annotated[HostSelection, Query()],
    request: Request,
    access: TeamWriteDep,
    session: SessionDep,
) -> BaselineChange:
    """Hosts that are `uncompared` or `unmeasured` are held to the way in which they now measure."""
    refuse_unknown(request, wanted)
    hosts = baselines.accept_new_ways(session, access.team.id, wanted)
    chosen = "".join(f", {name}={value}" for name, value in request.query_params.multi_items())
    access.log(f"Accepted new baselines for {counted(hosts, 'host')}{chosen}")
    return BaselineChange(hosts=hosts)


@router.post("/baselines/undo-accept")
def undo_accept_baselines(access: TeamWriteDep, session: SessionDep) -> BaselineChange:
    """Undoes the latest such acceptance."""
    hosts = baselines.undo_last_acceptance(session, access.team.id)
    access.log(f"Undid the acceptance of new baselines for {counted(hosts, 'host')}")
    return BaselineChange(hosts=hosts)


@router.get("/metrics", response_class=PlainTextResponse)
def get_fleet_metrics(access: TeamMetricsDep, session: SessionDep) -> Response:
    """For Prometheus to scrape."""
    text = prometheus.exposition(session, access.team.id)
    return Response(text, media_type=prometheus.CONTENT_TYPE)
