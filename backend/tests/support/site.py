"""An instance as its users see it, for tests of what reaches a board."""

import gzip
import json
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count

import sqlalchemy as sa
from fastapi.testclient import TestClient
from sqlalchemy.orm import Session

from tests.support.runs import AMD_TPM, measurement, submit
from trustbench.app import create_app
from trustbench.dumps.storage import make_dump
from trustbench.limits.models import RateCounter
from trustbench.rankings.rollup import drain_pending
from trustbench.references.shipped import shipped_references
from trustbench.references.store import load_shipped
from trustbench.runs.models import Device, Run
from trustbench.runs.storage import mark_pending
from trustbench.settings import Settings

TPMS = {
    "amd": AMD_TPM,
    "infineon": {
        "manufacturer": "IFX",
        "vendor_string_hex": b"SLB9670".hex(),
        "firmware": "7.85.17.51968",
    },
    "intel": {
        "manufacturer": "INTC",
        "vendor_string_hex": b"ADL".hex(),
        "firmware": "600.18.25.2027",
    },
    "swtpm": {
        "manufacturer": "IBM",
        "vendor_string_hex": b"SW   TPM".hex(),
        "firmware": "8217.4131.22.13878",
        "transport": "socket",
    },
}


@dataclass
class Site:
    """An instance, driven as its users and its operator would."""

    client: TestClient
    session: Session
    minutes: count = field(default_factory=count)

    def run(self, host, ms=6.0, *, chip="amd", minute=None, tpm=None, measurements=None, **fields):
        """Submits a run, later than all before it unless `minute` says otherwise."""
        minute = next(self.minutes) if minute is None else minute
        time = (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=minute)).isoformat()
        return submit(
            self.client,
            measurements or [measurement(ms=[ms])],
            host=host,
            tpm={"transport": "device", **TPMS[chip], **(tpm or {})},
            started_at=time,
            finished_at=time,
            **fields,
        )

    def fleet(self, chip, values, *, approved=False, **fields):
        """One device for each value."""
        name = f"{chip}-{next(self.minutes)}"
        runs = [self.run(f"{name}-{i}", ms, chip=chip, **fields) for i, ms in enumerate(values)]
        if approved:
            for run_id in runs:
                self.approve(run_id)
        return runs

    def come_from(self, address):
        self.client.headers["X-Forwarded-For"] = address

    def forget_rates(self):
        self.session.execute(sa.delete(RateCounter))
        self.session.commit()

    def row_id(self, run_id):
        return self.session.scalars(sa.select(Run.id).filter_by(public_id=run_id)).one()

    def change(self, run_id, **columns):
        run = self.session.scalars(sa.select(Run).filter_by(public_id=run_id)).one()
        mark_pending(self.session, run.id, run.device_id)
        for name, value in columns.items():
            setattr(run, name, value)
        mark_pending(self.session, run.id, run.device_id)
        self.session.commit()

    def device_of(self, run_id):
        return self.session.scalars(sa.select(Run.device_id).filter_by(public_id=run_id)).one()

    def approve(self, run_id):
        self.session.get_one(Device, self.device_of(run_id)).approved = True
        self.change(run_id)

    def load_references(self):
        load_shipped(self.session, shipped_references())
        self.session.commit()

    def drain(self):
        while drain_pending(self.session):
            self.session.commit()
        self.session.commit()

    def fetch(self, path, **query):
        self.drain()
        params = {name.rstrip("_"): value for name, value in query.items()}
        return self.client.get(f"/api/v1/{path}", params=params)

    def get(self, path, **query):
        response = self.fetch(path, **query)
        assert response.status_code == 200, response.text
        return response.json()

    def board(self, metric="tpm.sign.ecdsa-p256", **query):
        return self.get(f"leaderboards/{metric}", **query)

    def rows(self, *columns, **query):
        """Each row of a board as its platform's vendor, then the columns."""
        rows = self.board(**query)["rows"]
        return [(row["platform"]["vendor"], *(row[name] for name in columns)) for row in rows]


@contextmanager
def guarded_site(database_url, session):
    """With limits and caps on, behind a proxy, so that a test can say where a run comes from."""
    settings = Settings(database_url=database_url, rate_limits=True, trusted_proxies="127.0.0.1")
    with TestClient(create_app(settings), client=("127.0.0.1", 1)) as client:
        yield Site(client, session)


def dumped_runs(site):
    make_dump(site.session, keep=1)
    lines = gzip.decompress(site.fetch("dumps/latest").content).splitlines()
    return [record for record in map(json.loads, lines) if record["type"] == "run"]
