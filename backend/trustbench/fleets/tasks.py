"""What workers do for fleets: analyse those that changed, call the roll, and thin old runs."""

import logging
import time
from datetime import UTC, datetime, timedelta

import numpy as np
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Session

from trustbench.fleets.enrolment.membership import delete_abandoned_runs
from trustbench.fleets.history.levels import mark_outliers, typical_figures
from trustbench.fleets.history.reading import read_new_runs
from trustbench.fleets.history.retention import thin_some
from trustbench.fleets.history.timeline import FACTS, load_timeline
from trustbench.fleets.incidents import casework, checkups
from trustbench.fleets.incidents.baselines import keep_baselines
from trustbench.fleets.incidents.cases import Look
from trustbench.fleets.incidents.ledger import Ledger
from trustbench.fleets.incidents.roll_call import call_rolls
from trustbench.fleets.models import Analysis, FleetPending

# A fleet rests this many times as long as its analysis computed, so a large one takes at most a
# tenth of a worker while a small one is seen to at once.
_REST = 9
_REST_AFTER_FAILURE = timedelta(minutes=1)
_THINNING_SECONDS = 5

_log = logging.getLogger(__name__)


def analyse_fleets(engine: sa.Engine) -> None:
    with Session(engine) as session:
        delete_abandoned_runs(session)
        due = sa.select(Analysis.team_id).where(
            Analysis.rest_until <= sa.func.now(),
            sa.exists().where(FleetPending.team_id == Analysis.team_id),
        )
        teams = session.scalars(due.order_by(Analysis.rest_until)).all()
        session.commit()
        for team_id in teams:
            try:
                analyse(session, team_id)
            except Exception:
                # Or one fleet's odd data would keep every fleet after it from being looked at.
                _log.exception("The analysis of team %d failed", team_id)
                session.rollback()
                rest = sa.update(Analysis).values(rest_until=sa.func.now() + _REST_AFTER_FAILURE)
                session.execute(rest.filter_by(team_id=team_id))
                session.commit()


def call_all_rolls(engine: sa.Engine) -> None:
    with Session(engine) as session:
        call_rolls(session)


def thin_old_runs(engine: sa.Engine) -> None:
    """Stops after a while, so that years of runs do not hold up the worker's other jobs."""
    deadline, more = time.monotonic() + _THINNING_SECONDS, True
    while more and time.monotonic() < deadline:
        with Session(engine) as session, session.begin():
            more = thin_some(session)


def analyse(session: Session, team_id: int) -> None:
    """Commits as it goes, so that ingest never waits for a host's row while detection runs."""
    pending = session.scalars(sa.select(FleetPending.id).filter_by(team_id=team_id)).all()
    more = True
    while more:
        if _take_turn(session, team_id) is None:
            return
        more = read_new_runs(session, team_id)
        session.commit()
    if (analysis := _take_turn(session, team_id)) is None:
        return

    started = time.thread_time()
    _look(session, analysis)

    done = FleetPending.id == sa.any_(sa.literal(list(pending), ARRAY(sa.BigInteger)))
    session.execute(sa.delete(FleetPending).where(done))
    analysis.finished_at = datetime.now(UTC)
    rest = timedelta(seconds=_REST * (time.thread_time() - started))
    analysis.rest_until = analysis.finished_at + rest
    session.commit()


def _look(session: Session, analysis: Analysis) -> None:
    team_id = analysis.team_id
    timeline = load_timeline(session, team_id)
    ledger = Ledger(analysis, timeline)
    baselines = keep_baselines(session, team_id, timeline, ledger)
    look = Look(session, team_id, timeline, ledger, baselines)
    review = casework.review(look)
    analysis.doubts = sorted(
        f"{FACTS[change.fact]}={timeline.versions[change.value]}" for change in review.doubts
    )
    analysis.typical = [each.model_dump(mode="json") for each in typical_figures(timeline)]
    explained = np.isin(list(timeline.places), list(review.affected | review.accepted))
    checkups.record(look, review)
    mark_outliers(session, team_id, timeline, explained)


def _take_turn(session: Session, team_id: int) -> Analysis | None:
    """None while another worker has this fleet."""
    query = sa.select(Analysis).filter_by(team_id=team_id)
    return session.scalar(query.with_for_update(skip_locked=True, key_share=True))
