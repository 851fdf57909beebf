"""Whether a TDX quote vouches for a run. See docs/trust.md."""

from trustbench.trust.tdx.verdicts import QuoteVerdict, check_quote

__all__ = ["QuoteVerdict", "check_quote"]
