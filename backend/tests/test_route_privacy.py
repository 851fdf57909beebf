"""Walks every operation in the OpenAPI document, as everyone who might call it.

Those who may must succeed, which shows that the call is valid and a refusal is about the caller.
Those who may not must be refused, see no canary and change no row. And whatever an outsider can
read must be just as it would be if the team did not exist, which covers counts and rankings too.
"""

import gzip
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa
from sqlalchemy.orm import Session

from tests.support.accounts import browser, signed_in, with_token
from tests.support.canaries import CANARY, seed_private, seed_public
from tests.support.receivers import configure, mail_server
from tests.support.route_calls import AGENT, Needs, calls
from tests.support.sign_on import provider, visit_provider
from tests.support.snapshots import restore, snapshot
from trustbench.accounts.models import ApiToken, AuditEntry
from trustbench.app import create_app

OPERATIONS = {
    operation["operationId"]: (method.upper(), path, operation)
    for path, item in create_app().openapi()["paths"].items()
    for method, operation in item.items()
}
TEAM_WRITES = [
    name
    for name, (method, path, _) in OPERATIONS.items()
    # A deleted team's log goes with it.
    if "{team}" in path and method != "GET" and name != "delete_team"
]
UNCOVERED = (
    "Add a Call for this operation to tests/support/route_calls.py: who may make it, with valid "
    "parameters and body. If it serves a new kind of private data, seed that in canaries.py."
)

OUTSIDERS = {"stranger", "other owner", "other token", "operator"}
_MEMBERS = {"owner", "member"}
_WRITERS = _MEMBERS | {"write token", "team token"}
_READERS = _WRITERS | {"viewer", "read token", "viewer's write token"}
IN_TEAM = {
    Needs.METRICS: _READERS | {"metrics token"},
    Needs.READ: _READERS,
    Needs.WRITE: _WRITERS,
    Needs.VIEWER: _MEMBERS | {"viewer"},
    Needs.MEMBER: _MEMBERS,
    Needs.OWNER: {"owner"},
}
OUTSIDE_TEAM = {
    Needs.NOTHING: OUTSIDERS,
    Needs.ACCOUNT_OR_TOKEN: OUTSIDERS - {"stranger"},
    Needs.ACCOUNT: {"other owner", "operator"},
    Needs.OPERATOR: {"operator"},
}


class World:
    def __init__(self, client, session):
        self.engine = session.get_bind()
        self.public = public = seed_public(client, session)
        self.clients = {
            "stranger": browser(client),
            "other owner": signed_in(client, session, public.outsider),
            "other token": with_token(client, public.other_token),
            "operator": signed_in(client, session, public.operator),
        }
        self.without_team = self._settle(session)

        self.private = private = seed_private(client, session)
        for name in ("owner", "member", "viewer", "invitee"):
            self.clients[name] = signed_in(client, session, getattr(private, name))
        for name, token in private.tokens.items():
            self.clients[f"{name} token"] = with_token(client, token)
        private.sign_on = visit_provider(self.clients["invitee"], private.invitee.email)
        self.calls = calls(public, private)
        self.with_team = self._settle(session)

    def ask(self, who, name, *, body=None, csrf=True, **params):
        """Makes the operation's call, with any changes. Checks what holds for every answer."""
        (method, path, _), call = OPERATIONS[name], self.calls[name]
        params = {"team": self.private.team, **call.params, **params}
        query = {key: value for key, value in params.items() if f"{{{key}}}" not in path}
        query.pop("team", None)
        client = self.clients[who]
        cookies = dict(client.cookies)
        answer = client.request(
            method,
            path.format(**params),
            params=query,
            json=body or call.body,
            headers={} if csrf else {"X-CSRF-Token": ""},
        )
        client.cookies = cookies
        assert answer.status_code < 500, (who, answer.text)
        assert not [secret for secret in self.private.secrets if secret in _all_of(answer)], who
        return answer

    @contextmanager
    def undone(self):
        try:
            yield
        finally:
            if snapshot(self.engine) != self.with_team:
                restore(self.engine, self.with_team)

    def check_refused(self, callers, name, statuses=(401, 403), **changes):
        for who in sorted(callers):
            answer = self.ask(who, name, **changes)
            assert answer.status_code in statuses, (who, answer.status_code, answer.text)
            assert CANARY not in _all_of(answer), who
        assert snapshot(self.engine) == self.with_team, f"One of {callers} changed the database."

    def check_harmless(self, who, name, **changes):
        """For what an outsider may do: it shows nothing of the team, and leaves its rows alone."""
        answer = self.ask(who, name, **changes)
        assert CANARY not in _all_of(answer), who
        if OPERATIONS[name][0] != "GET":
            with self.undone():
                assert self.with_team - self.without_team <= snapshot(self.engine), who
        return answer

    def _settle(self, session):
        # Or the use of a token would be noted, and count as a write.
        session.execute(sa.update(ApiToken).values(last_used_at=datetime(3000, 1, 1, tzinfo=UTC)))
        session.commit()
        return snapshot(self.engine)


@pytest.fixture(scope="module")
def world(migrated_engine, running_client, tmp_path_factory):
    agents = tmp_path_factory.mktemp("agents")
    (agents / AGENT).touch()
    restore(migrated_engine, [])
    with (
        pytest.MonkeyPatch.context() as monkeypatch,
        mail_server() as mailbox,
        provider() as oidc,
        Session(migrated_engine) as session,
    ):
        configure(
            running_client,
            monkeypatch,
            smtp_url=mailbox.url,
            public_url="https://testserver",
            agents_dir=agents,
            **oidc,
        )
        yield World(running_client, session)


def test_the_walk_names_no_operation_that_is_gone(world):
    assert world.calls.keys() - OPERATIONS.keys() == set()


def test_the_canaries_are_there_to_be_found(world):
    for name in (
        *("get_team", "list_members", "list_invitations", "list_api_tokens", "list_channels"),
        *("list_deliveries", "list_enrolment_tokens", "list_fleet_hosts", "get_incident"),
        *("get_audit_log", "export_audit_log"),
    ):
        assert CANARY in world.ask("owner", name).text, name


@pytest.mark.parametrize("name", OPERATIONS)
def test_only_those_who_may_can_call(world, name):
    if name not in world.calls:
        pytest.fail(UNCOVERED)
    needs = world.calls[name].needs
    with world.undone():
        if needs in IN_TEAM:
            _walk_team_route(world, name, IN_TEAM[needs])
        elif needs is Needs.PROOF:
            _walk_route_with_proof(world, name)
        else:
            _walk_outer_route(world, name, OUTSIDE_TEAM[needs])


@pytest.mark.parametrize("name", TEAM_WRITES)
def test_every_change_to_a_team_is_in_its_audit_log(world, name):
    def entries():
        with Session(world.engine) as session:
            return session.scalars(sa.select(AuditEntry).order_by(AuditEntry.id)).all()

    before = len(entries())
    with world.undone():
        assert world.ask("owner", name).is_success
        (entry,) = entries()[before:]
    assert (entry.action, entry.email) == (name, world.private.owner.email)
    assert "/api/" not in entry.summary, "Say what the route changed, with `access.log`."
    assert not [secret for secret in world.private.secrets if secret in entry.summary]


def test_outsiders_read_just_what_they_would_without_the_team(world):
    def read_everything():
        return {
            (who, name, str(params)): _all_of(world.ask(who, name, **params))
            for name, call in world.calls.items()
            if OPERATIONS[name][0] == "GET"
            for who, team in _onlookers(world, call.needs)
            for params in [{**prying, "team": team} for prying in [{}, *call.prying]]
        }

    with_team = read_everything()
    with world.undone():
        restore(world.engine, world.without_team)
        without_team = read_everything()
    for request, answer in with_team.items():
        assert answer == without_team[request], request


def _onlookers(world, needs):
    """Who reads, and the team that they name."""
    theirs, own = world.private.team, world.public.other_team
    if needs in IN_TEAM:
        return [("other owner", theirs), ("other owner", own)]
    return [(who, theirs) for who in OUTSIDE_TEAM[needs] & {"stranger", "operator"}]


def _walk_team_route(world, name, allowed):
    method, path, operation = OPERATIONS[name]
    schemes = {scheme for choice in operation["security"] for scheme in choice}
    assert schemes == ({"session", "token"} if "write token" in allowed else {"session"})
    # A 403 would tell an outsider that the team exists.
    world.check_refused(OUTSIDERS, name, statuses=(401, 404))
    world.check_refused(world.clients.keys() - allowed - OUTSIDERS - {"invitee"}, name)
    if method != "GET":
        world.check_refused({"owner"}, name, csrf=False)

    # Another team's own address, with this team's ids under it.
    if path.count("{") > 1:
        others = {"other owner", "other token"}
        world.check_refused(others, name, statuses=(401, 404), team=world.public.other_team)
    else:
        world.check_harmless("other owner", name, team=world.public.other_team)

    for who in sorted(allowed):
        with nullcontext() if method == "GET" else world.undone():
            answer = world.ask(who, name)
        assert answer.is_success, (who, answer.text)
        assert answer.headers["Cache-Control"] == "no-store"


def _walk_route_with_proof(world, name):
    forged = world.calls[name].forged
    world.check_refused(OUTSIDERS | {"viewer"}, name, statuses=(400, 401, 403, 404), body=forged)
    answer = world.ask("invitee", name)
    assert answer.is_success, answer.text


def _walk_outer_route(world, name, allowed):
    call = world.calls[name]
    for who in sorted(allowed):
        answer = world.check_harmless(who, name)
        assert answer.is_success, (who, answer.text)
        assert call.needs is Needs.NOTHING or answer.headers["Cache-Control"] == "no-store"
        for params in call.prying:
            world.check_harmless(who, name, **params)
    refused = world.clients.keys() if call.needs is Needs.OPERATOR else OUTSIDERS
    world.check_refused(refused - allowed, name)
    if call.needs is not Needs.NOTHING and OPERATIONS[name][0] != "GET":
        world.check_refused({"operator"}, name, csrf=False)


def _all_of(answer):
    is_gzip = answer.headers.get("Content-Type") == "application/gzip"
    body = gzip.decompress(answer.content).decode() if is_gzip else answer.text
    headers = [pair for pair in answer.headers.items() if pair[0] != "x-request-id"]
    return f"{answer.status_code} {headers} {body}"
