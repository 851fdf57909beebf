"""What a check of evidence concludes. All of it can be published."""

from trustbench.runs.vocabulary import Tier
from trustbench.trust.schemas import Witness
from trustbench.web.schema import Schema


class Proof(Schema):
    tier: Tier
    reasons: list[str]
    remedy: str | None = None


class Findings(Schema):
    tpm: Proof
    cpu: Proof
    witness: Witness
