"""Sends runs as agents do, again until they are acknowledged, while every part fails in turn."""

import itertools
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

import httpx2
import pytest
import sqlalchemy as sa
from sqlalchemy.orm import Session

from tests.faults.deployment import APIS, WORKERS, Deployment
from tests.support.parts import answers, eventually
from tests.support.runs import AMD_TPM, measurement, payload, sign, signed_run
from trustbench.operations.jobs import QUEUE
from trustbench.operations.models import Heartbeat, Part
from trustbench.rankings.rollup import rebuild
from trustbench.rankings.store.models import (
    DeviceCount,
    PlatformCount,
    Slate,
    SlateKind,
    StandingRow,
)
from trustbench.runs.models import Document, Pending, Run, Summary

RUNS = 2000
HOSTS = 400
RUNS_PER_FAULT = 400
RUNS_BEFORE_FAULT = 40
METRICS = ("tpm.sign.ecdsa-p256", "tpm.quote.ecdsa-p256")
PAGES = ("/api/v1/overview", f"/api/v1/leaderboards/{METRICS[0]}")
RUNS_PER_READ = 25


def numbered_run(number):
    """A host's runs are consecutive, so that no later run repairs a rollup that was lost."""
    host, chance = number * HOSTS // RUNS, random.Random(number)
    started = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=number)
    return signed_run(
        [measurement(name, [chance.uniform(5, 9) for _ in range(5)]) for name in METRICS],
        host=host,
        tpm=AMD_TPM | {"firmware": f"3.{87 + host % 3}.0.5"},
        started_at=started.isoformat(),
        finished_at=(started + timedelta(minutes=1)).isoformat(),
    )


class Agents:
    def __init__(self, clients):
        self.acknowledged = []
        self.outcomes = []
        self._clients = list(clients)
        self._numbers = iter(range(RUNS))
        self._giving_up = threading.Event()

    @contextmanager
    def sending(self):
        """The block runs while the next runs are under way."""
        under_way = len(self.acknowledged) + RUNS_BEFORE_FAULT
        with ThreadPoolExecutor(6) as threads:
            sent = threads.map(
                self._send, itertools.islice(self._numbers, RUNS_PER_FAULT), timeout=300
            )
            try:
                eventually(lambda: len(self.acknowledged) >= under_way)
                yield
                list(sent)
            except BaseException:
                self._giving_up.set()
                raise

    def _fill_caches(self):
        for client, page in itertools.product(self._clients, PAGES):
            with suppress(httpx2.TransportError):
                assert client.get(page).status_code in (200, 503)

    def _send(self, number):
        run = numbered_run(number)
        if number % RUNS_PER_READ == 0:
            self._fill_caches()
        for attempt in itertools.count(number):
            if self._giving_up.is_set():
                return
            try:
                response = self._clients[attempt % 2].post("/api/v1/runs", json=run)
            except httpx2.TransportError:
                self.outcomes.append("no answer")
            else:
                self.outcomes.append(response.status_code)
                if response.is_success:
                    self.acknowledged.append(response.json()["id"])
                    return
                assert response.status_code == 503, response.text
                assert response.headers["retry-after"].isdecimal()
            time.sleep(0.2 if attempt > number else 0)


@pytest.fixture
def deployment(tmp_path):
    with Deployment(tmp_path) as started:
        started.start_all()
        yield started


def count(engine, table):
    with engine.connect() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(table))


def waiting_for(engine, table, among):
    """The name of a part that is waiting to write to the table."""
    query = sa.text(
        "SELECT application_name FROM pg_stat_activity JOIN pg_locks USING (pid) WHERE NOT granted "
        "AND relation = to_regclass(:table) AND application_name = ANY(:among)"
    )
    with engine.connect() as connection:
        return connection.scalar(query, {"table": table, "among": list(among)})


def kill_each_worker_within_a_rollup(deployment, agents):
    """Each dies with pending rows taken and not yet committed: the second with the same rows."""
    engine, alive = deployment.engine, set(WORKERS)
    with engine.begin() as blocker:
        blocker.execute(sa.text("LOCK standings IN SHARE MODE"))
        with agents.sending():
            deployment.kill("beat")
            deployment.start("beat")
        while alive:
            name = eventually(lambda: waiting_for(engine, "standings", alive))
            deployment.kill(name)
            alive.remove(name)


def rollups(session):
    tables = [
        each.__table__ for each in (Slate, SlateKind, StandingRow, DeviceCount, PlatformCount)
    ]
    return [session.execute(each.select().order_by(*each.primary_key)).all() for each in tables]


def check_that_no_cache_is_behind(deployment):
    one, other = deployment.clients.values()
    for client in (one, other):
        overview, board = (client.get(page).json() for page in PAGES)
        assert overview["runs"] == RUNS
        assert [(row["devices"], row["runs"]) for row in board["rows"]] == [(HOSTS, RUNS)]

    run_id = one.post("/api/v1/runs", json=numbered_run(0)).json()["id"]
    assert answers(other, f"/api/v1/runs/{run_id}")
    with deployment.engine.begin() as blocker:
        blocker.execute(sa.text("LOCK runs"))
        assert answers(other, f"/api/v1/runs/{run_id}"), "only its cache can answer now"
    request = {"format": 1, "host": payload(host=0)["host"], "run": run_id}
    request["issued_at"] = datetime.now(UTC).isoformat()
    assert one.post("/api/v1/deletions", json=sign(request, 0, "delete")).is_success
    assert other.get(f"/api/v1/runs/{run_id}").status_code == 404
    eventually(lambda: other.get(PAGES[0]).json()["runs"] == RUNS - 1)


def test_every_acknowledged_run_is_stored_once_and_ranked(deployment):
    engine, agents = deployment.engine, Agents(deployment.clients.values())

    for name in APIS:
        with agents.sending():
            deployment.kill(name)
            deployment.start(name)
        deployment.wait_for_apis()

    kill_each_worker_within_a_rollup(deployment, agents)
    with agents.sending():
        eventually(lambda: count(engine, sa.table(f"q_{QUEUE}", schema="pgmq")))
        with engine.begin() as connection:
            assert connection.scalar(sa.select(sa.func.pgmq.purge_queue(QUEUE)))
        for name in WORKERS:
            deployment.start(name)
    eventually(lambda: count(engine, Pending) == 0)

    with agents.sending():
        deployment.crash_database()
        for client in deployment.clients.values():
            for path in ("/healthz", f"/api/v1/leaderboards/{METRICS[0]}"):
                refusal = client.get(path)
                assert (refusal.status_code, refusal.headers["retry-after"]) == (503, "5")
            assert answers(client, "/livez")
        deployment.start_database()
    assert "automatic recovery in progress" in deployment.database_log()

    # Nothing was restarted after the crash, so each part has found its own way back.
    deployment.wait_for_apis()
    eventually(lambda: count(engine, Pending) == 0)
    eventually(lambda: count(engine, Heartbeat) == len(Part))  # The crash emptied that table.
    assert [name for name, each in deployment.processes.items() if each.poll() is not None] == []
    with Session(engine) as session:
        assert sorted(session.scalars(sa.select(Run.public_id))) == sorted(agents.acknowledged)
        stored = [count(engine, table) for table in (Run, Document, Summary)]
        assert stored == [RUNS] * 3
        assert session.scalar(sa.select(sa.func.max(PlatformCount.runs))) == RUNS
        kept_up = rollups(session)
        assert rebuild(session) == HOSTS
        assert rollups(session) == kept_up
    check_that_no_cache_is_behind(deployment)
    outcomes = Counter(agents.outcomes)
    assert outcomes["no answer"]
    assert outcomes[503]
    print(f"Answers to {RUNS:,} runs: {dict(outcomes)}")
