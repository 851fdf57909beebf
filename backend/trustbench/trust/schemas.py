"""What the trust routes answer. Nothing here may identify hardware."""

from datetime import datetime
from typing import Literal

from trustbench.catalog import Subject
from trustbench.runs.vocabulary import RunStatus, Tier
from trustbench.trust.vocabulary import WitnessStatus
from trustbench.web.schema import Schema


class SuiteTier(Schema):
    suite: str
    subject: Subject
    """The task suite appears twice where it has both TPM and CPU series."""
    tier: Tier
    reasons: list[str]
    """Sentences that say why the tier is what it is."""
    remedy: str | None
    """What keeps the tier from being higher, and who can change that, where it is known."""


class WitnessedQuote(Schema):
    claimed_ms: float
    chip_ms: int
    """Time on the chip's clock from the quote before, or to the next: whichever is nearer.
    Where a coarse clock is judged by sums, the mean over the quote's stretch."""
    agrees: bool | None
    """Null where the quote was not judged."""


class Witness(Schema):
    """The samples of `tpm.quote.ecdsa-p256` against the TPM's own signed clock."""

    status: WitnessStatus
    reason: str
    quotes: list[WitnessedQuote]
    """In time order. Empty where there is no valid chain of two quotes or more."""


class RunTrust(Schema):
    id: str
    evidence: Literal["none", "pending", "checked"]
    """While `pending`, a check is due and the rest may change."""
    suites: list[SuiteTier]
    witness: Witness


class Standing(Schema):
    """What a host may know of its own run, public or not."""

    status: RunStatus
    needs_activation: bool
    """The run's attestation key is not yet known to live in a TPM."""
    trust: RunTrust


class Challenge(Schema):
    """The parameters of TPM2_ActivateCredential, in base64 and without their size fields."""

    id: str
    credential: str
    encrypted_seed: str
    expires_at: datetime
