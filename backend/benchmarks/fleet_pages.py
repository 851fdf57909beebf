"""Fills a scratch instance with a synthetic team, and times its pages and its analysis.

From `backend/`: ../.venv/bin/python -m benchmarks.fleet_pages [--hosts N] [--data DIR]

With --data, the team stays in that folder of `trustbench up`, for looking at the dashboard. Its
runs have figures but no samples, and are private.
"""

import argparse
import hashlib
import os
import secrets
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import sqlalchemy as sa
from fastapi.testclient import TestClient
from pydantic_core import to_json
from sqlalchemy.orm import Session

from tests.support.accounts import PASSWORD, make_team, make_user, signed_in
from tests.support.runs import measurement, payload
from tests.support.simulated_fleet import DAY, SimulatedFleet
from tests.support.site import TPMS
from trustbench.app import create_app
from trustbench.catalog import Series
from trustbench.cli_database import engine_for
from trustbench.fleets.enrolment.admission import mark_pending
from trustbench.fleets.history import reading
from trustbench.fleets.history.setups import pack, save_setups
from trustbench.fleets.history.timeline import FACTS
from trustbench.fleets.models import Analysis, FleetHost
from trustbench.fleets.vocabulary import Fact
from trustbench.runs import storage
from trustbench.runs.facts import RunFacts
from trustbench.runs.models import Document, Run
from trustbench.runs.payload import parse
from trustbench.runs.reading import summarise
from trustbench.settings import Settings

# Four platforms, as in the simulation. The last has a published flaw.
CHIPS = [TPMS["amd"], TPMS["intel"], TPMS["infineon"]]
CHIPS += [TPMS["infineon"] | {"vendor_string_hex": b"SLB9665".hex(), "firmware": "5.61.10.0"}]
PAGES = ("overview", "hosts", "hosts?q=oslo+6.8&sort=last_seen", "host-facets", "hosts.csv")
PAGES += ("incidents", "gate", "gate?change=agent&to=0.1.2", "metrics")


def simulate(hosts: int, days: int) -> SimulatedFleet:
    """A bad BIOS, two changes made together, and one host that slowed by itself."""
    fleet = SimulatedFleet(1, hosts, days)
    fleet.harmless_roll_outs()
    quote, unseal = (
        fleet.series.index(Series.of(f"tpm.{m}")) for m in ("quote.ecdsa-p256", "unseal")
    )
    bad, tied = fleet.pick(hosts // 12 + 4, 0), fleet.pick(hosts // 100 + 5, 1)
    when = days - 6 + fleet.random.integers(4, size=len(bad))
    fleet.change(Fact.BIOS, bad, when)
    fleet.slow(bad, when, quote, 1.31)
    fleet.change(Fact.ME, tied, days - 2)
    fleet.change(Fact.GOVERNOR, tied, days - 2)
    fleet.slow(tied, days - 2, [unseal, -1], 1.4)
    fleet.slow(fleet.pick(1, 2), days - 7, quote, 3)
    return fleet


def template(session: Session, platform: int, updates: np.ndarray) -> Run:
    """An unsaved run with the facts of such a host."""
    version = dict(zip(FACTS, updates.tolist(), strict=True))
    content = payload([measurement()], tpm=CHIPS[platform] | {"transport": "resource-manager"})
    content["agent"] = {"version": f"0.1.{version[Fact.AGENT]}"}
    content["host"]["cpu"]["microcode"] = hex(0xA201010 + version[Fact.MICROCODE])
    content["host"]["cpu"]["governor"] = ["performance", "powersave"][version[Fact.GOVERNOR]]
    content["host"] |= {
        "board": {"vendor": "Synthetic", "bios_version": f"1.{14 + 2 * version[Fact.BIOS]}"},
        "kernel": f"6.8.0-{45 + version[Fact.KERNEL]}",
        "me_version": f"16.1.{25 + version[Fact.ME]}" if platform == 1 else None,
    }
    read = summarise(parse(content))
    for each in read.platforms:
        storage.save_platform(session, each, rename=False)
    columns = storage.columns_of(read)
    return Run(source="agent", visibility="private", status="accepted", **columns)


def fill(session: Session, team_id: int, fleet: SimulatedFleet) -> None:
    hosts, days = fleet.time.shape
    start = datetime.now(UTC) - timedelta(days=days + 0.1)
    members = []
    for number in range(hosts):
        host_id, _ = storage.host_and_device(session, secrets.token_bytes(32))
        site = ("Oslo", "Lisbon", "Osaka")[number % 3]
        last_day = days - (5 if number % 97 == 7 else 1)
        seen = start + timedelta(seconds=fleet.time[number, last_day])
        member = FleetHost(
            team_id=team_id,
            host_id=host_id,
            state="active",
            labels={"name": f"synthetic-{number:05}", "site": site, "rack": f"r{number // 40}"},
            joined_at=start,
            last_seen_at=seen,
            silent_at=seen + timedelta(seconds=2.5 * DAY),
            cloned=number == 11,
        )
        members.append((member, last_day))
    session.add_all([*(member for member, _ in members), Analysis(team_id=team_id)])
    session.flush()

    rows: dict[tuple[int, ...], list[dict[str, object]]] = {}
    times = fleet.milliseconds()
    for number, (member, last_day) in enumerate(members):
        for day in range(last_day + 1):
            row = {
                "host": member.id,
                "name": storage.public_id(hashlib.sha256(b"%d %d" % (member.id, day)).digest()),
                "at": start + timedelta(seconds=fleet.time[number, day]),
                "figures": pack(times[number, day]).hex(),
            }
            rows.setdefault((fleet.platform[number], *fleet.facts[number, day]), []).append(row)
    for (platform, *updates), alike in rows.items():
        run = template(session, platform, np.array(updates))
        setup = reading.setup_of(
            run, RunFacts.model_validate(run.facts), [series.key for series in fleet.series]
        )
        shared = {name: getattr(run, name) for name in _SHARED}
        session.execute(
            _INSERT,
            {
                **shared,
                "rows": to_json(alike).decode(),
                "facts": to_json(run.facts).decode(),
                "setup": save_setups(session, team_id, [setup])[setup.digest],
                "document": Document.compress(b'{"measurements": []}'),
            },
        )
    session.execute(sa.text("ANALYZE"))
    reading.refresh_hosts(session, {member.id for member, _ in members})
    mark_pending(session, team_id)
    session.commit()


_SHARED = ("profile", "tpm_platform_id", "firmware", "transport", "passthrough", "cpu_platform_id")
_INSERT = sa.text(f"""
    WITH new AS (
        SELECT * FROM json_to_recordset(:rows) AS row(host bigint, name text, at timestamptz,
                                                      figures text)
    ), run AS (
        INSERT INTO runs (public_id, digest, source, host_id, device_id, visibility, status,
            received_at, started_at, finished_at, tpm_tier, cpu_tier, facts, {", ".join(_SHARED)})
        SELECT name, '', 'agent', hosts.id, device_id, 'private', 'accepted', at, at, at,
            'signed', 'signed', CAST(:facts AS jsonb), :{", :".join(_SHARED)}
        FROM new JOIN fleet_hosts ON fleet_hosts.id = host JOIN hosts ON hosts.id = host_id
        RETURNING id, public_id
    ), document AS (
        INSERT INTO documents SELECT id, :document, 'none' FROM run
    ), summary AS (
        INSERT INTO summaries SELECT id, '{{}}', '' FROM run
    )
    INSERT INTO fleet_runs (run_id, fleet_host_id, inherited, unread, at, setup_id, values_ms)
    SELECT id, host, false, false, at, :setup, decode(figures, 'hex')
    FROM run JOIN new ON name = public_id
""")


def measure(engine: sa.Engine, hosts: int, days: int) -> None:
    with Session(engine) as session:
        owner = make_user(session, f"synthetic-{secrets.token_hex(2)}@example.org")
        team = make_team(session, owner, "Synthetic fleet")
        fill(session, team.id, simulate(hosts, days))
        print(f"{hosts:,} hosts, {days} runs each", flush=True)
        database_url = engine.url.render_as_string(hide_password=False)
        subprocess.run(
            [sys.executable, "-m", "benchmarks.fleet_worker", str(team.id)],
            env=os.environ | {"TRUSTBENCH_DATABASE_URL": database_url},
            check=True,
        )

        settings = Settings(database_url=database_url)
        with (
            TestClient(create_app(settings)) as client,
            signed_in(client, session, owner) as browser,
        ):
            url = f"/api/v1/teams/{team.public_id}"
            for incident in browser.get(f"{url}/incidents").json()["incidents"]:
                print(" ", incident["headline"])
            print(" ", browser.get(f"{url}/overview").json()["reason"])
            for page in PAGES:
                answers = [browser.get(f"{url}/{page}").raise_for_status() for _ in range(11)]
                ms = np.median([each.elapsed.total_seconds() for each in answers]) * 1000
                print(f"{page:<36}{ms:>7.0f} ms")
        print(f"Sign in as {owner.email} with {PASSWORD!r}, and open /teams/{team.public_id}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=5000, help="at least 60")
    parser.add_argument("--days", type=int, default=30, help="at least 10")
    parser.add_argument("--data", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="trustbench-fleet-") as scratch:
        Path(scratch).chmod(0o755)
        with engine_for(options.data or Path(scratch) / "data") as engine:
            measure(engine, options.hosts, options.days)


if __name__ == "__main__":
    main()
