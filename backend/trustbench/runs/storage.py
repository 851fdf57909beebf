"""Writes runs. Nothing here commits: a run and its pending row share the caller's transaction."""

import base64
from dataclasses import dataclass
from functools import cache
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_json
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from trustbench.database import retire_if_large
from trustbench.platforms import Platform
from trustbench.runs import summaries
from trustbench.runs.models import Device, Document, Host, Pending, PlatformRow, Run, Summary
from trustbench.runs.reading import Reading
from trustbench.runs.vocabulary import RunStatus, Source, Tier, Visibility

# Built once: making a statement and its cache key takes as long as running it.
_FIND_HOST = sa.select(Host.id, Host.device_id).where(Host.public_key == sa.bindparam("key"))
_INSERT_PENDING = sa.insert(Pending).inline()
# One statement with few parameters: each round trip costs about as much as verifying the run.
_ADD_RUN = """
    WITH platform AS (
        INSERT INTO platforms SELECT * FROM json_populate_recordset(NULL::platforms, :platforms)
        ON CONFLICT DO NOTHING
    ), run AS (
        INSERT INTO runs ({columns}) SELECT {columns} FROM json_populate_record(NULL::runs, :run)
        ON CONFLICT (public_id) DO NOTHING RETURNING id, device_id
    ), document AS (
        INSERT INTO documents (run_id, compressed, signature)
        SELECT id, :compressed, :signature FROM run
    ), summary AS (
        INSERT INTO summaries (run_id, series, records)
        SELECT id, string_to_array(:series, ' '), :records FROM run
    )
    INSERT INTO pending (run_id, device_id, can_wait)
    SELECT id, device_id, :can_wait FROM run RETURNING run_id
"""


@dataclass(frozen=True)
class Origin:
    source: Source
    tier: Tier
    device_id: int
    host_id: int | None = None
    signature: bytes | None = None
    visibility: Visibility = Visibility.PUBLIC
    sender: str | None = None
    sender_capped: bool = False


def public_id(digest: bytes) -> str:
    """Eighty bits of the digest, in 16 letters and digits."""
    return base64.b32encode(digest[:10]).decode().lower()


def add_run(
    session: Session, digest: bytes, document: bytes, reading: Reading, origin: Origin
) -> int | None:
    """Its row's id, or None if the run is there already. Waits for a concurrent twin."""
    columns = columns_of(reading) | {
        "public_id": public_id(digest),
        "digest": f"\\x{digest.hex()}",
        "source": origin.source,
        "host_id": origin.host_id,
        "device_id": origin.device_id,
        "visibility": origin.visibility,
        "sender": origin.sender,
        "sender_capped": origin.sender_capped,
        "status": RunStatus.ACCEPTED,
        "tpm_tier": origin.tier,
        "cpu_tier": origin.tier,
    }
    series, records = _summary(reading)
    compressed = Document.compress(document)
    retire_if_large(session, compressed)
    run_id: int | None = session.connection().scalar(
        _add_run_statement(*columns),
        {
            "run": to_json(columns).decode(),
            "platforms": to_json([_described(platform) for platform in reading.platforms]).decode(),
            "compressed": compressed,
            "signature": origin.signature,
            "series": " ".join(series),
            "records": records,
            "can_wait": origin.source is Source.AGENT,
        },
    )
    return run_id


def replace_reading(session: Session, run_id: int, reading: Reading) -> None:
    """Replaces all that was derived from a run's document. Decisions about the run stay."""
    device_id = replace_facts(session, run_id, reading)
    series, records = _summary(reading)
    session.execute(sa.delete(Summary).where(Summary.run_id == run_id))
    session.execute(sa.insert(Summary).values(run_id=run_id, series=series, records=records))
    mark_pending(session, run_id, device_id)


def replace_facts(session: Session, run_id: int, reading: Reading) -> int:
    """Returns the run's device."""
    for platform in reading.platforms:
        save_platform(session, platform, rename=True)
    update = sa.update(Run).where(Run.id == run_id).values(columns_of(reading))
    return session.execute(update.returning(Run.device_id)).scalar_one()


def mark_pending(session: Session, run_id: int, device_id: int) -> None:
    session.connection().execute(_INSERT_PENDING, {"run_id": run_id, "device_id": device_id})


def host_and_device(session: Session, public_key: bytes) -> tuple[int, int]:
    connection = session.connection()
    host = connection.execute(_FIND_HOST, {"key": public_key}).first()
    if host is None:
        row = {"public_key": public_key, "device_id": device(session, f"host:{public_key.hex()}")}
        connection.execute(insert(Host).on_conflict_do_nothing(), row)
        host = connection.execute(_FIND_HOST, {"key": public_key}).one()
    return host.id, host.device_id


def device(session: Session, key: str) -> int:
    add = insert(Device).on_conflict_do_nothing().returning(Device.id)
    added: int | None = session.connection().scalar(add, {"key": key})
    return added or session.scalars(sa.select(Device.id).where(Device.key == key)).one()


def save_platform(session: Session, platform: Platform, *, rename: bool) -> None:
    """Renaming locks the row, which would make every run of a platform wait for the one before."""
    row = _described(platform)
    add = insert(PlatformRow).on_conflict_do_nothing()
    if rename:
        add = insert(PlatformRow).on_conflict_do_update(index_elements=["id"], set_=row)
    session.connection().execute(add, row)


@cache
def _add_run_statement(*columns: str) -> sa.TextClause:
    return sa.text(_ADD_RUN.format(columns=", ".join(columns)))


def _described(platform: Platform) -> dict[str, object]:
    return {
        "id": platform.id,
        "name": platform.name,
        "kind": platform.kind,
        "class": platform.class_,
        "vendor": platform.vendor,
        "family": platform.family,
        "generation": platform.generation,
    }


def columns_of(reading: Reading) -> dict[str, Any]:
    """Those of a run that follow from its facts."""
    facts, tpm, cpu = reading.facts, reading.tpm, reading.cpu
    return {
        "started_at": facts.started_at,
        "finished_at": facts.finished_at,
        "profile": facts.profile,
        "os": facts.host.os.lower() if facts.host.os else None,
        "tpm_platform_id": tpm.platform.id if tpm else None,
        "firmware": tpm.firmware_label if tpm else None,
        "transport": facts.tpm.transport if facts.tpm else None,
        "passthrough": tpm.passthrough if tpm else False,
        "cpu_platform_id": cpu.id if cpu else None,
        "facts": facts.model_dump(mode="json", exclude_defaults=True),
    }


def _summary(reading: Reading) -> tuple[list[str], bytes]:
    by_key = {series.key: statistics for series, statistics in reading.statistics.items()}
    keys = sorted(by_key)
    return keys, summaries.pack([by_key[key] for key in keys])
