"""Signs a browser in and out, and tells it where it stands."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated

from fastapi import Depends, Request, Response

from trustbench.accounts import audit, identities, letters, logins, teams
from trustbench.accounts.dependencies import SettingsDep
from trustbench.accounts.mail import is_loopback
from trustbench.accounts.models import User
from trustbench.accounts.schemas import Account, SessionInfo, TeamInfo
from trustbench.web.dependencies import SessionDep


@dataclass
class Cookies:
    request: Request
    response: Response
    settings: SettingsDep

    def set(self, name: str, secret: str, lifetime: timedelta) -> None:
        url, public_url = self.request.url, self.settings.public_url
        # A proxy that ends TLS on the same machine also speaks plain HTTP to loopback.
        uses_tls = url.scheme == "https" or (public_url and public_url.scheme == "https")
        secure = bool(uses_tls) or not is_loopback(url.hostname or "")
        seconds = int(lifetime.total_seconds())
        self.response.set_cookie(
            name, secret, max_age=seconds, secure=secure, httponly=True, samesite="lax"
        )

    def clear(self, name: str) -> None:
        self.set(name, "", timedelta(0))


CookiesDep = Annotated[Cookies, Depends(Cookies)]


@dataclass
class Browser:
    request: Request
    cookies: CookiesDep
    session: SessionDep
    settings: SettingsDep

    def sign_in(self, user: User, lifetime: timedelta = logins.LIFETIME) -> SessionInfo:
        """Always with a new secret, so that a planted cookie gains nothing."""
        self._end_login()
        secret = logins.start(self.session, user, lifetime)
        self.cookies.set(logins.COOKIE, secret, lifetime)
        return self.describe(secret)

    def sign_out(self) -> None:
        self._end_login()
        self.cookies.clear(logins.COOKIE)

    def act_of(self, user: User) -> audit.Act:
        return audit.Act.of(self.request, user)

    def describe(self, secret: str | None) -> SessionInfo:
        settings, issuer = self.settings, self.settings.oidc_issuer
        info = SessionInfo(
            signup_open=settings.signup == "open",
            sends_mail=letters.can_send(settings),
            passwords=settings.passwords,
            sign_on=settings.oidc_name if issuer else None,
        )
        if secret and (user := logins.user_of(self.session, secret)):
            info.user = Account(
                id=user.public_id,
                email=user.email,
                name=user.name,
                operator=user.is_operator,
                has_password=settings.passwords and user.password_hash is not None,
                has_sign_on=issuer is not None and identities.is_linked(self.session, issuer, user),
            )
            info.csrf_token = logins.csrf_token(secret)
            info.teams = [
                TeamInfo(id=team.public_id, name=team.name, role=role)
                for team, role in teams.of_user(self.session, user)
            ]
        return info

    def _end_login(self) -> None:
        if secret := self.request.cookies.get(logins.COOKIE):
            logins.end(self.session, secret)


BrowserDep = Annotated[Browser, Depends(Browser)]
