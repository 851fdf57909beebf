"""Assembles the HTTP service."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI
from fastapi.middleware.gzip import GZipMiddleware
from starlette.types import ASGIApp
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from trustbench.accounts import routes as accounts
from trustbench.alerts import routes as alerts
from trustbench.catalog import routes as catalog
from trustbench.database import REQUESTS, create_engine
from trustbench.dumps import routes as dumps
from trustbench.fleets import routes as fleets
from trustbench.intake import routes as intake
from trustbench.limits.addresses import address_of
from trustbench.moderation import routes as moderation
from trustbench.operations import agents, monitoring
from trustbench.operations.requests import Observed, RequestMeter
from trustbench.rankings import routes as rankings
from trustbench.rankings.snapshots import routes as snapshots
from trustbench.runs import routes as runs
from trustbench.settings import Settings
from trustbench.trust import routes as trust
from trustbench.web import docs, errors, health
from trustbench.web.addresses import refuse_nul
from trustbench.web.dashboard import Dashboard
from trustbench.web.editions import Editions
from trustbench.web.headers import SecurityHeaders
from trustbench.web.page_cache import PageCache
from trustbench.web.revalidation import Revalidation
from trustbench.web.turns import taking_turns
from trustbench.web.uploads import BoundedUploads

_DOMAINS = (
    catalog,
    intake,
    fleets,
    runs,
    trust,
    rankings,
    snapshots,
    dumps,
    accounts,
    alerts,
    moderation,
    agents,
)
_DESCRIPTION = (
    "Benchmarks and rankings of TPMs, DCAP attestation and TLS. "
    "Public results are licensed under CC BY 4.0."
)


class _Service(FastAPI):
    def build_middleware_stack(self) -> ASGIApp:
        # Around everything, so that it sees the answer to an unexpected error too.
        return Observed(super().build_middleware_stack(), self.state.meter)

    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        # FastAPI collects only the schemas of application/json responses.
        problem = errors.ProblemDetails.model_json_schema(mode="serialization")
        document["components"]["schemas"]["ProblemDetails"] = problem
        return document


def create_app(settings: Settings | None = None) -> FastAPI:
    """Needs no database until it starts, so that it can describe itself without one."""
    settings = settings or Settings()
    app = _Service(
        title="trustbench",
        version=version("trustbench"),
        description=_DESCRIPTION,
        openapi_url=docs.OPENAPI_URL,
        docs_url=None,
        redoc_url=None,
        lifespan=_lifespan,
        dependencies=[Depends(refuse_nul), *taking_turns()],
        responses=errors.RESPONSES,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.settings = settings
    app.state.meter = RequestMeter()
    errors.install(app)
    app.add_middleware(BoundedUploads, sender_of=address_of)
    app.add_middleware(Revalidation)
    app.add_middleware(GZipMiddleware, compresslevel=5)
    app.add_middleware(SecurityHeaders)
    if settings.page_cache_mb:
        app.add_middleware(PageCache, most_bytes=settings.page_cache_mb * 10**6)
    proxies = [str(network) for network in settings.trusted_proxies]
    app.add_middleware(ProxyHeadersMiddleware, trusted_hosts=proxies)

    app.include_router(health.router)
    app.include_router(monitoring.router)
    app.include_router(docs.router)
    for domain in _DOMAINS:
        app.include_router(domain.router, prefix="/api/v1")
    # Not a mount, which would take the requests that deserve a 405.
    app.router.default = Dashboard(settings.dashboard_dir)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    app.state.engine = create_engine(app.state.settings.require_database_url(), REQUESTS)
    app.state.editions = Editions(app.state.engine)
    yield
    await app.state.editions.close()
    app.state.engine.dispose()
