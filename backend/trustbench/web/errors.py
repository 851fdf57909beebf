"""Turns every error into RFC 9457 problem details."""

import logging
import traceback
from http import HTTPStatus
from typing import Any

import psycopg.errors
import sqlalchemy.exc
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from trustbench.problems import CatalogError, Problem, describe_errors
from trustbench.schema_version import NOT_MIGRATED, SchemaError
from trustbench.web.headers import SECURITY_HEADERS
from trustbench.web.schema import Schema

MEDIA_TYPE = "application/problem+json"
RETRY_AFTER_SECONDS = 5

_log = logging.getLogger(__name__)


class ProblemDetails(Schema):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    """The cause, in a sentence."""
    code: str
    """A stable name for the kind of problem, such as `bad-signature`."""


# Naming a range here also stops FastAPI from documenting its own shape of 422.
RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {
        "description": description,
        "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemDetails"}}},
    }
    for status, description in [("4XX", "The request was refused"), ("5XX", "Try again later")]
}


def install(app: FastAPI) -> None:
    for expected in (
        Problem,
        CatalogError,
        SchemaError,
        HTTPException,
        RequestValidationError,
        sqlalchemy.exc.DBAPIError,
        sqlalchemy.exc.TimeoutError,
        Exception,
    ):
        app.add_exception_handler(expected, _respond)


async def _respond(request: Request, error: Exception) -> Response:
    problem = _as_problem(request, error)
    _release_frames(error)
    details = ProblemDetails(
        title=HTTPStatus(problem.status).phrase,
        status=problem.status,
        detail=problem.detail.encode(errors="replace").decode(),
        code=problem.code,
    )
    # An unexpected error is answered outside the middleware that adds these headers.
    headers = {**SECURITY_HEADERS, "Cache-Control": "no-store", **(problem.headers or {})}
    return Response(details.model_dump_json(), problem.status, headers, MEDIA_TYPE)


def _release_frames(error: BaseException | None) -> None:
    """They hold the request's whole body, in a circle that only a later collection would free."""
    while error:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__


def _as_problem(request: Request, error: Exception) -> Problem:
    match error:
        case Problem():
            return error
        case CatalogError():
            return Problem(422, "unknown-series", str(error))
        case RequestValidationError():
            return Problem(422, "invalid-request", describe_errors(error.errors()))
        case HTTPException(status_code=404):
            return Problem(404, "not-found", "There is nothing at this address.")
        case HTTPException(status_code=405):
            detail = f"This address does not take {request.method} requests."
            return Problem(405, "method-not-allowed", detail, error.headers)
        case HTTPException():
            return Problem(error.status_code, "invalid-request", error.detail, error.headers)
        case sqlalchemy.exc.OperationalError(
            orig=psycopg.errors.LockNotAvailable() | psycopg.errors.QueryCanceled() as cause
        ):
            _log.warning("A query took too long: %s", cause.diag.message_primary)
            return busy("The database took too long over this request.")
        case sqlalchemy.exc.OperationalError() | sqlalchemy.exc.TimeoutError():
            _log.warning("The database is unavailable: %s", getattr(error, "orig", error))
            return _unavailable("The database cannot be reached. Try again shortly.")
        case SchemaError():
            return _unavailable(str(error))
        case sqlalchemy.exc.ProgrammingError(
            orig=psycopg.errors.UndefinedTable() | psycopg.errors.UndefinedColumn() as cause
        ):
            _log.warning("The database does not fit this release: %s", cause.diag.message_primary)
            return _unavailable(f"{NOT_MIGRATED} If it is of a newer release, upgrade trustbench.")
    _log.error("%s %s failed", request.method, request.url.path, exc_info=error)
    return Problem(500, "internal-error", "The service failed. The cause is in its log.")


def busy(cause: str) -> Problem:
    return _unavailable(f"{cause} Try again shortly.")


def _unavailable(detail: str) -> Problem:
    return Problem(503, "unavailable", detail, {"Retry-After": str(RETRY_AFTER_SECONDS)})
