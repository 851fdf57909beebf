"""A large platform rests between tallies, and keeps no other waiting."""

from datetime import timedelta

import pytest
import sqlalchemy as sa

from tests.support.runs import measurement
from trustbench.rankings.rollup import deferral, keep_up, rebuild
from trustbench.rankings.rollup.job import tally_deferred
from trustbench.rankings.store.models import DeferredTally, SlateKind, StandingRow
from trustbench.runs import decisions
from trustbench.runs.models import Run


@pytest.fixture
def resting(site, engine, monkeypatch):
    """The runs of four AMD devices, which have just been tallied."""
    monkeypatch.setattr(deferral, "LARGE_DEVICES", 3)
    monkeypatch.setattr(deferral, "REST", timedelta(hours=1))
    runs = site.fleet("amd", [5, 6, 7, 8])
    assert site.rows("devices") == []
    keep_up(engine)
    assert site.rows("devices") == [("AMD", 4)]
    return runs


def end_rest(site):
    site.session.execute(sa.update(DeferredTally).values(rest_until=sa.func.now()))
    site.session.commit()


def test_new_votes_wait_for_the_rest_to_end_while_other_platforms_are_ranked(site, engine, resting):
    site.run("late", 9)
    site.run("newcomer", 20, chip="intel")
    keep_up(engine)
    assert site.rows("value", "devices") == [("AMD", 6.5, 4), ("Intel", 20, 1)]

    end_rest(site)
    keep_up(engine)
    assert site.rows("value", "devices") == [("AMD", 7, 5), ("Intel", 20, 1)]

    end_rest(site)
    assert not tally_deferred(site.session)


@pytest.mark.parametrize(
    "withdraw",
    [
        lambda site, run: decisions.delete(site.session, Run.public_id == run),
        lambda site, run: decisions.quarantine(site.session, site.row_id(run), "odd", "It is."),
    ],
    ids=["deleted", "quarantined"],
)
def test_a_withdrawn_run_is_gone_at_once_and_brings_what_waited(site, resting, withdraw):
    site.run("late", 9, tpm={"firmware": "3.92.0.5"})
    site.drain()
    withdraw(site, resting[0])
    assert site.rows("value", "devices") == [("AMD", 7.5, 4)]


def test_deferred_tallies_end_where_a_rebuild_does(site, engine, resting):
    def stored():
        tables = (StandingRow.__table__, SlateKind.__table__)
        return [sorted(map(repr, site.session.execute(sa.select(table)))) for table in tables]

    for minute, metric in enumerate(["tpm.random", "tpm.sign.rsa-2048", "tpm.random"]):
        firmware = {"firmware": f"3.{90 + minute}.0.5"}
        site.run("restless", tpm=firmware, measurements=[measurement(metric, [9 + minute])])
        site.drain()
    waiting = stored()
    end_rest(site)
    keep_up(engine)

    tallied = stored()
    rebuild(site.session)
    assert stored() == tallied != waiting
