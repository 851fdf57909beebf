"""The routes that take signed files."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import anyio
from fastapi import APIRouter, Depends, Request, Response
from sqlalchemy.orm import Session

from trustbench.intake import rates
from trustbench.intake.deletion import delete_runs
from trustbench.intake.submission import Delivery, submit
from trustbench.limits.addresses import AddressDep
from trustbench.limits.limiter import LimiterDep, per_address
from trustbench.runs import limits
from trustbench.runs.schemas import Reason
from trustbench.runs.vocabulary import RunStatus, Visibility
from trustbench.web.body import decompress, read_body, too_large
from trustbench.web.dependencies import EngineDep, SiteUrlDep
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
    """The run's page on the dashboard."""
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


@dataclass
class _Upload:
    request: Request
    response: Response
    engine: EngineDep
    site_url: SiteUrlDep
    address: AddressDep
    limiter: LimiterDep

    async def take(self, *, fleet_only: bool) -> RunReceipt:
        body = await read_body(self.request, limits.BODY_BYTES)
        delivery = Delivery(
            address=self.address,
            fleet_runs_per_day=self.request.app.state.settings.fleet_runs_per_day,
            fleet_only=fleet_only,
            host_header=self.request.headers.get("trustbench-host"),
        )
        for most_bytes, threads in _LANES:
            store = partial(self._store, body, delivery, most_bytes)
            if receipt := await anyio.to_thread.run_sync(store, limiter=threads):
                return receipt
        raise AssertionError("The last lane takes or refuses every file.")

    def _store(self, body: bytes, delivery: Delivery, most_bytes: int) -> RunReceipt | None:
        """None for a file that belongs in a later lane."""
        encoding = self.request.headers.get("content-encoding", "")
        with (
            self.limiter.counting_refusals(rates.REFUSALS_PER_ADDRESS, self.address),
            Session(self.engine) as session,
            session.begin(),
        ):
            file = decompress(body, encoding, most_bytes)
            if len(file) > limits.BODY_BYTES:
                raise too_large(limits.BODY_BYTES)
            if len(file) > most_bytes:
                return None
            outcome = submit(session, file, delivery, self.limiter)
            self.response.status_code = 201 if outcome.is_new else 200
            self.response.headers["Location"] = f"{self.site_url}/api/v1/runs/{outcome.public_id}"
            return RunReceipt(
                id=outcome.public_id,
                url=f"{self.site_url}/runs/{outcome.public_id}",
                status=outcome.status,
                visibility=outcome.visibility,
                reasons=outcome.reasons,
                evidence_error=outcome.evidence_error,
            )


async def _upload(
    request: Request,
    response: Response,
    engine: EngineDep,
    site_url: SiteUrlDep,
    address: AddressDep,
    limiter: LimiterDep,
) -> _Upload:
    """FastAPI would call the class itself on another thread."""
    return _Upload(request, response, engine, site_url, address, limiter)


@router.post("/runs", **_TAKES_RUN)
async def submit_run(upload: Annotated[_Upload, Depends(_upload)]) -> RunReceipt:
    """Publishes a result file under CC BY 4.0, unless its host is in a private fleet.

    Sending it again is harmless.
    """
    return await upload.take(fleet_only=False)


@router.post("/fleet/runs", **_TAKES_RUN)
async def submit_fleet_run(upload: Annotated[_Upload, Depends(_upload)]) -> RunReceipt:
    """The same, but refuses a host that is not enrolled."""
    return await upload.take(fleet_only=True)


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
