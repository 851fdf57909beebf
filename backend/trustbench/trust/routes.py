"""Evidence, activation, and what a run proves."""

from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter, Depends, Request, Response
from sqlalchemy.orm import Session

from trustbench.limits.addresses import AddressDep
from trustbench.limits.limiter import LimiterDep, Rate, per_address
from trustbench.problems import Problem
from trustbench.runs import queries, storage
from trustbench.runs.models import Host, Run
from trustbench.runs.strict_json import read_object
from trustbench.trust import activation, evidence, messages, views
from trustbench.trust.messages import ChallengeAnswer, ChallengeRequest, M, Message
from trustbench.trust.schemas import Challenge, RunTrust, Standing
from trustbench.web.body import read_body
from trustbench.web.dependencies import SessionDep

router = APIRouter(tags=["trust"])

# A fleet behind one address asks for a standing after every run, but activates only once.
STANDINGS = Rate("questions about runs from this address", 1200, 60)
PROOFS = Rate("proofs from this address", 120, 60)
LATE_EVIDENCE = Rate("bytes of evidence from this address in a day", 256 * 2**20, 86_400)


async def _body(request: Request) -> bytes:
    return await read_body(request, messages.MAX_BYTES)


_Body = Annotated[bytes, Depends(_body)]


def _signed(kind: str, rate: Rate) -> dict[str, Any]:
    """The options of a route whose body is an envelope of this kind."""
    body = {
        "required": True,
        "description": f"Of type `application/vnd.trustbench.{kind}.v1+json`, by the run's host.",
        "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Envelope"}}},
    }
    return {"openapi_extra": {"requestBody": body}, "dependencies": [Depends(per_address(rate))]}


@router.get("/runs/{id}/trust")
def get_run_trust(id: str, session: SessionDep) -> RunTrust:
    """Each suite's tier and why, and the claimed quote times against the chip's clock."""
    return views.trust(session, queries.readable_run(session, id))


def _paid_for(body: _Body, limiter: LimiterDep, address: AddressDep) -> bytes:
    limiter.spend(LATE_EVIDENCE, address, len(body))
    return body


@router.post("/trust/evidence", status_code=201, **_signed("evidence", PROOFS))
def attach_evidence(
    body: Annotated[bytes, Depends(_paid_for)], session: SessionDep, response: Response
) -> Standing:
    """Gives evidence to a run that was stored without. A repeat answers 200."""
    _, run = _open(session, body, "evidence", Message)
    if not evidence.attach(session, run, read_object(body, "evidence")):
        response.status_code = 200
    return views.standing(session, run)


@router.post("/trust/standing", **_signed("standing", STANDINGS))
def get_standing(body: _Body, session: SessionDep) -> Standing:
    """What the host's own run proves so far, and whether its key needs activation."""
    return views.standing(session, _open(session, body, "standing", Message)[1])


@router.post("/trust/challenges", status_code=201, **_signed("challenge", PROOFS))
def create_challenge(body: _Body, session: SessionDep) -> Challenge:
    """A secret that only the TPM with this endorsement key and the run's attestation key reads."""
    request, run = _open(session, body, "challenge", ChallengeRequest)
    return activation.challenge(session, run, request)


@router.post("/trust/activations", status_code=201, **_signed("activation", PROOFS))
def answer_challenge(body: _Body, session: SessionDep) -> Standing:
    """Binds every run of this host that the attestation key has quoted, or will."""
    answer, run = _open(session, body, "activation", ChallengeAnswer)
    activation.activate(session, run, answer)
    return views.standing(session, run)


def _open(session: Session, body: bytes, kind: str, shape: type[M]) -> tuple[M, Run]:
    """A stranger gets one answer whether or not the run exists, since it may be private."""
    message, signed = messages.read(body, kind, shape)
    run = session.scalar(
        sa.select(Run)
        .join(Host, Host.id == Run.host_id)
        .where(Run.public_id == storage.public_id(message.digest), Run.digest == message.digest)
        .where(Host.public_key == signed.public_key)
    )
    if run is None:
        raise Problem(404, "unknown-run", "This host has no run with that digest here.")
    return message, run
