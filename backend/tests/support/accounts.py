"""Builds users, teams and their clients. Each builder commits."""

import functools
import itertools

from fastapi.testclient import TestClient

from trustbench.accounts import logins, passwords, teams, tokens
from trustbench.accounts.models import Membership, Role, Scope, User

PASSWORD = "correct horse battery"

_numbers = itertools.count(1)
_hash_once = functools.cache(passwords.hash_password)


def make_user(session, email=None, *, name="Ada", operator=False):
    user = User(
        email=email or f"user{next(_numbers)}@example.org",
        name=name,
        password_hash=_hash_once(PASSWORD),
        is_operator=operator,
    )
    session.add(user)
    session.commit()
    return user


def make_team(session, owner=None, name="Platform"):
    team = teams.create(session, owner or make_user(session), name)
    session.commit()
    return team


def add_member(session, team, user=None, role="member"):
    user = user or make_user(session)
    session.add(Membership(team_id=team.id, user_id=user.id, role=Role(role)))
    session.commit()
    return user


def make_token(session, team, user, *scopes, name="CI", **options):
    _, secret = tokens.create(session, team, user, name, map(Scope, scopes or ["read"]), **options)
    session.commit()
    return secret


def browser(client, /, base_url="https://testserver", **options):
    """Another client of the same service, with cookies of its own."""
    return TestClient(client.app, base_url=base_url, **options)


def signed_in(client, session, user):
    secret = logins.start(session, user)
    session.commit()
    headers = {"X-CSRF-Token": logins.csrf_token(secret)}
    return browser(client, headers=headers, cookies={logins.COOKIE: secret})


def with_token(client, token):
    return browser(client, headers={"Authorization": f"Bearer {token}"})
