"""The job that turns runs into votes and standings."""

from trustbench.rankings.rollup.job import drain_pending, keep_up, rebuild

__all__ = ["drain_pending", "keep_up", "rebuild"]
