"""The stalls of a stored run."""

from collections.abc import Mapping

from sqlalchemy.orm import Session

from trustbench.catalog import Series
from trustbench.method.stalls import Stalls, find_stalls, is_stall, shows_stalls
from trustbench.runs.models import Document, Run, Summary
from trustbench.runs.reading import read_samples
from trustbench.runs.summaries import SeriesSummary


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
    document = session.get(Document, run.id)
    samples = read_samples(run.source, document.content()) if document else None
    return find_stalls(samples) if samples else None
