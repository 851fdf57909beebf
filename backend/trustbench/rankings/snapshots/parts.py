"""The parts of a snapshot that can be withdrawn, and what is left without them.

A figure is never worked out again, because then a citation would change. It is there or it is not.
"""

import hashlib
from collections.abc import Collection, Iterator
from typing import NamedTuple

from trustbench.catalog import Series
from trustbench.method import score
from trustbench.method.vocabulary import View
from trustbench.rankings.pages.compare.comparison import comparison_title
from trustbench.rankings.schemas import (
    Board,
    BoardRow,
    ComparedSubject,
    ComparedValue,
    ComparisonTable,
    NearestComparison,
    SeriesInfo,
)
from trustbench.rankings.snapshots.schemas import Frozen

_NO_HEADLINE = "Some of these figures have been withdrawn, and the conclusion with them."


class Part(NamedTuple):
    """A subject's figures in one pool and view, or all that is shown of one run."""

    subject: str
    pool: str | None = None
    """Its label."""
    view: View | None = None

    @property
    def id(self) -> str:
        """Outlives the figures, so it names nothing."""
        return hashlib.sha256("\n".join(each or "" for each in self).encode()).hexdigest()[:16]


def parts_of(frozen: Frozen) -> Iterator[tuple[Part, str | None]]:
    """Each with a series that it has a figure for. Cited figures rest on no run."""
    if board := frozen.board:
        for row in board.rows:
            if not row.citation:
                yield _part(row.subject, row), _key(board)
            if row.community:
                yield _community(row), _key(board)
    for table in _tables(frozen):
        for index, subject in enumerate(table.subjects):
            yield from ((part, None) for part in _named_runs(subject))
            for series in table.series:
                if (value := series.values[index]) and not value.citation:
                    yield _part(subject.key, value), _key(series)


def withdraw(frozen: Frozen, gone: Collection[str]) -> None:
    """Takes out the parts with these ids, and whatever would give their figures away."""
    if frozen.board:
        _from_board(frozen.board, gone)
    for table in _tables(frozen):
        _from_table(table, gone)
    comparison = frozen.comparison
    if comparison and comparison.nearest:
        # Its reason names the subjects, and the main headline may quote its own.
        if comparison.headline == _NO_HEADLINE:
            comparison.nearest.reason = "These cited figures came nearest."
        if comparison.nearest.headline == _NO_HEADLINE:
            comparison.headline = _NO_HEADLINE


def _from_board(board: Board, gone: Collection[str]) -> None:
    kept = [row for row in board.rows if _part(row.subject, row).id not in gone]
    if len(kept) < len(board.rows):
        board.rows, board.headline = kept, _NO_HEADLINE
    for row in kept:
        if _community(row).id in gone:
            row.community = None


def _from_table(table: ComparisonTable, gone: Collection[str]) -> None:
    base = [subject.key for subject in table.subjects].index(table.baseline)
    for index, subject in enumerate(table.subjects):
        lost = [
            series
            for series in table.series
            if (value := series.values[index]) and _part(subject.key, value).id in gone
        ]
        for series in lost:
            series.values[index] = None
            for other in filter(None, series.values if index == base else ()):
                other.ratio, other.tied = None, False
        if any(part.id in gone for part in _named_runs(subject)):
            subject.capability_sheet = subject.specification = None
        is_void = lost and not any(series.values[index] for series in table.series)
        if is_void or Part(subject.key).id in gone:
            table.subjects[index] = _nameless(subject, index)
        if lost or table.subjects[index] is not subject:
            table.headline = _NO_HEADLINE
            for other_subject in table.subjects if index == base else [subject]:
                other_subject.finding = None
    if table.headline == _NO_HEADLINE:
        table.series = [series for series in table.series if any(series.values)]
        table.baseline = table.subjects[base].key
        table.imprint.title = comparison_title(table.subjects)
        if isinstance(table, NearestComparison):
            table.reason = "These cited figures came nearest."


def _nameless(subject: ComparedSubject, index: int) -> ComparedSubject:
    return ComparedSubject(
        key=f"withdrawn:{index}",
        kind=subject.kind,
        name="(withdrawn)",
        class_="unknown",
        platform=None,
        firmware=None,
        capability_sheet=None,
    )


def _tables(frozen: Frozen) -> list[ComparisonTable]:
    comparison = frozen.comparison
    return list(filter(None, (comparison, comparison and comparison.nearest)))


def _named_runs(subject: ComparedSubject) -> Iterator[Part]:
    if subject.kind == "run":
        yield Part(subject.key)
    if subject.specification and subject.specification.run_id:
        yield Part(f"run:{subject.specification.run_id}")


def _part(subject: str, figure: BoardRow | ComparedValue) -> Part:
    return Part(subject, figure.pool.label if figure.pool else None, figure.view)


def _community(row: BoardRow) -> Part:
    return _part(row.subject, row)._replace(view="community")


def _key(series: SeriesInfo) -> str:
    is_score = series.metric == score.NAME
    return score.NAME if is_score else Series.of(series.metric, series.params).key
