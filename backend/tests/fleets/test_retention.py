from datetime import timedelta

import numpy as np
import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.synthetic_runs import synthetic_payload
from tests.support.fleets import QUOTE, stalling
from tests.support.parts import trustbench
from tests.support.runs import sign
from trustbench.fleets.models import FleetRun
from trustbench.fleets.tasks import analyse_fleets, thin_old_runs
from trustbench.runs import summaries
from trustbench.runs.models import Document, Run, Summary
from trustbench.runs.statistics import Samples, describe


def keep(fleet, days, publish=False):
    settings = {"publish": publish, "keep_samples_days": days}
    assert fleet.browser.put(f"{fleet.url}/fleet-settings", json=settings).json() == settings


def rows(session, table):
    return session.scalar(sa.select(sa.func.count()).select_from(table))


def test_old_private_runs_keep_their_figures_and_nothing_goes_unasked(
    fleet, client, session, engine, database_url
):
    fleet.enrol("a")
    old = fleet.run("a", **stalling())
    fleet.days(3, a=stalling())
    fleet.age(timedelta(days=28))
    fleet.run("a", days_ago=400, **stalling())
    fleet.analyse()
    before = fleet.get(f"runs/{old}")
    thin_old_runs(engine)
    assert rows(session, Document) == 5

    keep(fleet, 29)
    thin_old_runs(engine)
    assert rows(session, Document) == 2
    after = fleet.get(f"runs/{old}")
    assert (before["has_samples"], after["has_samples"]) == (True, False)
    for was, now in zip(before["measurements"], after["measurements"], strict=True):
        assert now.pop("quantiles_ms") == pytest.approx(was.pop("quantiles_ms"), rel=0.01)
        figures = {name: value for name, value in was.items() if isinstance(value, int | float)}
        assert {name: now[name] for name in figures} == pytest.approx(figures, rel=1e-6)
    for part in ("samples", "envelope"):
        assert (
            fleet.browser.get(f"{fleet.url}/runs/{old}/{part}").json()["code"] == "samples-dropped"
        )
    assert fleet.get(f"runs/{old}/trust")["evidence"] == "none"

    assert trustbench("reclassify", database_url=database_url).exit_code == 0
    fleet.analyse()
    history = fleet.get(f"hosts/{fleet.ids['a']}/history")
    assert [run["value_ms"] for run in history["runs"]] == [100] * 5
    fleet.days(3, a={"quote": 200})
    assert fleet.incidents()[0]["effects"][0]["series"] == QUOTE

    # Nobody could check a thinned run, so it is never published.
    fleet.publish(True)
    assert fleet.get("fleet-settings") == {"publish": True, "keep_samples_days": 29}
    assert client.get(f"/api/v1/runs/{old}").status_code == 404
    assert len(client.get("/api/v1/runs").json()["runs"]) == 5


def test_public_runs_keep_their_samples(fleet, session, engine):
    fleet.enrol("a")
    keep(fleet, 1, publish=True)
    fleet.days(4)
    thin_old_runs(engine)
    assert rows(session, Document) == 4


def test_a_thinned_run_of_sixty_series_is_small(fleet, client, session, engine):
    fleet.enrol("a")
    file = sign(synthetic_payload("a", machine=0, seed=0), "a")
    assert client.post("/api/v1/fleet/runs", json=file).status_code == 201
    fleet.analyse()
    fleet.age(timedelta(days=2))
    keep(fleet, 1)
    thin_old_runs(engine)
    columns = [column for table in (Run, Summary, FleetRun) for column in table.__table__.c]
    sizes = (sa.select(sa.func.pg_column_size(each)) for each in columns)
    assert sum(session.scalar(size) or 0 for size in sizes) < 6000
    assert rows(session, Document) == 0


@given(st.lists(st.integers(1, 10**11), min_size=1, max_size=50))
def test_thinning_keeps_each_quantile_within_a_256th_of_the_range(samples):
    packed = summaries.pack(describe([Samples(samples)]))
    [whole] = summaries.unpack(packed)
    [thin] = summaries.unpack(summaries.thin(packed), thinned=True)
    assert thin[:-1] == pytest.approx(whole[:-1], rel=1e-6)
    error = np.abs(np.log(np.divide(thin.quantiles_ms, whole.quantiles_ms))).max()
    assert error <= np.log(whole.p95_ms / whole.p5_ms) / 256 + 1e-5


def test_deleting_a_host_takes_its_private_runs_and_ends_its_incident(fleet, session, engine):
    fleet.enrol("a", "b")
    fleet.days(2)
    fleet.days(3, a={"quote": 200})
    url = f"{fleet.url}/hosts/{fleet.ids.pop('a')}"
    assert [fleet.browser.delete(url).status_code for _ in range(2)] == [204, 404]
    fleet.analyse()
    analyse_fleets(engine)
    assert (fleet.names(), rows(session, Run), fleet.gate()) == (["b"], 5, "pass")
    assert fleet.incidents()[0]["status"] == "resolved"
    assert fleet.try_to_run("a").json()["code"] == "not-enrolled"
