"""For a subject that shares no operation with the others: the nearest thing that can be compared.

The imported runs have no virtual TPM, and none of the operations that are published for one.
Such a subject meets others only in cited figures, perhaps those of a relative.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.catalog import Subject
from trustbench.method.selection import is_trusted, trusted_or_all
from trustbench.method.wording import listed
from trustbench.rankings import shapes
from trustbench.rankings.pages.compare.subjects import Results
from trustbench.rankings.schemas import MAX_SUBJECTS, ComparedSubject
from trustbench.rankings.store.platforms import cited_figures, platforms_by_id
from trustbench.references.models import CitedFigureRow
from trustbench.runs.schemas import PlatformOut

_MOST_NAMED = 3


class Proposal(NamedTuple):
    keys: list[str]
    """The baseline first."""
    series: set[str]
    reason: str


def propose(session: Session, subjects: Sequence[Results], base: int) -> Proposal | None:
    """Unproven runs have no say in whether there is one, so they cannot make it vanish."""
    firm = [_firm_series(results) for results in subjects]
    alone = [
        index
        for index, own in enumerate(firm)
        if not any(own & other for position, other in enumerate(firm) if position != index)
        if not (own and len(subjects) == 1)
    ]
    if not alone:
        return None
    cited = cited_figures(session, sa.not_(CitedFigureRow.historical | CitedFigureRow.disputed))
    platforms = platforms_by_id(session, (row.platform_id for row in cited))
    published = {
        index: subjects[index].cited
        or [row for row in cited if row.platform_id in subjects[index].platform_ids]
        for index in alone
        if subjects[index].subject.kind != "run"
        if not any(map(is_trusted, subjects[index].standings))
    }
    stranded = {index: rows for index, rows in published.items() if rows}
    if not stranded:
        return None
    # Of several, a virtual TPM decides what is compared: it is the one with no other figures.
    needy = min(stranded, key=lambda index: (subjects[index].subject.class_ != "virtual", index))
    series = {row.series for row in stranded[needy]}
    relevant = [row for row in cited if row.series in series]

    keys = []
    stands_for: dict[tuple[str, str], list[str]] = defaultdict(list)
    for index in sorted(set(range(len(subjects))) - {needy}, key=lambda i: (i != base, i)):
        results, subject = subjects[index], subjects[index].subject
        if series & (firm[index] | {s.setting.series for s in trusted_or_all(results.standings)}):
            keys.append(subject.key)
        elif row := _stand_in(results, relevant, platforms):
            keys.append(shapes.cited_subject(row))
            stand_in = platforms[row.platform_id]
            if not subject.platform or subject.platform.id != stand_in.id:
                stands_for[stand_in.name, _kinship(subject, stand_in)].append(subject.name)
    own = sorted({shapes.cited_subject(row) for row in stranded[needy]})
    keys = list(dict.fromkeys([*keys, *own]))[:MAX_SUBJECTS]
    if set(keys) <= {results.subject.key for results in subjects}:
        return None
    sentences = [
        f"For {subjects[needy].subject.name}, only these operations have published figures.",
        *(
            f"{name} stands in for {listed(others, _MOST_NAMED)}{kin}."
            for (name, kin), others in stands_for.items()
        ),
    ]
    return Proposal(keys, series, " ".join(sentences))


def _firm_series(results: Results) -> set[str]:
    named = results.subject.kind == "run"
    measured = {s.setting.series for s in results.standings if named or is_trusted(s)}
    return measured | {row.series for row in results.cited}


def _stand_in(
    results: Results, cited: Sequence[CitedFigureRow], platforms: Mapping[str, PlatformOut]
) -> CitedFigureRow | None:
    """A figure of the subject's own platform, or else of its family, or else of its class."""
    own = results.subject.platform
    sort = (own.kind if own else Subject.TPM, results.subject.class_)

    def distance(row: CitedFigureRow) -> tuple[bool, bool]:
        related = own and own.family == platforms[row.platform_id].family
        return row.platform_id not in results.platform_ids, not related

    alike = {id_ for id_, each in platforms.items() if (each.kind, each.platform_class) == sort}
    return min((row for row in cited if row.platform_id in alike), key=distance, default=None)


def _kinship(subject: ComparedSubject, stand_in: PlatformOut) -> str:
    if not subject.platform:
        return ""
    shared = "family" if subject.platform.family == stand_in.family else "class"
    return f" (only their {shared} is the same)"
