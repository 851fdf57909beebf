import pytest
import sqlalchemy as sa
from pydantic import ValidationError

from tests.support.accounts import PASSWORD, browser, make_team, make_user, signed_in
from tests.support.loopback import Answer, loopback_site
from tests.support.parts import trustbench
from tests.support.receivers import configure
from tests.support.sign_on import provider, visit_provider
from trustbench.accounts.models import Identity, User
from trustbench.settings import Settings

ADA = "ada@example.org"
COMPLETION = "/api/v1/sign-on/completion"


@pytest.fixture(scope="module")
def oidc():
    with provider() as settings:
        yield settings


@pytest.fixture(autouse=True)
def change(client, monkeypatch, oidc):
    configure(client, monkeypatch, **oidc)
    return lambda **settings: configure(client, monkeypatch, **settings)


def sign_on(visitor, email=ADA, invitation=None, **person):
    form = visit_provider(visitor, email, **person)
    return visitor.post(COMPLETION, json={**form, "invitation": invitation}).json()


def who(visitor):
    return visitor.get("/api/v1/session").json()["user"]


def password_works(client):
    form = {"email": ADA, "password": PASSWORD}
    return browser(client).post("/api/v1/session", json=form).is_success


def test_the_first_sign_on_makes_an_account_that_the_providers_id_finds_again(client):
    visitor = browser(client)
    user = sign_on(visitor, "Ada@Example.org", sub="7", name="Ada\nL")["user"]
    assert (user["email"], user["name"], user["has_password"]) == (ADA, "Ada L", False)
    assert who(visitor) == user
    assert sign_on(browser(client), "new@example.org", sub="7", verified="no")["user"] == user
    assert not password_works(client)


@pytest.mark.parametrize("verified", ["no", "unsaid"])
def test_an_unverified_address_links_and_makes_nothing(client, session, verified):
    make_user(session, ADA)
    for email in (ADA, "new@example.org"):
        visitor = browser(client)
        assert sign_on(visitor, email, verified=verified)["code"] == "unverified-address"
        assert who(visitor) is None
    assert session.scalars(sa.select(User.email)).all() == [ADA]
    assert session.scalars(sa.select(Identity)).all() == []
    assert password_works(client)


def test_an_operator_can_vouch_only_for_addresses_that_the_provider_is_silent_on(client, change):
    change(oidc_trust_addresses=True)
    assert sign_on(browser(client), verified="no")["code"] == "unverified-address"
    assert sign_on(browser(client), verified="unsaid")["user"]["email"] == ADA


def test_linking_shuts_out_whoever_signed_up_with_the_address(client, session):
    user = make_user(session, ADA)
    squatter = signed_in(client, session, user)
    assert sign_on(browser(client))["user"]["id"] == user.public_id
    assert who(squatter) is None
    assert not password_works(client)


def test_linking_while_signed_in_keeps_the_password(client, session):
    user = sign_on(signed_in(client, session, make_user(session, ADA)))["user"]
    assert (user["has_password"], user["has_sign_on"]) == (True, True)
    assert password_works(client)


def test_an_address_that_passes_to_someone_else_takes_no_account_along(client, database_url):
    sign_on(browser(client), sub="1")
    assert sign_on(browser(client), sub="2")["code"] == "other-identity"
    assert trustbench("operator", "unlink", ADA, database_url=database_url).exit_code == 0
    assert sign_on(browser(client), sub="2")["user"]["email"] == ADA


def test_closed_sign_up_admits_only_the_invited(client, session, change):
    change(signup="closed")
    owner = make_user(session)
    url = f"/api/v1/teams/{make_team(session, owner).public_id}/invitations"
    invited = signed_in(client, session, owner).post(url, json={"email": ADA, "role": "member"})
    token = invited.json()["url"].partition("#")[2]
    assert sign_on(browser(client))["code"] == "signup-closed"
    assert sign_on(browser(client), "eve@example.org", token)["code"] == "other-invitee"
    assert sign_on(browser(client), ADA, token)["user"]["email"] == ADA


def test_a_code_works_once_and_only_in_the_browser_that_asked_for_it(client):
    visitor, other = browser(client), browser(client)
    form = visit_provider(visitor, ADA)
    assert other.post(COMPLETION, json=form).json()["code"] == "stale-sign-on"
    own = visit_provider(other, "eve@example.org")
    assert other.post(COMPLETION, json=form).json()["code"] == "stale-sign-on"
    mixed = {"code": form["code"], "state": own["state"]}
    assert other.post(COMPLETION, json=mixed).json()["code"] == "sign-on-refused"

    again = browser(client, cookies=other.cookies)
    assert other.post(COMPLETION, json=own).status_code == 200
    assert again.post(COMPLETION, json=own).json()["code"] == "sign-on-refused"


def test_a_token_for_another_request_is_refused(client):
    refusal = sign_on(browser(client), request={"nonce": "another"})
    assert refusal["code"] == "sign-on-refused"
    assert "nonce" in refusal["detail"]


def test_a_wrong_secret_or_a_broken_provider_is_named(client, change):
    change(oidc_client_secret="wrong")
    assert "invalid_client" in sign_on(browser(client))["detail"]
    with loopback_site() as site:
        change(oidc_issuer=site.url)
        for answer, code in [
            (Answer(status=503), "provider-unavailable"),
            (Answer(b"<html>"), "provider-unavailable"),
            (Answer(b'{"issuer": "http://127.0.0.1/other"}'), "sign-on-refused"),
        ]:
            site.answers["/.well-known/openid-configuration"] = answer
            assert browser(client).post("/api/v1/sign-on").json()["code"] == code


def test_with_passwords_off_only_the_provider_lets_people_in(client, session, change):
    make_user(session, ADA)
    change(passwords=False)
    visitor = browser(client)
    visitor.headers["X-CSRF-Token"] = sign_on(visitor, "new@example.org")["csrf_token"]
    for path, form in {
        "session": {"email": ADA, "password": PASSWORD},
        "accounts": {"email": "eve@example.org", "name": "Eve", "password": PASSWORD},
        "account/password": {"password": PASSWORD, "new_password": PASSWORD},
        "password-resets": {"email": ADA},
        "password-resets/completion": {"token": "tbr_1", "new_password": PASSWORD},
    }.items():
        assert visitor.post(f"/api/v1/{path}", json=form).json()["code"] == "passwords-off", path
    assert visitor.post("/api/v1/account/deletion", json={}).status_code == 204


def test_an_account_that_has_a_password_is_not_deleted_without_it(client, session):
    ada = signed_in(client, session, make_user(session))
    assert ada.post("/api/v1/account/deletion", json={}).json()["code"] == "wrong-password"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"passwords": False}, "nobody could sign in"),
        ({"oidc_issuer": "https://id.example.org"}, "is needed with"),
        ({"oidc_issuer": "http://id.example.org", "oidc_client_id": "a"}, "https"),
    ],
)
def test_settings_that_cannot_work_are_refused_at_the_start(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        Settings(**settings)
