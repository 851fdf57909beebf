"""The constants that the method page, and notes on other pages, quote."""

from trustbench.catalog import floors
from trustbench.method import caps, intervals, selection, ties, votes
from trustbench.rankings.schemas import MAX_SUBJECTS, Method
from trustbench.rankings.store.traits import TRAITS


def describe_method() -> Method:
    return Method(
        recent_runs=votes.RECENT_RUNS,
        devices_for_interval=intervals.MIN_DEVICES,
        confidence=intervals.CONFIDENCE,
        polling_gap_ms=ties.POLLING_GAP_MS,
        max_subjects=MAX_SUBJECTS,
        trusted_platforms_to_rank=selection.TRUSTED_TO_RANK,
        caps=caps.VOTES,
        floors=dict(floors()),
        traits=[trait.name for trait in TRAITS],
    )
