"""The worker's look at each fleet that has changed."""

import logging
import time
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Session

from trustbench.fleets.detection.detect import detect
from trustbench.fleets.enrolment.membership import delete_abandoned_runs
from trustbench.fleets.history.levels import mark_outliers, typical_figures
from trustbench.fleets.history.reading import read_new_runs
from trustbench.fleets.history.timeline import FACTS, load_timeline
from trustbench.fleets.incidents import casework
from trustbench.fleets.models import Analysis, FleetPending

# A fleet rests this many times as long as its analysis computed, so a large one takes at most a
# tenth of a worker while a small one is seen to at once.
_REST = 9
_REST_AFTER_FAILURE = timedelta(minutes=1)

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
    timeline = load_timeline(session, team_id)
    detection = detect(timeline.history, casework.settled_rows(session, team_id, timeline))
    casework.record(session, team_id, timeline, detection.findings)
    analysis.coverage = {
        f"{FACTS[change.fact]}={timeline.versions[change.value]}": coverage._asdict()
        for change, coverage in detection.coverage.items()
    }
    analysis.typical = [each.model_dump(mode="json") for each in typical_figures(timeline)]
    mark_outliers(session, team_id, timeline)

    done = FleetPending.id == sa.any_(sa.literal(list(pending), ARRAY(sa.BigInteger)))
    session.execute(sa.delete(FleetPending).where(done))
    analysis.finished_at = datetime.now(UTC)
    rest = timedelta(seconds=_REST * (time.thread_time() - started))
    analysis.rest_until = analysis.finished_at + rest
    session.commit()


def _take_turn(session: Session, team_id: int) -> Analysis | None:
    """None while another worker has this fleet."""
    query = sa.select(Analysis).filter_by(team_id=team_id)
    return session.scalar(query.with_for_update(skip_locked=True, key_share=True))
