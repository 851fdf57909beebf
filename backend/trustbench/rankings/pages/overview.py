"""What the home page shows."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.method.vocabulary import LATEST
from trustbench.rankings.schemas import (
    Leaders,
    Overview,
)
from trustbench.rankings.store.models import EVERY_PLATFORM, PlatformCount
from trustbench.rankings.store.platforms import (
    IS_LISTED,
)
from trustbench.references.models import CitedFigureRow
from trustbench.runs.models import PlatformRow


def build_overview(session: Session, leaders: list[Leaders]) -> Overview:
    total = session.get(PlatformCount, (EVERY_PLATFORM, LATEST))
    count = sa.select(sa.func.count())
    return Overview(
        headline=_headline(leaders),
        runs=total.runs if total else 0,
        devices=total.devices if total else 0,
        platforms=session.scalars(count.select_from(PlatformRow).where(IS_LISTED)).one(),
        cited_figures=session.scalars(count.select_from(CitedFigureRow)).one(),
        leaders=leaders,
    )


def _headline(leaders: list[Leaders]) -> str:
    """That of the first board that ranks times: a reader knows no score yet."""
    timed = [each for each in leaders if each.rows and each.measure == "latency"]
    if not timed:
        return "Nothing is ranked here yet. One run of the agent starts the boards."
    return f"{timed[0].title}: {timed[0].headline}"
