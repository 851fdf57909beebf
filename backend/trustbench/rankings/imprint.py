"""What a figure needs beside it once it leaves the site: title, date and whose data it is."""

from collections.abc import Collection, Iterable
from datetime import UTC, datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.rankings.schemas import FigureCitation, Imprint
from trustbench.references.citations import ALGTEST, TPMSCAN
from trustbench.references.models import CitedFigureRow

_HAS_BUILT_IN = sa.select(sa.exists().where(CitedFigureRow.shipped))


def imprint(
    session: Session,
    title: str,
    sources: Collection[str],
    cited: Iterable[FigureCitation | None],
) -> Imprint:
    credit = credit_for(session, sources, cited)
    return Imprint(title=title, date=datetime.now(UTC).date(), credit=credit)


def credit_for(
    session: Session, sources: Collection[str], cited: Iterable[FigureCitation | None] = ()
) -> list[str]:
    """`sources` are the values of that trait among the measured figures."""
    credit = ["trustbench contributors (CC BY 4.0)"] if "agent" in sources else []
    if ALGTEST.id in sources:
        built_in = f", with TPMScan's by {TPMSCAN.authors} ({TPMSCAN.year})"
        credit.append("tpm2-algtest runs" + (built_in if session.scalar(_HAS_BUILT_IN) else ""))
    return credit + sorted({cited_work(each) for each in cited if each})


def cited_work(citation: FigureCitation) -> str:
    return f"{citation.authors}, “{citation.title}”" + f" ({citation.year})" * bool(citation.year)
