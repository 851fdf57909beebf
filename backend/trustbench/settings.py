"""Configuration, read from `TRUSTBENCH_*` environment variables."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    AnyUrl,
    DirectoryPath,
    Field,
    FilePath,
    HttpUrl,
    IPvAnyNetwork,
    UrlConstraints,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

FLEET_RUNS_PER_DAY = 25_000
"""Room for 5,000 hosts that measure every six hours."""

_EXAMPLE = "a PostgreSQL address, such as postgresql://user:password@host/trustbench"

_SmtpUrl = Annotated[
    AnyUrl, UrlConstraints(allowed_schemes=["smtp", "smtps", "smtp+plain"], host_required=True)
]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TRUSTBENCH_", env_ignore_empty=True, frozen=True)

    database_url: str | None = Field(default=None, repr=False)
    """Such as `postgresql://user:password@host/trustbench`. The separate parts need it."""

    data_dir: Path | None = None
    """The folder of an embedded database, for commands run without a `database_url`."""

    broker_url: str | None = Field(default=None, repr=False)
    """Celery's broker, such as `redis://host/0`. Without one, messages go through the database."""

    public_url: HttpUrl | None = None
    """Where people reach this instance. Without one, links follow the request's Host header."""

    signup: Literal["open", "closed"] = "open"
    """Closed, only the invited can make an account."""

    oidc_issuer: str | None = None
    """The OpenID Connect provider. Without one, there is no single sign-on."""

    oidc_client_id: str | None = None
    """This instance's id at that provider."""

    oidc_client_secret: str | None = Field(default=None, repr=False)
    """This instance's secret at that provider."""

    oidc_name: str = "single sign-on"
    """Completes the button "Sign in with"."""

    oidc_trust_addresses: bool = False
    """Counts an address as verified where the provider does not say whether it is."""

    passwords: bool = True
    """`off` leaves single sign-on as the only way in."""

    smtp_url: _SmtpUrl | None = Field(default=None, repr=False)
    """The mail server, such as `smtp://user:password@host:587`. Without one, no mail is sent.
    `smtp` uses STARTTLS except to loopback, `smtps` uses TLS, and `smtp+plain` uses none.
    Percent-encode the password."""

    mail_from: str | None = Field(default=None, pattern=r"^[^\r\n]+@[^\r\n]+$")
    """The sender of mail. Without one, `trustbench@` the host of `public_url`."""

    webhook_networks: Annotated[tuple[IPvAnyNetwork, ...], NoDecode] = ()
    """Private networks that webhooks may reach all the same, such as `10.1.0.0/16,fd00::/8`."""

    dashboard_dir: Path | None = None
    """A built dashboard to serve instead of the one that came with this package."""

    agents_dir: DirectoryPath | None = None
    """Builds of the agent to offer for download. Without it, the one that is installed here."""

    dumps_kept: int = Field(default=3, ge=1)
    """How many daily dumps stay available."""

    page_cache_mb: int = Field(default=16, ge=0)
    """What each API process may keep of public pages. 0 keeps none."""

    max_snapshots: int = Field(default=20_000, ge=0)
    """How many cited boards and comparisons are kept. Past it, no more can be cited."""

    intel_ek_url: HttpUrl | None = None
    """Where workers ask for the EK certificate of an Intel TPM that holds none."""

    intel_issuer_urls: Annotated[tuple[HttpUrl, ...], NoDecode] = ()
    """Folders in which workers look for the issuing authority of an Intel TPM."""

    amd_ek_url: HttpUrl | None = None
    """Where workers ask for the EK certificates and intermediates of AMD TPMs."""

    pccs_url: HttpUrl | None = None
    """Where workers get collateral for TDX quotes. Without one, no quote is verified."""

    pccs_certificate: FilePath | None = None
    """The PCCS's own TLS certificate, or its authority's, in place of the system's roots."""

    tdx_root: FilePath | None = None
    """A certificate that TDX quotes must chain to, in place of Intel's root."""

    rate_limits: bool = True
    """`off` lifts the rate limits, and the cap on the votes from one address."""

    fleet_runs_per_day: int = Field(default=FLEET_RUNS_PER_DAY, ge=1)
    """What one team, and all teams behind one address, may send. A large run counts as several."""

    trusted_proxies: Annotated[tuple[IPvAnyNetwork, ...], NoDecode] = ()
    """Addresses and networks whose X-Forwarded-For and X-Forwarded-Proto are believed."""

    log_format: Literal["text", "json"] = "text"
    """`json` writes each event as one line of JSON."""

    metrics_token: str | None = Field(default=None, min_length=16, repr=False)
    """The bearer token that opens `/metrics`. Without one, that address is not served."""

    @field_validator("trusted_proxies", "webhook_networks", "intel_issuer_urls", mode="before")
    @classmethod
    def _split(cls, proxies: object) -> object:
        return proxies.replace(",", " ").split() if isinstance(proxies, str) else proxies

    @field_validator("database_url")
    @classmethod
    def _is_postgresql(cls, url: str | None) -> str | None:
        with suppress(ArgumentError, ValueError):
            if url is None or make_url(url).get_backend_name() in ("postgres", "postgresql"):
                return url
        raise ValueError(f"must be {_EXAMPLE}")

    @field_validator("oidc_issuer")
    @classmethod
    def _is_protected(cls, issuer: str | None) -> str | None:
        if issuer is None or re.match(
            r"https://.|http://(localhost|127\.0\.0\.1)(:\d+)?(/|$)", issuer
        ):
            return issuer
        raise ValueError("must begin with https://, unless it is on this machine")

    @field_validator("oidc_client_id")
    @classmethod
    def _comes_with_issuer(cls, client_id: str | None, info: ValidationInfo) -> str | None:
        if client_id is None and info.data.get("oidc_issuer"):
            raise ValueError("is needed with TRUSTBENCH_OIDC_ISSUER")
        return client_id

    @field_validator("passwords")
    @classmethod
    def _leaves_a_way_in(cls, passwords: bool, info: ValidationInfo) -> bool:
        if not passwords and not info.data.get("oidc_issuer"):
            raise ValueError("cannot be off without TRUSTBENCH_OIDC_ISSUER: nobody could sign in")
        return passwords

    def require_database_url(self) -> str:
        if self.database_url is None:
            raise SettingError(
                f"Set TRUSTBENCH_DATABASE_URL to {_EXAMPLE}, or use `trustbench up`."
            )
        return self.database_url


class SettingError(Exception):
    pass
