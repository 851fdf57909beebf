"""Anyone can invent a maker. So unknown ones share a platform, until proven or approved."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.catalog import Subject
from trustbench.platforms import CpuFacts, TpmFacts, classify_cpu, classify_tpm
from trustbench.rankings.store.caps import is_trusted_run
from trustbench.rankings.store.models import PlatformCount
from trustbench.runs.models import PlatformRow, Run
from trustbench.runs.storage import save_platform

# What the classifier makes of a TPM or a processor that names no maker at all.
_SHARED = (
    *(classify_tpm(TpmFacts(transport=way)).platform for way in ("device", "socket")),
    *(classify_cpu(CpuFacts(guest=guest)) for guest in (False, True)),
)
_UNKNOWN = PlatformRow.vendor.in_(
    {each.vendor for each in _SHARED}
) | PlatformRow.vendor.startswith("Unlisted ")


def ranked_platform(subject: Subject) -> sa.ColumnElement[str | None]:
    """The id of the platform that a run counts for. Needs the run's `Device` joined."""
    own = Run.tpm_platform_id if subject is Subject.TPM else Run.cpu_platform_id
    alike = sa.select(PlatformRow.id).where(_UNKNOWN).correlate(None)
    return sa.case(
        (is_trusted_run(subject), own),
        *(
            (own.in_(alike.where(PlatformRow.platform_class == shared.class_)), shared.id)
            for shared in _SHARED
            if shared.kind == subject
        ),
        else_=own,
    )


def ranked_firmware() -> sa.ColumnElement[str | None]:
    """None on a shared platform, where versions of different makers would be set side by side."""
    return sa.case((ranked_platform(Subject.TPM) == Run.tpm_platform_id, Run.firmware))


def save_shared_platforms(session: Session) -> None:
    """Those that are counted, since no run need have made their rows."""
    by_id = {shared.id: shared for shared in _SHARED}
    counted = sa.select(PlatformCount.platform_id).where(PlatformCount.platform_id.in_(by_id))
    for platform_id in session.scalars(counted.distinct()).all():
        save_platform(session, by_id[platform_id], rename=False)
