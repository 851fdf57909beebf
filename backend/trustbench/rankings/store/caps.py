"""Whether a stored run is trusted, and which allowance it shares, as SQL."""

import sqlalchemy as sa

from trustbench.catalog import Subject
from trustbench.method.caps import VOTES
from trustbench.method.vocabulary import Cap
from trustbench.method.votes import TRUSTED_TIERS
from trustbench.runs.models import Device, Run


def is_trusted_run(subject: Subject) -> sa.ColumnElement[bool]:
    """Needs the run's `Device` joined."""
    tier = Run.tpm_tier if subject is Subject.TPM else Run.cpu_tier
    return Device.approved | tier.in_(TRUSTED_TIERS)


def cap_of_run(subject: Subject) -> sa.ColumnElement[str | None]:
    """Names the allowance that a run's votes share, if any. Needs the run's `Device` joined."""
    sender = sa.case((Run.sender_capped, Run.sender))
    trusted: sa.ColumnElement[str | None]
    if subject is Subject.TPM:
        trusted = sa.case((Run.cloud_tpm, f"{Cap.CLOUD_TPM}:" + sender))
    else:
        trusted = f"{Cap.TDX_MACHINE}:" + Run.tdx_machine
    return sa.case(
        (Device.approved, None),
        (is_trusted_run(subject), trusted),
        else_=f"{Cap.SENDER}:" + sender,
    )


def exceeds(
    count: sa.ColumnElement[int], cap: sa.SQLColumnExpression[str | None]
) -> sa.ColumnElement[bool]:
    return count > sa.case(VOTES, value=sa.func.split_part(cap, ":", 1))
