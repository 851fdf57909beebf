"""Schemathesis over the whole OpenAPI document. `make fuzz` runs it.

No worker runs and no mail server is set, so no address that is made up here is ever called.
"""

import itertools
from collections import Counter

import pytest
import requests
import schemathesis
import sqlalchemy as sa
from hypothesis import HealthCheck, Phase, settings
from sqlalchemy.orm import Session

from tests.support.chips import QUOTE, Host
from tests.support.fleets import Fleet
from tests.support.parts import served
from trustbench.accounts import logins
from trustbench.app import create_app
from trustbench.dumps.storage import make_dump
from trustbench.migrate import all_tables
from trustbench.rankings.rollup import rebuild

EXAMPLES = 20

schema = schemathesis.openapi.from_dict(create_app().openapi())
schema.config.seed = 1


class World:
    """A team whose owner is the operator, with one of everything that a path can name."""

    def __init__(self, client, session):
        fleet = Fleet(client, session)
        fleet.owner.is_operator = True
        secret = logins.start(session, fleet.owner)
        session.commit()
        self.owner = {
            "Cookie": f"{logins.COOKIE}={secret}",
            "X-CSRF-Token": logins.csrf_token(secret),
        }
        fleet.enrol("a")
        fleet.days(2)
        fleet.days(4, a={"quote": 150})
        run = client.get(f"/api/v1/runs/{Host(client).prove()}").json()
        rebuild(session)
        dump = make_dump(session, keep=1).file_name
        session.commit()
        channel = {"kind": "webhook", "name": "Hook", "destination": "https://example.invalid/"}
        self.names = {
            "teams": fleet.team.public_id,
            "enrolment-tokens": fleet.post("enrolment-tokens", name="Other")["id"],
            "hosts": fleet.ids["a"],
            "incidents": fleet.get("incidents")["incidents"][0]["id"],
            "members": fleet.get("members")["members"][0]["id"],
            "invitations": fleet.post("invitations", email="b@example.org", role="member")["id"],
            "tokens": fleet.post("tokens", name="CI", scopes=["read"])["id"],
            "channels": fleet.post("channels", **channel)["id"],
            "runs": run["id"],
            "leaderboards": QUOTE,
            "capacity": QUOTE,
            "platforms": run["platform"]["id"],
            "dumps": dump,
        }
        self.fleet_run = fleet.run("a")
        self._rows = {
            table: session.execute(table.select()).mappings().all()
            for table in all_tables().sorted_tables
        }
        session.commit()

    def real_names(self, path):
        """Each parameter is known by the word before it."""
        names = self.names | ({"runs": self.fleet_run} if "{team}" in path else {})
        steps = itertools.pairwise(path.split("/"))
        return {step[1:-1]: names[kind] for kind, step in steps if "{" in step and kind in names}

    def put_back(self, engine):
        with engine.begin() as connection:
            for table in reversed(self._rows):
                connection.execute(table.delete())
            for table, rows in self._rows.items():
                if rows:
                    connection.execute(sa.insert(table), [dict(row) for row in rows])


@pytest.fixture(scope="module")
def world(running_client, migrated_engine):
    with Session(migrated_engine) as session:
        return World(running_client, session)


@pytest.fixture(scope="module")
def call(migrated_engine, tmp_path_factory):
    log, statuses = tmp_path_factory.mktemp("api") / "api.log", Counter()
    url = migrated_engine.url.render_as_string(hide_password=False)
    with served(log=log, database_url=url) as client, requests.Session() as session:
        session.trust_env = False

        def send(case, headers):
            session.cookies.clear()
            response = case.call(str(client.base_url), session, headers, timeout=120)
            statuses[response.status_code] += 1
            assert response.status_code < 500, f"{case.as_curl_command()}\nSee {log}"
            return response.status_code

        yield send
    print(f"\n{statuses.total():,} requests: {dict(sorted(statuses.items()))}")


@schema.parametrize()
@settings(
    max_examples=EXAMPLES,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)
def test_no_request_makes_the_service_fail(case, call, world, migrated_engine):
    real = world.real_names(case.path)
    made_up = dict(case.path_parameters or {})
    callers = [({}, {}), (world.owner, real)]
    own_team = {"team": real["team"]} if "team" in real else {}
    if own_team != real:
        callers.append((world.owner, own_team))
    for headers, names in callers:
        case.path_parameters = made_up | names
        if call(case, dict(headers)) < 300 and case.operation.method.upper() != "GET":
            world.put_back(migrated_engine)
