"""Signs a browser in and out, and tells it where it stands."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request, Response

from trustbench.accounts import audit, letters, logins, teams
from trustbench.accounts.dependencies import SettingsDep
from trustbench.accounts.mail import is_loopback
from trustbench.accounts.models import User
from trustbench.accounts.schemas import Account, SessionInfo, TeamInfo
from trustbench.web.dependencies import SessionDep


@dataclass
class Browser:
    request: Request
    response: Response
    session: SessionDep
    settings: SettingsDep

    def sign_in(self, user: User) -> SessionInfo:
        """Always with a new secret, so that a planted cookie gains nothing."""
        self._end_login()
        secret = logins.start(self.session, user)
        self._set_cookie(secret, int(logins.LIFETIME.total_seconds()))
        return self.describe(secret)

    def sign_out(self) -> None:
        self._end_login()
        self._set_cookie("", 0)

    def act_of(self, user: User) -> audit.Act:
        return audit.Act.of(self.request, user)

    def describe(self, secret: str | None) -> SessionInfo:
        info = SessionInfo(
            signup_open=self.settings.signup == "open", sends_mail=letters.can_send(self.settings)
        )
        if secret and (user := logins.user_of(self.session, secret)):
            info.user = Account(
                id=user.public_id, email=user.email, name=user.name, operator=user.is_operator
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

    def _set_cookie(self, secret: str, seconds: int) -> None:
        url, public_url = self.request.url, self.settings.public_url
        # A proxy that ends TLS on the same machine also speaks plain HTTP to loopback.
        uses_tls = url.scheme == "https" or (public_url and public_url.scheme == "https")
        secure = bool(uses_tls) or not is_loopback(url.hostname or "")
        self.response.set_cookie(
            logins.COOKIE, secret, max_age=seconds, secure=secure, httponly=True, samesite="lax"
        )


BrowserDep = Annotated[Browser, Depends(Browser)]
