"""A team's hosts."""

from typing import Annotated

from fastapi import Query, Request, Response

from trustbench.accounts.access import TeamReadDep, TeamWriteDep
from trustbench.accounts.audit import differences
from trustbench.accounts.routing import private_router
from trustbench.catalog import Series
from trustbench.fleets.enrolment import hosts, membership
from trustbench.fleets.models import FleetHost
from trustbench.fleets.pages import host_page, host_table
from trustbench.fleets.routes.parameters import refuse_unknown
from trustbench.fleets.schemas import (
    FleetHostDetail,
    FleetHostList,
    HostFacets,
    HostHistory,
    HostUpdate,
)
from trustbench.problems import Problem
from trustbench.web.dependencies import SessionDep

router = private_router(prefix="/teams/{team}", tags=["fleets"])


class _Csv(Response):
    media_type = "text/csv"


@router.get("/hosts")
def list_fleet_hosts(
    wanted: Annotated[host_table.HostPage, Query()],
    request: Request,
    access: TeamReadDep,
    session: SessionDep,
) -> FleetHostList:
    refuse_unknown(request, wanted)
    return host_table.page(session, access.team.id, wanted)


@router.get("/hosts.csv", response_class=_Csv)
def export_fleet_hosts(
    wanted: Annotated[host_table.HostFilters, Query()],
    request: Request,
    access: TeamReadDep,
    session: SessionDep,
) -> Response:
    """Every host that the filters match."""
    refuse_unknown(request, wanted)
    headers = {"Content-Disposition": 'attachment; filename="trustbench-hosts.csv"'}
    return _Csv(host_table.as_csv(session, access.team.id, wanted), headers=headers)


@router.get("/host-facets")
def get_host_facets(access: TeamReadDep, session: SessionDep) -> HostFacets:
    return host_table.facets(session, access.team.id)


@router.get("/hosts/{id}")
def get_fleet_host(id: str, access: TeamReadDep, session: SessionDep) -> FleetHostDetail:
    return host_page.detail(session, hosts.find(session, access.team.id, id))


@router.patch("/hosts/{id}")
def update_fleet_host(
    id: str, changes: HostUpdate, access: TeamWriteDep, session: SessionDep
) -> FleetHostDetail:
    """Relabels, retires, revokes or restores a host. What is left out stays as it is."""
    host = hosts.find(session, access.team.id, id)
    name, before = host.name, _settings_of(host)
    membership.update(session, host, changes)
    access.log(f"Changed the host {name}: {differences(before, _settings_of(host))}", f"hosts/{id}")
    return host_page.detail(session, host)


@router.delete("/hosts/{id}", status_code=204)
def delete_fleet_host(id: str, access: TeamWriteDep, session: SessionDep) -> None:
    """Deletes it for good, with its private runs. Published runs stay, and its key is forgotten."""
    host = hosts.find(session, access.team.id, id)
    access.log(f"Deleted the host {host.name} ({id}), with its private runs")
    membership.delete(session, host)


@router.get("/hosts/{id}/history")
def get_host_history(
    id: str,
    access: TeamReadDep,
    session: SessionDep,
    series: Annotated[str | None, Query(description="Such as `tpm.hash.sha256?bytes=256`.")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 200,
) -> HostHistory:
    """One series over the host's latest runs, with what changed between them."""
    host = hosts.find(session, access.team.id, id)
    try:
        chosen = Series.from_key(series) if series else None
    except ValueError:
        raise Problem(422, "unknown-series", "The catalogue has no such series.") from None
    return host_page.history(session, host, chosen, limit)


def _settings_of(host: FleetHost) -> dict[str, object]:
    labels = {f"label {key}": value for key, value in host.labels.items()}
    return {"state": host.state, "cloned": host.cloned, **labels}
