"""Says whether the service can take runs."""

from typing import Literal

from fastapi import APIRouter, Response

from trustbench.schema_version import require_current
from trustbench.web.dependencies import SessionDep
from trustbench.web.schema import Schema

router = APIRouter(tags=["service"])


class Health(Schema):
    status: Literal["ok"] = "ok"


@router.get("/healthz")
def get_health(session: SessionDep, response: Response) -> Health:
    """200 while the database is reachable and has this release's tables, and otherwise 503."""
    require_current(session)
    response.headers["Cache-Control"] = "no-store"
    return Health()
