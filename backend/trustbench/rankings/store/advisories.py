"""Which published flaws the firmware on a board has."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.method.selection import in_view
from trustbench.method.tally import Standing
from trustbench.method.vocabulary import LATEST, Setting, View
from trustbench.platforms import Advisory, TpmFacts, advisories_for
from trustbench.rankings.store.models import StandingRow
from trustbench.runs.models import Run, eligible

_IDENTITY = ("manufacturer", "vendor_string_hex", "firmware", "transport")
_remembered = lru_cache(maxsize=1024)(advisories_for)


def of_identity(tpm: Mapping[str, Any]) -> tuple[Advisory, ...]:
    """Judged by the TPM's own identity. What else one host reported is not true of the others."""
    return _remembered(TpmFacts(**{name: tpm.get(name) for name in _IDENTITY}))


def affecting(session: Session, series: str) -> dict[tuple[Setting, View], set[str]]:
    """The ids of the advisories that affect each standing: a platform's, on any of its firmware."""
    identity = (StandingRow.tpm_identity[name].astext.label(name) for name in _IDENTITY)
    rows = session.execute(
        sa.select(StandingRow.pool, StandingRow.platform_id, StandingRow.view, *identity)
        .add_columns(StandingRow.firmware.label("version"))
        .where(StandingRow.series == series, StandingRow.tpm_identity.is_not(None))
    )
    found: dict[tuple[Setting, View], set[str]] = defaultdict(set)
    for row in rows:
        ids = {entry.id for entry in of_identity(row._asdict()) if entry.verdict == "affected"}
        for firmware in (row.version, LATEST):
            found[Setting(series, row.pool, row.platform_id, firmware), row.view] |= ids
    return found


def by_firmware(session: Session, standings: Iterable[Standing]) -> dict[str, tuple[Advisory, ...]]:
    """Of one platform's versions, each judged by one typical run: a trusted one, if it has any."""
    examples = {s.setting.firmware: s.typical_run_ids[0] for s in reversed(in_view(standings))}
    examples.pop(LATEST, None)
    query = sa.select(Run.firmware, Run.facts["tpm"])
    rows = session.execute(query.where(Run.public_id.in_(examples.values()), eligible()))
    return {firmware: of_identity(tpm) for firmware, tpm in rows if firmware}
