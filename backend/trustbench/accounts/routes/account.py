"""Signing up, in and out, and looking after one's account."""

from fastapi import BackgroundTasks, Depends, Response

from trustbench.accounts import invitations, letters, rates, users
from trustbench.accounts.access import CookieDep, UserDep
from trustbench.accounts.browser import BrowserDep
from trustbench.accounts.dependencies import SettingsDep
from trustbench.accounts.routing import private_router
from trustbench.accounts.schemas import (
    DeletionForm,
    LoginForm,
    NameForm,
    PasswordChangeForm,
    ResetForm,
    ResetRequestForm,
    SessionInfo,
    SignupForm,
)
from trustbench.limits.addresses import AddressDep
from trustbench.limits.limiter import LimiterDep, per_address
from trustbench.problems import Problem
from trustbench.web.dependencies import EngineDep, SessionDep

router = private_router(tags=["accounts"])


def _limit_password_checks(limiter: LimiterDep, cookie: CookieDep) -> None:
    if cookie:
        limiter.spend(rates.PASSWORD_CHECKS_BY_SESSION, cookie)


def _require_passwords(settings: SettingsDep) -> None:
    if not settings.passwords:
        detail = f"This instance takes no passwords. Sign in with {settings.oidc_name}."
        raise Problem(403, "passwords-off", detail)


_PASSWORDS_ON = Depends(_require_passwords)


@router.get("/session", openapi_extra={"security": [{}]})
def get_session(browser: BrowserDep, cookie: CookieDep) -> SessionInfo:
    """Who is signed in. `user` is null for a stranger."""
    return browser.describe(cookie)


@router.post(
    "/session", dependencies=[_PASSWORDS_ON, Depends(per_address(rates.LOGINS_BY_ADDRESS))]
)
def sign_in(
    form: LoginForm,
    session: SessionDep,
    browser: BrowserDep,
    limiter: LimiterDep,
    address: AddressDep,
) -> SessionInfo:
    """Sets the session cookie."""
    limiter.spend(rates.LOGINS_BY_ADDRESS_AND_ACCOUNT, f"{address} {form.email}")
    limiter.spend(rates.LOGINS_BY_ACCOUNT, form.email)
    return browser.sign_in(users.authenticate(session, form.email, form.password))


@router.delete("/session", status_code=204)
def sign_out(_: UserDep, browser: BrowserDep) -> None:
    browser.sign_out()


@router.post(
    "/accounts",
    status_code=201,
    dependencies=[_PASSWORDS_ON, Depends(per_address(rates.SIGNUPS_BY_ADDRESS))],
)
def sign_up(
    form: SignupForm, session: SessionDep, settings: SettingsDep, browser: BrowserDep
) -> SessionInfo:
    """Makes an account and signs it in."""
    invitation = invitations.admit(session, settings, form.email, form.invitation)
    user = users.create(session, form.email, form.name, form.password)
    if invitation:
        invitations.accept(session, invitation, user, browser.act_of(user))
    return browser.sign_in(user)


@router.patch("/account")
def rename_account(
    form: NameForm, user: UserDep, browser: BrowserDep, cookie: CookieDep
) -> SessionInfo:
    user.name = form.name
    return browser.describe(cookie)


@router.post("/account/password", dependencies=[_PASSWORDS_ON, Depends(_limit_password_checks)])
def change_password(
    form: PasswordChangeForm, user: UserDep, session: SessionDep, browser: BrowserDep
) -> SessionInfo:
    """Ends every session, and starts a new one with a new `csrf_token`."""
    users.confirm_password(user, form.password)
    users.set_password(session, user, form.new_password)
    return browser.sign_in(user)


@router.post("/account/deletion", status_code=204, dependencies=[Depends(_limit_password_checks)])
def delete_account(
    form: DeletionForm,
    user: UserDep,
    session: SessionDep,
    settings: SettingsDep,
    browser: BrowserDep,
) -> None:
    """Also deletes the teams that have no other member. Refused to a shared team's only owner."""
    if settings.passwords and user.password_hash:
        users.confirm_password(user, form.password)
    users.delete(session, user, browser.act_of(user))
    browser.sign_out()


@router.post(
    "/password-resets",
    status_code=202,
    response_class=Response,
    dependencies=[_PASSWORDS_ON, Depends(per_address(rates.RESETS_BY_ADDRESS))],
)
def request_password_reset(
    form: ResetRequestForm,
    engine: EngineDep,
    settings: SettingsDep,
    limiter: LimiterDep,
    afterwards: BackgroundTasks,
) -> None:
    """Mails a link if the address has an account. The answer is the same either way."""
    if not letters.can_send(settings):
        detail = "This instance sends no mail. Ask its operator for a reset link."
        raise Problem(409, "no-mail", detail)
    limiter.spend(rates.RESETS_BY_ACCOUNT, form.email)
    afterwards.add_task(letters.send_reset, engine, settings, form.email)


@router.post("/password-resets/completion", dependencies=[_PASSWORDS_ON])
def reset_password(form: ResetForm, session: SessionDep, browser: BrowserDep) -> SessionInfo:
    """Sets the password, ends every session of the account and signs it in."""
    return browser.sign_in(users.finish_reset(session, form.token, form.new_password))
