"""Reading runs."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from trustbench import catalog
from trustbench.problems import Problem
from trustbench.runs import queries, views
from trustbench.runs.envelope import Envelope, wrap
from trustbench.runs.reading import read_samples
from trustbench.runs.schemas import RunDetail, RunList, RunSamples
from trustbench.runs.vocabulary import Source
from trustbench.web.dependencies import SessionDep

router = APIRouter(prefix="/runs", tags=["runs"])


@router.get("")
def list_runs(
    session: SessionDep,
    platform: Annotated[str | None, Query(description="A TPM or CPU platform's id.")] = None,
    firmware: str | None = None,
    source: Source | None = None,
    cursor: str | None = None,
    limit: Annotated[int, Query(ge=1, le=100)] = 20,
) -> RunList:
    """Public runs, the latest to arrive first."""
    runs = queries.recent_runs(
        session, limit=limit + 1, before=cursor, platform=platform, firmware=firmware, source=source
    )
    return RunList(
        runs=[views.listing(run) for run in runs[:limit]],
        next_cursor=runs[limit - 1].public_id if len(runs) > limit else None,
    )


@router.get("/{id}")
def get_run(id: str, session: SessionDep) -> RunDetail:
    """A run's facts, and the statistics that the service computed from its samples."""
    run = queries.readable_run(session, id)
    return views.detail(session, run, queries.reasons_for(session, run))


@router.get("/{id}/samples")
def get_run_samples(
    id: str,
    session: SessionDep,
    metric: Annotated[str | None, Query(description="Only this metric's series.")] = None,
) -> RunSamples:
    """Raw samples. The list is empty for a reference of which only the statistics are held."""
    run = queries.readable_run(session, id)
    by_series = read_samples(run.source, queries.document_of(session, run).content())
    return views.samples(run, by_series, catalog.metric(metric).name if metric else None)


@router.get("/{id}/envelope")
def get_run_envelope(id: str, session: SessionDep, response: Response) -> Envelope:
    """The signed file without its evidence. Anyone can check its signature."""
    run = queries.readable_run(session, id)
    document = queries.document_of(session, run)
    if document.signature is None:
        raise Problem(404, "not-signed", "This run was imported, so it has no signed file.")
    file_name = f"trustbench-{run.public_id}.json"
    response.headers["Content-Disposition"] = f'attachment; filename="{file_name}"'
    return wrap(document.content(), document.signature)
