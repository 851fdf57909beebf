"""The Celery application: what workers do, and how often they look for it.

A message only says "look now". What is to be done lies in the database, so a message that is
lost or delivered twice does no harm.
"""

from celery import Celery
from sqlalchemy.orm import Session

from trustbench.alerts.courier import Courier, purge_log
from trustbench.database import JOBS, create_engine
from trustbench.dumps.storage import make_daily_dump
from trustbench.fleets.tasks import analyse_fleets, call_all_rolls, thin_old_runs
from trustbench.limits.models import purge_counters
from trustbench.operations.heartbeats import purge_heartbeats
from trustbench.operations.jobs import Job, celery_for
from trustbench.rankings.rollup import keep_up
from trustbench.rankings.snapshots.storage import sweep_snapshots
from trustbench.settings import Settings
from trustbench.trust.checks import check_due


def create_celery(settings: Settings) -> Celery:
    database_url = settings.require_database_url()
    engine = create_engine(database_url, JOBS)

    def dump_daily() -> None:
        with Session(engine) as session, session.begin():
            make_daily_dump(session, keep=settings.dumps_kept)

    def tidy() -> None:
        for purge in (purge_log, purge_counters, purge_heartbeats, sweep_snapshots):
            with Session(engine) as session, session.begin():
                purge(session)

    jobs = {
        "roll_up": Job(1, lambda: keep_up(engine)),
        "check_evidence": Job(1, lambda: check_due(engine, settings)),
        "send_alerts": Job(2, Courier(engine, settings).dispatch),
        "watch_fleets": Job(2, lambda: analyse_fleets(engine)),
        "call_rolls": Job(10, lambda: call_all_rolls(engine)),
        "thin_old_runs": Job(60, lambda: thin_old_runs(engine)),
        "dump_daily": Job(60, dump_daily),
        "tidy": Job(300, tidy),
    }
    return celery_for(jobs, engine, settings.broker_url or database_url)
