"""Finds a chain from an EK certificate to an authority."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from trustbench.trust.authorities.certificates import Certificate, Name

MAX_ISSUERS = 8
"""Above the EK certificate. Intel's chips alone hold three, below the vendor's own."""
MAX_SIGNATURE_CHECKS = 64


@dataclass(frozen=True)
class Anchor:
    certificate: Certificate
    vendor: str


@dataclass(frozen=True)
class Search:
    chain: tuple[Certificate, ...] = ()
    """From the EK certificate to the authority, or empty if there is no such chain."""
    obstacle: str | None = None
    """Why the most promising issuer would not do."""
    furthest: Certificate | None = None
    """The last certificate of the longest chain that reached no authority."""


def find_chain(
    leaf: Certificate,
    vendor: str,
    anchors_named: Callable[[Name], Sequence[Anchor]],
    intermediates_for: Callable[[Certificate], Sequence[Certificate]],
    now: datetime,
) -> Search:
    """Breadth first. Only an anchor of `vendor` ends a chain, never a self-signed intermediate."""
    chains: deque[tuple[Certificate, ...]] = deque([(leaf,)])
    seen = {leaf.der}
    obstacle = None
    chain: tuple[Certificate, ...] = (leaf,)
    checks = 0

    def accepts(chain: tuple[Certificate, ...], issuer: Certificate) -> bool:
        nonlocal obstacle, checks
        checks += 1
        if checks > MAX_SIGNATURE_CHECKS:
            obstacle = "its chain has too many possible issuers"
        elif not chain[-1].is_signed_by(issuer):
            obstacle = obstacle or "a signature in its chain is wrong or too weak"
        elif objection := _objection(chain, issuer, now):
            obstacle = objection
        else:
            return True
        return False

    while chains:
        chain = chains.popleft()
        for anchor in anchors_named(chain[-1].issuer):
            if accepts(chain, anchor.certificate):
                if anchor.vendor == vendor:
                    return Search((*chain, anchor.certificate))
                obstacle = f"its authority is trusted for {anchor.vendor} only"
        for issuer in intermediates_for(chain[-1]) if len(chain) < MAX_ISSUERS else ():
            is_candidate = issuer.subject.key == chain[-1].issuer.key and issuer.der not in seen
            if is_candidate and accepts(chain, issuer):
                seen.add(issuer.der)
                chains.append((*chain, issuer))
    return Search(obstacle=obstacle, furthest=chain[-1])


def _objection(chain: tuple[Certificate, ...], issuer: Certificate, now: datetime) -> str | None:
    if not issuer.may_issue:
        return "an issuer in its chain may not sign certificates"
    if issuer.max_path_length is not None and len(chain) - 1 > issuer.max_path_length:
        return "its chain is longer than an issuer allows"
    if issuer.has_unknown_critical:
        return "an issuer in its chain has an unknown critical extension"
    if issuer.not_before > now:
        return "an issuer in its chain is not valid yet"
    # A chip cannot renew its certificate, so what counts is the day on which it was issued.
    if issuer.not_after < chain[0].not_before:
        return "an issuer in its chain had expired before it was issued"
    return None
