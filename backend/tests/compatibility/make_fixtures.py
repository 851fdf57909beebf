"""Usage, in backend/: python -m tests.compatibility.make_fixtures RELEASE

Keeps what this release writes in a new folder, for every later release to open. The agent measures
a software TPM. The fleet's timings are made up, and no key or password here protects anything.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from fastapi.testclient import TestClient
from sqlalchemy.orm import Session

from tests.support import swtpm
from tests.support.authorities import trust
from tests.support.chips import QUOTE
from tests.support.fleets import Fleet
from tests.support.parts import data_folder, part, served
from tests.support.programs import AGENT, tpm_proxy
from trustbench.app import create_app
from trustbench.database import create_engine
from trustbench.embedded.postgres import running_postgres
from trustbench.migrate import migrate
from trustbench.operations.backups import back_up
from trustbench.rankings.rollup import rebuild
from trustbench.settings import Settings

WARNING = "A TEST KEY. It is published, so never use it as a real host's.\n"


def add_a_verified_run(session, url, scratch, kept):
    trust(session, swtpm.manufacture(scratch), "IBM")
    session.commit()
    with (
        part("worker", log=scratch / "worker.log", database_url=url),
        part("beat", log=scratch / "beat.log", database_url=url),
        served(log=scratch / "api.log", database_url=url) as api,
        swtpm.running_swtpm(scratch / "state") as chip,
        tpm_proxy("--tpm-port", str(chip.port), "--delay", "Quote=20") as tpm,
    ):
        flags = ["--only", f"{QUOTE},tpm.random", "--tpm", tpm, "--state", scratch / "agent"]
        flags += ["--out", kept / "result.json", "--submit", str(api.base_url), "--yes"]
        subprocess.run([AGENT, "run", *flags], check=True)
    (kept / "test-host.key").write_text(WARNING + (scratch / "agent" / "host.key").read_text())


def add_a_fleet_with_an_incident(session, url):
    with TestClient(create_app(Settings(database_url=url, rate_limits=False))) as client:
        fleet = Fleet(client, session)
        fleet.owner.email = "owner@example.org"
        session.commit()
        fleet.enrol("slowed", "steady")
        fleet.days(2)
        fleet.days(4, slowed={"quote": 150})


def main(kept):
    kept.mkdir()
    with (
        tempfile.TemporaryDirectory() as scratch,
        data_folder() as data,
        running_postgres(data) as url,
        Session(engine := create_engine(url)) as session,
    ):
        migrate(engine)
        add_a_verified_run(session, url, Path(scratch), kept)
        add_a_fleet_with_an_incident(session, url)
        rebuild(session)
        session.commit()
        back_up(engine, kept / "database.backup")


if __name__ == "__main__":
    main(Path(__file__).parent / sys.argv[1])
