"""Fills a scratch database by copying rows of a few synthetic runs, which is far quicker than
submitting them. Only some copies have documents, and a dump skips the rest."""

import json

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from benchmarks import fleet_pages
from benchmarks.synthetic_runs import MACHINES, SERIES, draw_machines, host_name, synthetic_payload
from tests.support.accounts import make_team, make_user
from tests.support.runs import host_key, sign
from trustbench.accounts.models import Team
from trustbench.fleets.tasks import analyse
from trustbench.intake.submission import Delivery, submit
from trustbench.limits.limiter import Limiter
from trustbench.rankings.rollup import rebuild
from trustbench.rankings.rollup.standings import tally_changed
from trustbench.rankings.store.models import SlateKind
from trustbench.runs.models import Pending, Run, Summary
from trustbench.runs.summaries import RECORD

RUNS_PER_HOST = 10
OWNER = "synthetic@example.org"

_RUNS_PER_DOCUMENT = 20
_FIRST_ID = 10**9
_OWN = {
    "id": f"{_FIRST_ID} + number",
    "public_id": "left(translate(md5(number::text), '0189', 'wxyz'), 16)",
    "host_id": "-host",
    "device_id": "-host",
    "sender": "left(md5((host / 3)::text), 16)",
    "sender_capped": "true",
    "finished_at": "finished_at - interval '30 days' + number * interval '1 second'",
}
_COLUMNS = Run.__table__.c.keys()
# These ids are far from those that the sequences give to what is submitted later.
_COPY = f"""
    INSERT INTO devices (id, key, approved)
    SELECT -host, 'synthetic:' || host, host % 3 = 0 FROM generate_series(1, :hosts) host;

    INSERT INTO hosts (id, public_key, device_id)
    SELECT -host, key, -host FROM unnest(CAST(:keys AS bytea[])) WITH ORDINALITY AS made(key, host);

    CREATE TEMPORARY TABLE copies ON COMMIT DROP AS
    SELECT round * :hosts + host AS number, host, original
    FROM unnest(CAST(:originals AS bigint[])) WITH ORDINALITY AS drawn(original, host),
        generate_series(0, {RUNS_PER_HOST - 1}) round;

    INSERT INTO runs ({", ".join(_COLUMNS)})
    SELECT {", ".join(_OWN.get(name, name) for name in _COLUMNS)}
    FROM copies JOIN runs ON id = original ORDER BY number;

    INSERT INTO documents SELECT {_FIRST_ID} + number, compressed, signature
    FROM copies JOIN documents ON run_id = original WHERE number % {_RUNS_PER_DOCUMENT} = 0
"""
_TWIN = {
    "id": f"id + twin * :hosts * {RUNS_PER_HOST}",
    "public_id": "left(translate(md5(public_id || twin), '0189', 'wxyz'), 16)",
    "host_id": "host_id - twin * :hosts",
    "device_id": "device_id - twin * :hosts",
    "sender": "sender || '-' || twin",
}
_TWINS = "generate_series(1, CAST(:times AS int) - 1) twin"
# Each host gains twins with the same runs and votes. Only a twin's last run has its statistics.
_MULTIPLY = f"""
    INSERT INTO devices (id, key, approved)
    SELECT id - twin * :hosts, key || '-' || twin, approved FROM {_TWINS}, devices WHERE id < 0;

    INSERT INTO hosts (id, public_key, device_id)
    SELECT id - twin * :hosts, sha256(public_key || int4send(twin)), id - twin * :hosts
    FROM {_TWINS}, hosts WHERE id < 0;

    INSERT INTO runs ({", ".join(_COLUMNS)})
    SELECT {", ".join(_TWIN.get(name, name) for name in _COLUMNS)}
    FROM {_TWINS}, runs WHERE host_id < 0;

    INSERT INTO summaries (run_id, series, records)
    SELECT run_id + twin * :hosts * {RUNS_PER_HOST}, series, records FROM {_TWINS}, summaries
    WHERE run_id > {_FIRST_ID} + CAST(:hosts AS int) * {RUNS_PER_HOST - 1};

    INSERT INTO slates (device_id, number, kind_id, cap, records)
    SELECT device_id - twin * :hosts, number, kind_id, cap || '-' || twin, records
    FROM {_TWINS}, slates WHERE device_id < 0;

    INSERT INTO device_counts (device_id, platform_id, firmware, runs, trusted)
    SELECT device_id - twin * :hosts, platform_id, firmware, runs, trusted
    FROM {_TWINS}, device_counts WHERE device_id < 0;

    DELETE FROM platform_counts;

    INSERT INTO platform_counts (platform_id, firmware, devices, runs, trusted_devices)
    SELECT platform_id, firmware, count(*), sum(runs), count(*) FILTER (WHERE trusted)
    FROM device_counts GROUP BY platform_id, firmware;

    ANALYZE
"""


def generate(engine: sa.Engine, hosts: int, times: int) -> None:
    """Ranks the public runs of that many hosts, multiplies them, and adds a private fleet of as
    many hosts. Does only what an earlier call has left undone."""
    with Session(engine) as session:
        if session.scalar(sa.select(sa.exists().select_from(Team))):
            return
        if not session.scalar(sa.select(sa.exists().select_from(Run))):
            _copy_runs(session, _submit_originals(session, Limiter(engine, enabled=False)), hosts)
            session.execute(sa.text("ANALYZE"))
            rebuild(session)
            _multiply(session, hosts, times)
            session.commit()
        team = make_team(session, make_user(session, OWNER), "Synthetic fleet")
        fleet_pages.fill(session, team.id, fleet_pages.simulate(hosts, RUNS_PER_HOST))
        analyse(session, team.id)
        session.execute(sa.delete(Pending))
        session.commit()
    vacuum(engine)


def vacuum(engine: sa.Engine) -> None:
    """Or PostgreSQL would start on it by itself in the middle of a measurement."""
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql("VACUUM ANALYZE")
        connection.exec_driver_sql("CHECKPOINT")


def _submit_originals(session: Session, limiter: Limiter) -> list[int]:
    for machine in range(len(MACHINES)):
        host = f"original-{machine}"
        file = json.dumps(sign(synthetic_payload(host, machine, machine), host)).encode()
        submit(session, file, Delivery("192.0.2.1"), limiter)
    return list(session.scalars(sa.select(Run.id).order_by(Run.id)))


def _copy_runs(session: Session, originals: list[int], hosts: int) -> None:
    # Checking so many foreign keys one by one would take longer than the copying.
    session.execute(sa.text("SET LOCAL session_replication_role = replica"))
    session.execute(sa.text("SELECT setseed(0)"))
    values = {"hosts": hosts, "originals": [originals[each] for each in draw_machines(hosts)]}
    keys = (host_key(host_name(number)).public_key() for number in range(hosts))
    values["keys"] = [key.public_bytes_raw() for key in keys]
    for statement in _COPY.split(";"):
        session.execute(sa.text(statement), values)
    _copy_summaries(session)


def _multiply(session: Session, hosts: int, times: int) -> None:
    """Casting a vote takes far longer than copying one. The standings are really tallied."""
    session.execute(sa.text("SET LOCAL work_mem = '64MB'"))
    for statement in _MULTIPLY.split(";"):
        session.execute(sa.text(statement), {"hosts": hosts, "times": times})
    tally_changed(session, set(session.scalars(sa.select(SlateKind.id))))


def _copy_summaries(session: Session) -> None:
    """Each host has its own speed in each series, and each run its own noise."""
    originals = {summary.run_id: summary for summary in session.scalars(sa.select(Summary))}
    copies = session.execute(sa.text("SELECT * FROM copies ORDER BY number")).all()
    noise = np.random.default_rng(0)
    speeds = noise.uniform(0.85, 1.15, (len(copies) // RUNS_PER_HOST + 1, SERIES))
    cursor = session.connection().connection.driver_connection.cursor()
    with cursor.copy("COPY summaries (run_id, series, records) FROM STDIN BINARY") as copy:
        copy.set_types(["bigint", "text[]", "bytea"])
        for number, host, original in copies:
            records = np.frombuffer(originals[original].records, RECORD).copy()
            factors = speeds[host] * noise.uniform(0.98, 1.02, SERIES)
            for name in RECORD.names[1:]:
                records[name].T[:] *= 1 / factors if name == "throughput" else factors
            copy.write_row((_FIRST_ID + number, originals[original].series, records.tobytes()))
