"""The stalls of a stored run."""

import threading
from collections.abc import Mapping

from sqlalchemy.orm import Session

from trustbench.catalog import Series
from trustbench.method.stalls import Stalls, find_stalls, is_stall, shows_stalls
from trustbench.runs.models import Run, Summary
from trustbench.runs.queries import kept_document
from trustbench.runs.reading import read_samples
from trustbench.runs.summaries import SeriesSummary

# Several pages ask, and the largest run's samples take 35 MB.
_ONE_AT_A_TIME = threading.Lock()


def stalls_of(
    session: Session, run: Run, summary: Summary, custom: Mapping[str, SeriesSummary] | None = None
) -> Stalls | None:
    """None without samples of a TPM command, since nothing can be said then."""
    by_series = {**summary.by_series(), **(custom or {})}.items()
    commands = [each for key, each in by_series if shows_stalls(Series.from_key(key))]
    if not commands:
        return None
    # The extremes clear nearly every run, whose samples then need not be read.
    if not any(is_stall(each.max_ms, each.min_ms) for each in commands):
        return Stalls([])
    with _ONE_AT_A_TIME:
        return _from_samples(session, run)


def _from_samples(session: Session, run: Run) -> Stalls | None:
    document = kept_document(session, run)
    samples = read_samples(run.source, document.content()) if document else None
    return find_stalls(samples) if samples else None
