"""What a supervisor and Prometheus ask."""

import hmac
import math
from collections.abc import Iterator
from contextlib import suppress

import sqlalchemy as sa
from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from sqlalchemy.orm import Session
from starlette.exceptions import HTTPException

from trustbench.alerts.models import Delivery
from trustbench.fleets.models import FleetPending
from trustbench.operations import heartbeats
from trustbench.operations.models import Part
from trustbench.operations.requests import RequestMeter
from trustbench.problems import Problem
from trustbench.rankings.store.models import DeferredTally
from trustbench.runs.models import Pending
from trustbench.trust.models import DueCheck
from trustbench.web.dependencies import EngineDep
from trustbench.web.health import Health

router = APIRouter(include_in_schema=False)

_DUE_SINCE = {
    "rollups": Pending.created_at,
    "tallies": DeferredTally.since,
    "evidence": DueCheck.due_at,
    "fleets": FleetPending.created_at,
    "alerts": Delivery.next_attempt_at,
}


@router.get("/livez")
async def get_liveness(response: Response) -> Health:
    """Asks nothing of the database, since restarting this process would not bring that back."""
    response.headers["Cache-Control"] = "no-store"
    return Health()


@router.get("/metrics")
def get_service_metrics(request: Request, engine: EngineDep) -> Response:
    token = request.app.state.settings.metrics_token
    if token is None:
        raise HTTPException(404)
    given = request.headers.get("authorization", "")
    if not hmac.compare_digest(given.encode(), f"Bearer {token}".encode()):
        detail = "Send this instance's TRUSTBENCH_METRICS_TOKEN as a bearer token."
        raise Problem(401, "bad-token", detail, {"WWW-Authenticate": "Bearer"})
    text = generate_latest(_Scrape(request.app.state.meter, engine))
    return Response(text, 200, {"Cache-Control": "no-store"}, CONTENT_TYPE_PLAIN_0_0_4)


class _Scrape:
    def __init__(self, meter: RequestMeter, engine: sa.Engine) -> None:
        self._meter = meter
        self._engine = engine

    def collect(self) -> Iterator[Metric]:
        yield from self._meter.collect()
        stored: list[Metric] = []
        # An outage is when the other figures are wanted most.
        with suppress(sa.exc.SQLAlchemyError), Session(self._engine) as session:
            stored = [*_backlogs(session), _heartbeat_ages(session)]
        yield from stored
        yield GaugeMetricFamily(
            "trustbench_database_up", "1 if the database answered this scrape.", bool(stored)
        )


def _backlogs(session: Session) -> list[Metric]:
    sizes = GaugeMetricFamily("trustbench_backlog", "Items that are due.", labels=["queue"])
    ages = GaugeMetricFamily(
        "trustbench_backlog_age_seconds", "How long the oldest has been due.", labels=["queue"]
    )
    for queue, since in _DUE_SINCE.items():
        due = sa.select(sa.func.count(), sa.func.min(since), sa.func.now())
        size, oldest, now = session.execute(due.where(since <= sa.func.now())).one()
        sizes.add_metric([queue], size)
        ages.add_metric([queue], (now - oldest).total_seconds() if oldest else 0)
    return [sizes, ages]


def _heartbeat_ages(session: Session) -> Metric:
    ages = GaugeMetricFamily(
        "trustbench_heartbeat_age_seconds", "Since the latest sign of life.", labels=["part"]
    )
    for part in Part:
        age = heartbeats.age(session, part)
        ages.add_metric([part], math.inf if age is None else age.total_seconds())
    return ages
