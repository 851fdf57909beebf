import csv
from types import SimpleNamespace

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from tests.support.accounts import PASSWORD, browser, make_user, signed_in, with_token
from tests.support.fleets import Fleet
from trustbench.accounts.access import TeamWriteDep
from trustbench.accounts.routes import audit


@pytest.fixture
def team(client, session):
    owner = signed_in(client, session, make_user(session, "owner@example.org"))
    url = "/api/v1/teams/" + owner.post("/api/v1/teams", json={"name": "Edge"}).json()["id"]

    def log(**query):
        return owner.get(f"{url}/audit-log", params=query).json()["entries"]

    return SimpleNamespace(owner=owner, url=url, log=log)


def team_token(team):
    form = {"name": "CI", "scopes": ["write"], "team_owned": True}
    return team.owner.post(f"{team.url}/tokens", json=form).json()


def test_the_log_tells_a_members_story_after_their_account_is_gone(client, team):
    offer = {"email": "new@example.org", "role": "viewer"}
    link = team.owner.post(f"{team.url}/invitations", json=offer).json()["url"]
    newcomer, form = browser(client), {"email": offer["email"], "name": "N", "password": PASSWORD}
    joined = newcomer.post("/api/v1/accounts", json={**form, "invitation": link.split("#")[1]})
    team.owner.patch(f"{team.url}/members/{joined.json()['user']['id']}", json={"role": "member"})
    newcomer.headers["X-CSRF-Token"] = joined.json()["csrf_token"]
    newcomer.post("/api/v1/account/deletion", json={"password": PASSWORD})
    assert [(entry["email"], entry["summary"]) for entry in reversed(team.log())] == [
        ("owner@example.org", "Created the team Edge"),
        ("owner@example.org", "Invited new@example.org as viewer"),
        ("new@example.org", "Joined by invitation, as viewer"),
        ("owner@example.org", "Changed the role of new@example.org from viewer to member"),
        ("new@example.org", "Left the team by deleting their account"),
    ]


def test_a_token_is_named_with_the_address_that_it_came_from(client, team):
    token = team_token(team)
    with_token(client, token["token"]).post(f"{team.url}/claim-codes")
    (entry,) = team.log(action="create_claim_code")
    assert (entry["email"], entry["token"]) == (None, f"CI ({token['id']})")
    assert entry["address"] == "testclient"


def test_a_change_is_told_with_what_it_replaced(client, session):
    fleet = Fleet(client, session)
    fleet.enrol("db-1", rack="7")
    fleet.update("db-1", state="retired", labels={"name": "db-1", "site": "ams"})
    fleet.publish(True)
    settings, host = fleet.get("audit-log", limit=2)["entries"]
    assert settings["summary"] == "Changed the fleet's settings: publish from no to yes"
    assert host["page"] == f"hosts/{fleet.ids['db-1']}"
    assert host["summary"] == (
        "Changed the host db-1: state from active to retired, label rack from 7 to none,"
        " label site from none to ams"
    )


def test_reads_and_refused_changes_leave_no_entry(team):
    (me,) = team.owner.get(f"{team.url}/members").json()["members"]
    assert team.owner.delete(f"{team.url}/members/{me['id']}").status_code == 409
    assert [entry["action"] for entry in team.log()] == ["create_team"]


def test_a_route_that_says_nothing_is_logged_all_the_same(client, team):
    app = FastAPI()
    app.state = client.app.state

    @app.post("/api/v1/teams/{team}/novelty")
    def forgetful(access: TeamWriteDep):
        access.team.name = "Changed"

    headers = {"Authorization": f"Bearer {team_token(team)['token']}"}
    assert TestClient(app).post(f"{team.url}/novelty", headers=headers).status_code == 200
    assert team.log(action="forgetful")[0]["summary"] == f"POST {team.url}/novelty"


def test_the_log_is_searched_and_paged(team):
    for name in ("100%", "Core"):
        team.owner.patch(team.url, json={"name": name})
    assert [len(team.log(q=q)) for q in ("%", "OWNER@ core", "_", "")] == [2, 1, 0, 3]
    assert [len(team.log(**{edge: "2020-01-01"})) for edge in ("since", "until")] == [3, 0]
    first = team.owner.get(f"{team.url}/audit-log", params={"limit": 2}).json()
    assert first["entries"] + team.log(cursor=first["next_cursor"]) == team.log()
    assert "sinse" in team.owner.get(f"{team.url}/audit-log?sinse=2020-01-01").json()["detail"]


def test_an_export_is_whole_or_refused(team, monkeypatch):
    team.owner.patch(team.url, json={"name": 'Zürich, "west"'})
    rows = csv.DictReader(team.owner.get(f"{team.url}/audit-log.csv").text.splitlines())
    assert list(rows) == [
        {name: value or "" for name, value in entry.items()} for entry in team.log()
    ]
    monkeypatch.setattr(audit, "MAX_EXPORTED", 1)
    assert team.owner.get(f"{team.url}/audit-log.csv").json()["code"] == "too-many"
