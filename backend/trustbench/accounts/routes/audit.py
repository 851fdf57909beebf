"""Reading and exporting a team's audit log."""

from datetime import UTC
from typing import Annotated

from fastapi import Query, Response

from trustbench.accounts import audit
from trustbench.accounts.access import TeamOwnerDep
from trustbench.accounts.models import AuditEntry
from trustbench.accounts.routing import private_router
from trustbench.accounts.schemas import AuditFilters, AuditInfo, AuditLog, AuditPage
from trustbench.problems import Problem
from trustbench.web.dependencies import SessionDep
from trustbench.web.spreadsheet import write_csv

MAX_EXPORTED = 50_000

router = private_router(prefix="/teams/{team}", tags=["teams"])


class _Csv(Response):
    media_type = "text/csv"


@router.get("/audit-log")
def get_audit_log(
    wanted: Annotated[AuditPage, Query()], access: TeamOwnerDep, session: SessionDep
) -> AuditLog:
    """Who changed what, newest first."""
    limit = wanted.limit
    found = audit.newest(session, access.team.id, wanted, limit + 1, wanted.cursor)
    return AuditLog(
        entries=[_info(entry) for entry in found[:limit]],
        next_cursor=found[limit - 1].public_id if len(found) > limit else None,
    )


@router.get("/audit-log.csv", response_class=_Csv)
def export_audit_log(
    wanted: Annotated[AuditFilters, Query()], access: TeamOwnerDep, session: SessionDep
) -> Response:
    """Every entry that the filters match."""
    found = audit.newest(session, access.team.id, wanted, MAX_EXPORTED + 1)
    if len(found) > MAX_EXPORTED:
        detail = f"An export holds {MAX_EXPORTED:,} entries. Narrow it with `since` and `until`."
        raise Problem(422, "too-many", detail)
    rows = (_info(entry).model_dump(mode="json") for entry in found)
    headers = {"Content-Disposition": 'attachment; filename="trustbench-audit-log.csv"'}
    return _Csv(write_csv(list(AuditInfo.model_fields), rows), headers=headers)


def _info(entry: AuditEntry) -> AuditInfo:
    return AuditInfo(
        id=entry.public_id,
        time=entry.created_at.astimezone(UTC),
        email=entry.email,
        token=entry.token,
        address=entry.address,
        action=entry.action,
        summary=entry.summary,
        page=entry.page,
    )
