"""What fleets had stored before they kept baselines, and what `reclassify` redoes."""

from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.orm import Session

from tests.support.fleets import QUOTE, SIGN
from tests.support.parts import empty_database, trustbench
from tests.support.runs import measurement
from trustbench.catalog import Series
from trustbench.fleets.history import reading
from trustbench.fleets.models import FleetHost, Incident, IncidentHost
from trustbench.fleets.tasks import analyse
from trustbench.migrate import migrate
from trustbench.operations import backups
from trustbench.runs.models import Run

FIRST_RELEASE = Path(__file__).parents[1] / "compatibility" / "0.1" / "database.backup"


def test_an_accepted_incident_keeps_its_hosts_under_the_new_name_of_their_pool(engine):
    with empty_database(engine) as old, Session(old) as session:
        backups.restore(old, FIRST_RELEASE)
        session.execute(sa.text("UPDATE incidents SET status = 'accepted'"))
        # The same host once more, in what was then a pool of its own.
        session.execute(
            sa.text("""
                INSERT INTO incident_hosts (incident_id, fleet_host_id, pool, started_at, run_ids,
                    series, before_ms, after_ms, recovered)
                SELECT incident_id, fleet_host_id, 'full/device', started_at, '{999}', series,
                    before_ms, after_ms, true
                FROM incident_hosts
            """)
        )
        session.commit()
        migrate(old)
        member = session.scalars(sa.select(IncidentHost)).one()
        assert (member.pool, member.run_ids[1:], member.recovered) == (
            "standard/device/",
            [999],
            False,
        )

        analyse(session, session.scalars(sa.select(Incident.team_id)).one())
        assert session.scalars(sa.select(Incident.status)).all() == ["accepted"]
        assert session.scalars(sa.select(FleetHost.checked)).all() == ["well", "well"]


def test_reclassify_redoes_setups_figures_and_baselines(fleet, session, database_url, monkeypatch):
    fleet.enrol("a")
    fleet.days(4)
    # As an older classifier might have left things.
    session.execute(sa.update(Run).values(firmware="misread"))
    reading.read_all_again(session)
    fleet.analyse()
    host = f"hosts/{fleet.ids['a']}"
    assert fleet.get(host)["firmware"] == "misread"

    monkeypatch.setattr(reading, "ranked_ms", lambda series, measured: 2 * measured.median_ms)
    assert trustbench("reclassify", database_url=database_url).exit_code == 0
    assert fleet.gate() == "wait"
    fleet.analyse()
    assert fleet.get(host)["firmware"] == "3.87.0.5"
    assert [run["value_ms"] for run in fleet.get(f"{host}/history")["runs"]] == [200] * 4
    assert (fleet.incidents(), fleet.gate()) == ([], "pass")


def test_a_retired_metric_ends_its_incident_and_is_not_missed(fleet, monkeypatch):
    fleet.enrol("a")
    fleet.days(3)
    fleet.days(3, a={"quote": 200})
    quote = Series.of(QUOTE)
    monkeypatch.setitem(vars(quote), "metric", quote.metric.model_copy(update={"retired": True}))
    fleet.days(a={"measurements": [measurement(SIGN, [60])]})
    assert ([each["status"] for each in fleet.incidents()], fleet.gate()) == (["resolved"], "pass")
    assert fleet.get(f"hosts/{fleet.ids['a']}/history", series=QUOTE)["runs"][0]["value_ms"] == 100
