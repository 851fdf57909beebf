"""The routes that take signed files."""

from functools import partial
from typing import Any

import anyio
from fastapi import APIRouter, Depends, Request, Response
from sqlalchemy.orm import Session

from trustbench.intake import rates
from trustbench.intake.deletion import delete_runs
from trustbench.intake.submission import Delivery, Outcome, submit
from trustbench.limits.addresses import address_of
from trustbench.limits.limiter import Limiter, limiter_of, per_address
from trustbench.runs import limits
from trustbench.runs.schemas import Reason
from trustbench.runs.vocabulary import RunStatus, Visibility
from trustbench.web.body import decompress, read_body, too_large
from trustbench.web.dependencies import EngineDep, site_url_of
from trustbench.web.schema import Schema

router = APIRouter(tags=["runs"])

DELETION_BYTES = 2**14
# Bounds the memory that parsing can take, and leaves threads and connections for readers.
_INTAKE_THREADS = anyio.CapacityLimiter(4)
# Larger files queue for a thread of their own, so that ordinary runs never wait behind them.
_LANES = ((2**20, _INTAKE_THREADS), (limits.BODY_BYTES, anyio.CapacityLimiter(1)))


class RunReceipt(Schema):
    id: str
    url: str
    """The run's page on the dashboard. That of a private run opens only for its team."""
    status: RunStatus
    visibility: Visibility
    reasons: list[Reason]
    """Why it is quarantined."""
    evidence_error: str | None
    """Why the file's `evidence` was refused. The run is stored all the same."""


class DeletionReceipt(Schema):
    deleted: list[str]
    """The ids of the runs that this request removed."""


def _takes_envelope(limit: int) -> dict[str, Any]:
    return {
        "requestBody": {
            "required": True,
            "description": f"At most {limit:,} bytes.",
            "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Envelope"}}},
        }
    }


_TAKES_RUN: dict[str, Any] = {
    "status_code": 201,
    "response_description": "The run is stored",
    "responses": {200: {"model": RunReceipt, "description": "The run was stored before"}},
    "openapi_extra": _takes_envelope(limits.BODY_BYTES),
}


async def _take(request: Request, response: Response, *, fleet_only: bool) -> RunReceipt:
    """Asks for what it needs directly: FastAPI takes long to resolve each dependency."""
    body = await read_body(request, limits.BODY_BYTES)
    delivery = Delivery(
        address=address_of(request.scope),
        fleet_runs_per_day=request.app.state.settings.fleet_runs_per_day,
        fleet_only=fleet_only,
        host_header=request.headers.get("trustbench-host"),
    )
    store = partial(_store, request, body, delivery, await limiter_of(request))
    for most_bytes, threads in _LANES:
        if outcome := await anyio.to_thread.run_sync(store, most_bytes, limiter=threads):
            return _receipt(outcome, await site_url_of(request), response)
    raise AssertionError("The last lane takes or refuses every file.")


def _store(
    request: Request, body: bytes, delivery: Delivery, limiter: Limiter, most_bytes: int
) -> Outcome | None:
    """None for a file that belongs in a later lane."""
    with (
        limiter.counting_refusals(rates.REFUSALS_PER_ADDRESS, delivery.address),
        Session(request.app.state.engine) as session,
        session.begin(),
    ):
        file = decompress(body, request.headers.get("content-encoding", ""), most_bytes)
        if len(file) > limits.BODY_BYTES:
            raise too_large(limits.BODY_BYTES)
        return submit(session, file, delivery, limiter) if len(file) <= most_bytes else None


def _receipt(outcome: Outcome, site_url: str, response: Response) -> RunReceipt:
    response.status_code = 201 if outcome.is_new else 200
    response.headers["Location"] = f"{site_url}/api/v1/runs/{outcome.public_id}"
    return RunReceipt(
        id=outcome.public_id,
        url=site_url + outcome.page,
        status=outcome.status,
        visibility=outcome.visibility,
        reasons=outcome.reasons,
        evidence_error=outcome.evidence_error,
    )


@router.post("/runs", **_TAKES_RUN)
async def submit_run(request: Request, response: Response) -> RunReceipt:
    """Publishes a result file under CC BY 4.0, unless its host is in a private fleet.

    Sending it again is harmless.
    """
    return await _take(request, response, fleet_only=False)


@router.post("/fleet/runs", **_TAKES_RUN)
async def submit_fleet_run(request: Request, response: Response) -> RunReceipt:
    """The same, but refuses a host that is not enrolled."""
    return await _take(request, response, fleet_only=True)


@router.post(
    "/deletions",
    dependencies=[Depends(per_address(rates.DELETIONS_PER_ADDRESS))],
    openapi_extra=_takes_envelope(DELETION_BYTES),
)
async def delete_own_runs(request: Request, engine: EngineDep) -> DeletionReceipt:
    """Deletes one run of the host that signed the request, or all of them, for good."""
    body = await read_body(request, DELETION_BYTES)

    def delete() -> DeletionReceipt:
        with Session(engine) as session, session.begin():
            return DeletionReceipt(deleted=delete_runs(session, body))

    return await anyio.to_thread.run_sync(delete, limiter=_INTAKE_THREADS)
