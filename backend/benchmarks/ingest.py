"""Submits runs over HTTP with rollups running, and has pgbench insert the same rows."""

import base64
import gzip
import hashlib
import json
import os
import re
import secrets
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from benchmarks.processor import Parts, spent_by
from benchmarks.synthetic_runs import draw_machines, host_name, synthetic_payload
from tests.support.chips import Host
from tests.support.parts import eventually
from tests.support.runs import sign
from trustbench.cli_database import engine_for
from trustbench.embedded.binaries import find_postgres
from trustbench.embedded.instance import Instance
from trustbench.embedded.postgres import postgres_server
from trustbench.embedded.processes import LOOPBACK
from trustbench.intake.submission import Delivery, submit
from trustbench.limits.limiter import Limiter
from trustbench.runs.models import Run, Summary
from trustbench.trust.models import Evidence, Verdict

CLIENTS = 6
ADDRESSES = 100
PATIENCE_SECONDS = 300
COPIES = 1000
"""By each of pgbench's clients."""

_OLDEST_PENDING = sa.text("SELECT clock_timestamp() - min(created_at) FROM pending")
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


class Burst(NamedTuple):
    runs_per_second: float
    longest_unranked_seconds: float
    processor_ms: dict[str, float]
    """For each run, by part: those of the service, PostgreSQL and the clients."""


class Copies(NamedTuple):
    runs_per_second: float
    processor_ms: float
    """For each run, of PostgreSQL and pgbench."""


def result_files(count: int, host_count: int, *, evidence: bool = False) -> list[bytes]:
    """From each in turn of the first hosts of a synthetic database."""
    machines = draw_machines(host_count)
    hosts = [Host(None, host_name(number)) for number in range(min(count, host_count))]
    files = []
    for number in range(count):
        host, machine = hosts[number % len(hosts)], machines[number % len(hosts)]
        host.nonce = secrets.token_bytes(16)
        content = synthetic_payload(host.name, machine, number) | {"nonce": host.nonce.hex()}
        file = sign(json.dumps(content, separators=(",", ":")).encode(), host.name)
        if evidence:
            host.digest = hashlib.sha256(base64.b64decode(file["payload"])).digest()
            file["evidence"] = host.message("evidence", tpm=host.quotes())
        files.append(gzip.compress(json.dumps(file).encode(), 6))
    return files


def send(instance: Instance, database: sa.Connection, files: list[bytes]) -> Burst:
    """As fast as the service takes them. Returns once all are ranked, and evidence is checked."""
    longest, own, start = 0.0, time.process_time(), time.perf_counter()
    with spent_by(parts_of(instance)) as spent:
        with ThreadPoolExecutor(CLIENTS) as pool:
            port = instance.port
            clients = [pool.submit(_post, port, files[n::CLIENTS]) for n in range(CLIENTS)]
            while wait(clients, timeout=0.2).not_done:
                longest = max(longest, _unranked_seconds(database))
        seconds = time.perf_counter() - start
        for client in clients:
            client.result()
        wait_for_none(database, sa.select(Evidence.run_id).except_(sa.select(Verdict.run_id)))
        while unranked := _unranked_seconds(database):
            longest = max(longest, unranked)
            time.sleep(0.1)
    spent["clients"] = time.process_time() - own
    each_ms = {part: total / len(files) * 1000 for part, total in spent.items()}
    return Burst(len(files) / seconds, longest, each_ms)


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


def _post(port: int, files: list[bytes]) -> None:
    """Each compressed and on a connection of its own, as agents do."""
    for file in files:
        # As from many places, so that the rate limits are paid for but refuse nothing.
        address = f"192.0.2.{secrets.randbelow(ADDRESSES)}"
        headers = {"X-Forwarded-For": address, "Content-Encoding": "gzip"}
        with closing(HTTPConnection(LOOPBACK, port, timeout=PATIENCE_SECONDS)) as connection:
            connection.request("POST", "/api/v1/runs", file, headers)
            response = connection.getresponse()
            receipt = json.loads(response.read())
        if response.status != 201 or receipt["reasons"] or receipt["evidence_error"]:
            raise RuntimeError(receipt)


def _unranked_seconds(database: sa.Connection) -> float:
    age = database.scalar(_OLDEST_PENDING)
    if age and age.total_seconds() > PATIENCE_SECONDS:
        raise TimeoutError("the worker did not catch up")
    return age.total_seconds() if age else 0
