"""Single sign-on. The provider sends the browser back to the dashboard, which completes it here."""

from datetime import timedelta
from typing import Annotated

from fastapi import Depends, Request

from trustbench.accounts import identities, invitations, logins, oidc, rates, users
from trustbench.accounts.access import CookieDep
from trustbench.accounts.browser import BrowserDep, CookiesDep
from trustbench.accounts.credentials import new_secret
from trustbench.accounts.dependencies import SettingsDep
from trustbench.accounts.routing import private_router
from trustbench.accounts.schemas import SessionInfo, SignOnForm, SignOnStart
from trustbench.limits.limiter import per_address
from trustbench.web.dependencies import SessionDep, SiteUrlDep

_COOKIE = "trustbench_sign_on"
_TIME_AT_PROVIDER = timedelta(minutes=15)
_RETURN_PAGE = "/sign-on"
_LIMITED = [Depends(per_address(rates.SIGN_ONS_BY_ADDRESS))]

router = private_router(prefix="/sign-on", tags=["accounts"])


@router.post("", dependencies=_LIMITED)
def start_sign_on(settings: SettingsDep, site_url: SiteUrlDep, cookies: CookiesDep) -> SignOnStart:
    """Sets a cookie that ties the sign-on to this browser."""
    secret = new_secret("tbo_")
    url = oidc.authorization_url(settings, secret, site_url + _RETURN_PAGE)
    cookies.set(_COOKIE, secret, _TIME_AT_PROVIDER)
    return SignOnStart(url=url)


def _person(
    form: SignOnForm, request: Request, settings: SettingsDep, site_url: SiteUrlDep
) -> oidc.Person:
    """Comes before the transaction, so that a slow provider holds no database connection."""
    secret = request.cookies.get(_COOKIE)
    return oidc.redeem(settings, secret, site_url + _RETURN_PAGE, form.code, form.state)


@router.post("/completion", dependencies=_LIMITED)
def finish_sign_on(
    person: Annotated[oidc.Person, Depends(_person)],
    form: SignOnForm,
    session: SessionDep,
    settings: SettingsDep,
    browser: BrowserDep,
    cookie: CookieDep,
) -> SessionInfo:
    """Sets the session cookie. The first time, a verified address finds or makes the account."""
    user = identities.find(session, person)
    if user is None:
        email = identities.address_of(person)
        user = users.find(session, email)
        if user is None:
            invitations.admit(session, settings, email, form.invitation)
            user = users.create(session, email, identities.name_of(person), None)
        is_signed_in = cookie is not None and logins.user_of(session, cookie) is user
        identities.link(session, person, user, keep_password=is_signed_in)
    browser.cookies.clear(_COOKIE)
    return browser.sign_in(user, logins.SIGN_ON_LIFETIME)
