"""Submits runs over HTTP with rollups running, and has pgbench insert the same rows."""

import base64
import gzip
import hashlib
import json
import os
import re
import secrets
import shutil
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from benchmarks.processor import Parts, spent_by
from benchmarks.synthetic_runs import draw_machines, host_name, synthetic_payload
from tests.support.chips import QUOTE, QUOTE_TIMES_MS, Host
from tests.support.parts import eventually, local_client
from tests.support.runs import measurement, sign
from trustbench.cli_database import engine_for
from trustbench.embedded.binaries import find_postgres
from trustbench.embedded.instance import Instance
from trustbench.embedded.postgres import postgres_server
from trustbench.embedded.processes import LOOPBACK
from trustbench.intake.submission import Delivery, submit
from trustbench.limits.limiter import Limiter
from trustbench.runs.models import Run, Summary

CLIENTS = 6
ADDRESSES = 100
PATIENCE_SECONDS = 300
COPIES = 1000
"""By each of pgbench's clients."""

_AGES = sa.text("""
    SELECT clock_timestamp() - (SELECT min(created_at) FROM pending),
        clock_timestamp() - (SELECT min(since) FROM deferred_tallies),
        clock_timestamp() - (SELECT min(due_at) FROM due_checks)
""")
_RUN_COLUMNS = ", ".join(sorted(set(Run.__table__.c.keys()) - {"id", "public_id"}))
_SUMMARY_COLUMNS = ", ".join(sorted(set(Summary.__table__.c.keys()) - {"run_id"}))
_PGBENCH_SCRIPT = f"""
BEGIN;
INSERT INTO runs (public_id, {_RUN_COLUMNS})
    SELECT gen_random_uuid(), {_RUN_COLUMNS} FROM runs WHERE id = 1 RETURNING id, device_id \\gset
INSERT INTO documents SELECT :id, compressed, signature FROM documents WHERE run_id = 1;
INSERT INTO summaries (run_id, {_SUMMARY_COLUMNS})
    SELECT :id, {_SUMMARY_COLUMNS} FROM summaries WHERE run_id = 1;
INSERT INTO pending (run_id, device_id) VALUES (:id, :device_id);
COMMIT;
"""


class Ages(NamedTuple):
    """Of the oldest that waits, in seconds."""

    unranked: float
    untallied: float
    """A vote on a large platform, from when it was cast."""
    unchecked: float


class Burst(NamedTuple):
    runs_per_second: float
    longest: Ages
    processor_ms: dict[str, float]
    """For each run, by part: those of the service, PostgreSQL and the clients."""


class Copies(NamedTuple):
    runs_per_second: float
    processor_ms: float
    """For each run, of PostgreSQL and pgbench."""


def result_files(count: int, host_count: int) -> list[bytes]:
    """From each in turn of the first hosts of a synthetic database."""
    machines = draw_machines(host_count)
    files = []
    for number in range(count):
        name, machine = host_name(number % host_count), machines[number % host_count]
        content = synthetic_payload(name, machine, number) | {"nonce": secrets.token_hex(16)}
        files.append(_packed(_signed(content, name)))
    return files


def files_with_evidence(instance: Instance, count: int, host_count: int) -> list[bytes]:
    """From hosts that first prove to the instance that their keys lie in TPMs."""
    hosts, machines = [], draw_machines(host_count)
    for number in range(host_count):
        with local_client(instance.port, headers=_from_somewhere()) as client:
            hosts.append(Host(client, host_name(number)))
            hosts[-1].prove()
    files = []
    for number in range(count):
        host = hosts[number % host_count]
        host.nonce = secrets.token_bytes(16)
        content = synthetic_payload(host.name, machines[number % host_count], number)
        others = [each for each in content["measurements"] if each["metric"] != QUOTE]
        content["measurements"] = [*others, measurement(QUOTE, QUOTE_TIMES_MS)]
        file = _signed(content | {"nonce": host.nonce.hex()}, host.name)
        host.digest = hashlib.sha256(base64.b64decode(file["payload"])).digest()
        firmware = struct.pack(">4H", *map(int, content["tpm"]["firmware"].split(".")))
        file["evidence"] = host.message("evidence", tpm=host.quotes(firmware=firmware))
        files.append(_packed(file))
    return files


def send(instance: Instance, database: sa.Connection, files: list[bytes]) -> Burst:
    """As fast as the service takes them. Returns once all are checked, ranked and tallied."""
    ages, own, start = [], time.process_time(), time.perf_counter()
    with spent_by(parts_of(instance)) as spent:
        with ThreadPoolExecutor(CLIENTS) as pool:
            port = instance.port
            clients = [pool.submit(_post, port, files[n::CLIENTS]) for n in range(CLIENTS)]
            while wait(clients, timeout=0.2).not_done:
                ages.append(_ages(database))
        seconds = time.perf_counter() - start
        for client in clients:
            client.result()
        while any(latest := _ages(database)):
            ages.append(latest)
            time.sleep(0.2)
    spent["clients"] = time.process_time() - own
    each_ms = {part: total / len(files) * 1000 for part, total in spent.items()}
    return Burst(len(files) / seconds, Ages(*map(max, zip(latest, *ages, strict=True))), each_ms)


def pgbench(data: Path) -> Copies:
    """Stores one run in a new database, and copies its rows inside the server."""
    with postgres_server(data) as server, engine_for(data) as engine:
        file, limiter = gzip.decompress(result_files(1, 1)[0]), Limiter(engine, enabled=False)
        with Session(engine) as session, session.begin():
            submit(session, file, Delivery("192.0.2.1"), limiter)
        url, own = engine.url, sum(os.times()[2:4])
        flags = ["--no-vacuum", "--protocol=prepared", f"--client={CLIENTS}", "--file=-"]
        address = [f"--host={url.host}", f"--port={url.port}", f"--username={url.username}"]
        with spent_by({"postgres": server.process.pid}) as spent:
            report = subprocess.check_output(
                [find_postgres(None) / "pgbench", *flags, f"--transactions={COPIES}", *address],
                input=_PGBENCH_SCRIPT,
                env={"PGPASSWORD": url.password, "PGDATABASE": url.database},
                text=True,
            )
            time.sleep(0.5)  # Its connections' processes end after it.
        seconds = spent["postgres"] + sum(os.times()[2:4]) - own
    shutil.rmtree(data)
    rate = float(re.findall(r"tps = ([\d.]+)", report)[0])
    return Copies(rate, seconds / (COPIES * CLIENTS) * 1000)


def parts_of(instance: Instance) -> Parts:
    parts = {log.stem: process.pid for log, process in instance.parts.items()}
    return parts | {"postgres": instance.database.process.pid}


def wait_for_none(database: sa.Connection, work: sa.Select | sa.CompoundSelect) -> None:
    eventually(lambda: not database.scalar(work.limit(1)), PATIENCE_SECONDS)


def _signed(content: dict[str, Any], host: str) -> dict[str, Any]:
    return sign(json.dumps(content, separators=(",", ":")).encode(), host)


def _packed(file: dict[str, Any]) -> bytes:
    return gzip.compress(json.dumps(file).encode(), 6)


def _from_somewhere() -> dict[str, str]:
    """One of many places, so that the rate limits are paid for but refuse nothing."""
    return {"X-Forwarded-For": f"192.0.2.{secrets.randbelow(ADDRESSES)}"}


def _post(port: int, files: list[bytes]) -> None:
    """Each compressed and on a connection of its own, as agents do."""
    for file in files:
        headers = {**_from_somewhere(), "Content-Encoding": "gzip"}
        with closing(HTTPConnection(LOOPBACK, port, timeout=PATIENCE_SECONDS)) as connection:
            connection.request("POST", "/api/v1/runs", file, headers)
            response = connection.getresponse()
            receipt = json.loads(response.read())
        if response.status != 201 or receipt["reasons"] or receipt["evidence_error"]:
            raise RuntimeError(receipt)


def _ages(database: sa.Connection) -> Ages:
    ages = Ages(*(age.total_seconds() if age else 0 for age in database.execute(_AGES).one()))
    if max(ages) > PATIENCE_SECONDS:
        raise TimeoutError("the worker did not catch up")
    return ages
