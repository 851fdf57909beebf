"""A fleet as a whole."""

from typing import Annotated

from fastapi import Query, Response
from fastapi.responses import PlainTextResponse

from trustbench.accounts.access import TeamMetricsDep, TeamOwnerDep, TeamReadDep
from trustbench.accounts.routing import private_router
from trustbench.fleets.enrolment import membership
from trustbench.fleets.enrolment.admission import visibility_of
from trustbench.fleets.pages import gate, overview, prometheus
from trustbench.fleets.schemas import FleetOverview, FleetSettings, Gate
from trustbench.fleets.vocabulary import Fact
from trustbench.problems import Problem
from trustbench.runs.vocabulary import Visibility
from trustbench.web.dependencies import SessionDep, SiteUrlDep

router = private_router(prefix="/teams/{team}", tags=["fleets"])


@router.get("/overview")
def get_fleet_overview(access: TeamReadDep, session: SessionDep) -> FleetOverview:
    return overview.overview(session, access.team.id)


@router.get("/fleet-settings")
def get_fleet_settings(access: TeamReadDep, session: SessionDep) -> FleetSettings:
    return FleetSettings(publish=visibility_of(session, access.team.id) is Visibility.PUBLIC)


@router.put("/fleet-settings")
def set_fleet_settings(
    settings: FleetSettings, access: TeamOwnerDep, session: SessionDep
) -> FleetSettings:
    """Publishing is under CC BY 4.0. Opting out cannot recall copies that others have made."""
    membership.set_publishing(session, access.team.id, settings.publish)
    return settings


@router.get("/gate")
def get_gate(
    access: TeamMetricsDep,
    session: SessionDep,
    site_url: SiteUrlDep,
    change: Annotated[Fact | None, Query(description="Judge only this fact's change.")] = None,
    to: Annotated[str | None, Query(max_length=256, description="Its new value.")] = None,
    min_hosts: Annotated[
        int | None, Query(ge=1, description="Five by default, or all of a smaller fleet.")
    ] = None,
) -> Gate:
    """Whether a roll-out may go on. Without a change, any open incident fails it."""
    if bool(change) != bool(to):
        raise Problem(422, "invalid-request", "Give both `change` and `to`, or neither.")
    wanted = (change, to) if change and to else None
    return gate.judge(session, access.team, wanted, min_hosts, site_url)


@router.get("/metrics", response_class=PlainTextResponse)
def get_fleet_metrics(access: TeamMetricsDep, session: SessionDep) -> Response:
    """For Prometheus to scrape."""
    text = prometheus.exposition(session, access.team.id)
    return Response(text, media_type=prometheus.CONTENT_TYPE)
