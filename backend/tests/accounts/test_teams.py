from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from tests.support.accounts import (
    PASSWORD,
    add_member,
    browser,
    make_team,
    make_token,
    make_user,
    signed_in,
    with_token,
)
from trustbench.accounts import tokens
from trustbench.accounts.models import ApiToken, Invitation, Membership, Role, Team, User


@pytest.fixture
def team(client, session):
    owner = make_user(session, "owner@example.org")
    row = make_team(session, owner)
    url = f"/api/v1/teams/{row.public_id}"
    return SimpleNamespace(row=row, url=url, owner=owner, client=signed_in(client, session, owner))


def invite(team, email="new@example.org", role="member", by=None):
    answer = (by or team.client).post(
        f"{team.url}/invitations", json={"email": email, "role": role}
    )
    assert answer.status_code == 201, answer.text
    return answer.json()["url"].partition("#")[2]


def preview(client, token):
    return client.post("/api/v1/invitations/preview", json={"token": token})


def expire(session, model):
    session.execute(sa.update(model).values(expires_at=datetime.now(UTC)))
    session.commit()


def test_a_team_is_made_renamed_and_deleted(client, session):
    ada = signed_in(client, session, make_user(session))
    made = ada.post("/api/v1/teams", json={"name": " Edge\r\nfleet\0 "}).json()
    assert (made["name"], made["role"]) == ("Edge fleet", "owner")
    url = f"/api/v1/teams/{made['id']}"
    assert ada.patch(url, json={"name": "Core"}).status_code == 200
    assert ada.get("/api/v1/session").json()["teams"] == [{**made, "name": "Core"}]
    assert ada.delete(url).status_code == 204
    assert ada.get("/api/v1/teams").json() == {"teams": []}


def test_another_team_looks_like_no_team(client, session, team):
    outsider = signed_in(client, session, make_user(session))
    assert outsider.get(team.url).status_code == 404
    assert outsider.get(team.url).json() == outsider.get("/api/v1/teams/nothing").json()


def test_the_last_owner_cannot_step_down_or_leave(session, team):
    me = f"{team.url}/members/{team.owner.public_id}"
    heir = add_member(session, team.row)
    assert team.client.patch(me, json={"role": "member"}).json()["code"] == "last-owner"
    assert team.client.delete(me).json()["code"] == "last-owner"
    team.client.patch(f"{team.url}/members/{heir.public_id}", json={"role": "owner"})
    assert team.client.delete(me).status_code == 204
    assert team.client.get(team.url).status_code == 404


def test_owners_who_leave_at_once_leave_one_behind(client, session, team):
    owners = [team.owner, *(add_member(session, team.row, role="owner") for _ in range(5))]
    leavers = [(signed_in(client, session, user), user.public_id) for user in owners]
    with ThreadPoolExecutor(len(leavers)) as pool:
        answers = pool.map(lambda one: one[0].delete(f"{team.url}/members/{one[1]}"), leavers)
    assert sorted(answer.status_code for answer in answers) == [204] * 5 + [409]
    assert session.scalars(sa.select(Membership.role)).all() == [Role.OWNER]


def test_a_member_may_leave_but_not_manage_people(client, session, team):
    user = add_member(session, team.row)
    member, me = signed_in(client, session, user), f"{team.url}/members/{user.public_id}"
    assert member.patch(me, json={"role": "owner"}).status_code == 403
    assert member.delete(f"{team.url}/members/{team.owner.public_id}").status_code == 403
    assert member.delete(me).status_code == 204


def test_deleting_an_account_takes_only_the_teams_it_was_alone_in(session, team):
    make_team(session, team.owner, "Alone")
    heir = add_member(session, team.row)

    def delete(password=PASSWORD):
        return team.client.post("/api/v1/account/deletion", json={"password": password})

    assert delete().json()["code"] == "last-owner"
    assert len(team.client.get("/api/v1/teams").json()["teams"]) == 2
    team.client.patch(f"{team.url}/members/{heir.public_id}", json={"role": "owner"})
    assert delete("wrong").json()["code"] == "wrong-password"
    assert delete().status_code == 204
    assert session.scalars(sa.select(Team.name)).all() == ["Platform"]
    assert session.scalars(sa.select(User.id)).all() == [heir.id]


def test_an_invitation_works_once_and_only_for_its_address(client, session, team):
    token = invite(team, "New@Example.org", "viewer")
    offer = {"team_name": "Platform", "email": "new@example.org", "role": "viewer"}
    assert preview(client, token).json() == offer

    def accept(email):
        person = signed_in(client, session, make_user(session, email))
        return person.post("/api/v1/invitations/acceptance", json={"token": token})

    assert accept("other@example.org").json()["code"] == "other-invitee"
    assert accept("new@example.org").json()["role"] == "viewer"
    assert preview(client, token).status_code == 404
    members = team.client.get(f"{team.url}/members").json()["members"]
    assert [member["role"] for member in members] == ["viewer", "owner"]


def test_signing_up_with_an_invited_address_joins_nothing_without_the_link(client, team):
    invite(team)
    form = {"email": "new@example.org", "name": "New", "password": PASSWORD}
    assert browser(client).post("/api/v1/accounts", json=form).json()["teams"] == []


def test_invitations_are_replaced_withdrawn_and_expire(client, session, team):
    first, second = invite(team), invite(team)
    assert [preview(client, token).status_code for token in (first, second)] == [404, 200]
    (listed,) = team.client.get(f"{team.url}/invitations").json()["invitations"]
    assert team.client.delete(f"{team.url}/invitations/{listed['id']}").status_code == 204
    assert preview(client, second).status_code == 404
    third = invite(team)
    expire(session, Invitation)
    assert preview(client, third).status_code == 404


def test_a_former_owners_invitations_end(client, session, team):
    other = add_member(session, team.row, role="owner")
    token = invite(team, role="owner", by=signed_in(client, session, other))
    team.client.patch(f"{team.url}/members/{other.public_id}", json={"role": "member"})
    assert preview(client, token).status_code == 404


def test_a_token_is_shown_once_stored_hashed_and_revoked(client, session, team):
    made = team.client.post(f"{team.url}/tokens", json={"name": "CI", "scopes": ["read"]}).json()
    robot = with_token(client, made["token"])
    assert robot.get(team.url).status_code == 200
    listing = team.client.get(f"{team.url}/tokens")
    assert listing.json()["tokens"][0]["last_used_at"]
    stored = session.scalar(sa.text("SELECT api_tokens::text FROM api_tokens"))
    assert made["token"][4:] not in listing.text + stored
    assert team.client.delete(f"{team.url}/tokens/{made['id']}").status_code == 204
    assert robot.get(team.url).status_code == 401


def test_a_token_keeps_to_its_team_and_scope(client, session, team):
    other = make_team(session, team.owner, "Other")
    writer = with_token(client, make_token(session, team.row, team.owner, "write"))
    assert [one["name"] for one in writer.get("/api/v1/teams").json()["teams"]] == ["Platform"]
    assert writer.get(f"/api/v1/teams/{other.public_id}").status_code == 404
    form = {"name": "More", "scopes": ["read"]}
    assert writer.post(f"{team.url}/tokens", json=form).status_code == 401
    scraper = with_token(client, make_token(session, team.row, team.owner, "metrics"))
    assert scraper.get(team.url).json()["code"] == "missing-scope"


def test_a_token_ends_when_it_expires_or_its_maker_leaves(client, session, team):
    maker = add_member(session, team.row)
    theirs = with_token(client, make_token(session, team.row, maker))
    mine = with_token(client, make_token(session, team.row, team.owner))
    team.client.delete(f"{team.url}/members/{maker.public_id}")
    assert [theirs.get(team.url).status_code, mine.get(team.url).status_code] == [401, 200]
    expire(session, ApiToken)
    assert mine.get(team.url).status_code == 401


def test_a_teams_token_outlasts_its_makers_membership_and_account(client, session, team):
    maker = signed_in(client, session, add_member(session, team.row, role="owner"))
    form = {"name": "CI", "scopes": ["read"], "team_owned": True}
    made = maker.post(f"{team.url}/tokens", json=form).json()
    assert maker.post("/api/v1/account/deletion", json={"password": PASSWORD}).status_code == 204
    robot = with_token(client, made["token"])
    assert robot.get(f"{team.url}/gate").status_code == 200
    assert [one["name"] for one in robot.get("/api/v1/teams").json()["teams"]] == ["Platform"]
    assert robot.post(f"{team.url}/claim-codes").json()["code"] == "missing-scope"
    (listed,) = team.client.get(f"{team.url}/tokens").json()["tokens"]
    assert (listed["created_by"], listed["team_owned"]) == (made["created_by"], True)
    team.client.delete(team.url)
    assert robot.get("/api/v1/teams").status_code == 401


def test_only_an_owner_makes_a_token_the_teams(client, session, team):
    user = add_member(session, team.row)
    member, form = signed_in(client, session, user), {"name": "CI", "scopes": ["read"]}
    assert member.post(f"{team.url}/tokens", json={**form, "team_owned": True}).status_code == 403
    made = member.post(f"{team.url}/tokens", json=form).json()
    team.client.patch(f"{team.url}/tokens/{made['id']}", json={"team_owned": True})
    team.client.delete(f"{team.url}/members/{user.public_id}")
    assert with_token(client, made["token"]).get(team.url).status_code == 200


def test_a_member_cannot_revoke_anothers_token(client, session, team):
    make_token(session, team.row, team.owner)
    member = signed_in(client, session, add_member(session, team.row))
    (token,) = member.get(f"{team.url}/tokens").json()["tokens"]
    assert member.delete(f"{team.url}/tokens/{token['id']}").status_code == 403


def test_tokens_are_limited_in_number(session, team, monkeypatch):
    monkeypatch.setattr(tokens, "MAX_PER_TEAM", 1)
    make_token(session, team.row, team.owner)
    answer = team.client.post(f"{team.url}/tokens", json={"name": "CI", "scopes": ["read"]})
    assert answer.json()["code"] == "too-many"
