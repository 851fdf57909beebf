"""Talks to the OpenID Connect provider: the authorization code flow with PKCE, through Authlib.

Nothing is kept between its two steps. The state, nonce and code verifier all derive from one secret
in the browser's cookie, so any API process can finish what another began.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import (
    BaseApp,
    FrameworkIntegration,
    OAuth2Mixin,
    OpenIDMixin,
)
from authlib.integrations.httpx_client import OAuth2Client
from authlib.oidc.discovery import get_well_known_url

from trustbench.accounts.credentials import derive, same
from trustbench.problems import Problem
from trustbench.settings import Settings

_TIMEOUT_SECONDS = 5

_log = logging.getLogger(__name__)


class Person(NamedTuple):
    """What the provider says of whoever signed on."""

    issuer: str
    subject: str
    verified_email: str | None
    name: str


class _Client(OAuth2Mixin[httpx2.Response], OpenIDMixin, BaseApp[httpx2.Response]):
    client_cls = OAuth2Client


def authorization_url(settings: Settings, secret: str, redirect_uri: str) -> str:
    with _provider(settings) as client:
        derived = {name: derive(secret, name) for name in ("state", "nonce", "code_verifier")}
        return str(client.create_authorization_url(redirect_uri, **derived)["url"])


def redeem(
    settings: Settings, secret: str | None, redirect_uri: str, code: str, state: str
) -> Person:
    if not secret or not same(state, derive(secret, "state")):
        detail = "This sign-on took too long, or began in another browser or tab. Start again."
        raise Problem(400, "stale-sign-on", detail)
    with _provider(settings) as client:
        verifier = derive(secret, "code_verifier")
        token = client.fetch_access_token(redirect_uri, code=code, code_verifier=verifier)
        claims = client.parse_id_token(token, nonce=derive(secret, "nonce"))
        if claims is None:
            raise AuthlibBaseError("missing_id_token")
        # A provider may keep the address out of the ID token, or only whether it is verified.
        if "email_verified" not in claims and "userinfo_endpoint" in client.server_metadata:
            more = client.userinfo(token={**token, "userinfo": claims})
            claims = more if "email" in more else claims
        return Person(
            issuer=str(settings.oidc_issuer),
            subject=str(claims["sub"]),
            verified_email=_verified_email(claims, settings),
            name=str(claims.get("name") or ""),
        )


def _verified_email(claims: dict[str, Any], settings: Settings) -> str | None:
    verified = claims.get("email_verified", settings.oidc_trust_addresses)
    # Some providers send the claim as text.
    return str(claims["email"]) if verified in (True, "true") and claims.get("email") else None


@contextmanager
def _provider(settings: Settings) -> Iterator[_Client]:
    """Its description and keys are fetched afresh, so a change to either needs no restart."""
    if settings.oidc_issuer is None:
        raise Problem(409, "no-sign-on", "This instance has no single sign-on.")
    try:
        client = _Client(
            FrameworkIntegration("oidc"),
            client_id=settings.oidc_client_id,
            client_secret=settings.oidc_client_secret,
            server_metadata_url=get_well_known_url(settings.oidc_issuer, external=True),
            client_kwargs={
                "scope": "openid email profile",
                "code_challenge_method": "S256",
                "timeout": _TIMEOUT_SECONDS,
            },
        )
        client.load_server_metadata()
        yield client
    except AuthlibBaseError as error:
        _log.warning("Single sign-on failed: %s", error)
        detail = f"Single sign-on failed ({str(error)[:300]}). Start again, or tell the operator."
        raise Problem(401, "sign-on-refused", detail) from None
    except (httpx2.HTTPError, ValueError, RuntimeError) as error:
        _log.warning("The sign-on provider gave no usable answer: %r", error)
        detail = "The sign-on provider gave no usable answer. Try again, or tell the operator."
        raise Problem(502, "provider-unavailable", detail) from None
