"""Whether an endorsement key comes from a vendor that the operator trusts.

See docs/trust.md.
"""

from trustbench.trust.authorities.verdicts import EkVerdict, check_ek

__all__ = ["EkVerdict", "check_ek"]
