"""The result file, host key and backup that each release wrote still open."""

import base64
import json
import shutil
import subprocess
from pathlib import Path

from fastapi.testclient import TestClient
from sqlalchemy.orm import Session

from tests.compatibility.releases import each_release_with
from tests.support.accounts import PASSWORD
from tests.support.chips import QUOTE
from tests.support.parts import empty_database, trustbench
from tests.support.programs import AGENT
from trustbench.app import create_app
from trustbench.rankings.rollup import drain_pending
from trustbench.rankings.store.models import StandingRow
from trustbench.runs.models import Summary
from trustbench.settings import Settings
from trustbench.trust.checks import check_next
from trustbench.trust.rechecks import recheck_all

FIGURES = [table.__table__ for table in (Summary, StandingRow)]

pytestmark = each_release_with("result.json")


def public_key(result):
    payload = base64.b64decode(json.loads(result.read_bytes())["payload"])
    return json.loads(payload)["host"]["public_key"]


def test_the_service_takes_the_result_file_and_its_evidence(release, client, session):
    response = client.post("/api/v1/runs", content=(release / "result.json").read_bytes())
    assert (response.status_code, response.json()["evidence_error"]) == (201, None)
    assert check_next(session, Settings())
    session.commit()
    trust = client.get(f"/api/v1/runs/{response.json()['id']}/trust").json()
    # Its quotes verify, but no TPM is here to prove that it holds their key.
    assert len(trust["witness"]["quotes"]) == 30


def test_the_agent_shows_the_result_file_and_signs_with_the_key(release, tmp_path):
    shown = subprocess.check_output([AGENT, "show", release / "result.json"], text=True)
    assert "ECDSA" in shown or QUOTE in shown

    Path(shutil.copy(release / "test-host.key", tmp_path / "host.key")).chmod(0o600)
    new = tmp_path / "new.json"
    flags = ["--only", "dcap.verify", "--profile", "quick", "--state", tmp_path, "--out", new]
    subprocess.run([AGENT, "run", *flags], check=True)
    assert public_key(new) == public_key(release / "result.json")


def test_migrated_figures_equal_those_made_afresh(release, engine):
    with empty_database(engine) as restored:
        url = restored.url.render_as_string(hide_password=False)
        found = []
        for words in (["restore", release / "database.backup"], ["reclassify"]):
            assert trustbench(*words, database_url=url).exit_code == 0
            with Session(restored) as session, session.begin():
                drain_pending(session)
                tables = (table.select().order_by(*table.primary_key) for table in FIGURES)
                found.append([session.execute(query).all() for query in tables])
    assert all(found[0])
    assert found[0] == found[1]


def test_the_database_opens_through_the_migrations(release, engine):
    with empty_database(engine) as restored:
        url = restored.url.render_as_string(hide_password=False)
        for words in (["restore", release / "database.backup"], ["reclassify"]):
            done = trustbench(*words, database_url=url)
            assert done.exit_code == 0, done.stderr
        settings = Settings(database_url=url)
        with Session(restored) as session, session.begin():
            recheck_all(session)
            assert check_next(session, settings)

        with TestClient(create_app(settings), base_url="https://testserver/api/v1") as client:
            again = client.post("/runs", content=(release / "result.json").read_bytes())
            assert again.status_code == 200
            assert client.get(f"/runs/{again.json()['id']}").json()["tier"] == "verified"
            board = client.get(f"/leaderboards/{QUOTE}", params={"class": "software"}).json()
            assert [row["devices"] for row in board["rows"]] == [1]

            owner = {"email": "owner@example.org", "password": PASSWORD}
            assert client.post("/session", json=owner).is_success
            [team] = client.get("/teams").json()["teams"]
            hosts = client.get(f"/teams/{team['id']}/hosts").json()["hosts"]
            assert {host["name"].partition("-")[0] for host in hosts} >= {"slowed", "steady"}
            [incident] = client.get(f"/teams/{team['id']}/incidents").json()["incidents"]
            assert "+50%" in incident["headline"]
