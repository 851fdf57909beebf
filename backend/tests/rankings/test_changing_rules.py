"""A change to the catalogue, or a new filter, reaches the boards without further ado."""

import importlib

import pytest
import sqlalchemy as sa

from tests.support.runs import measurement
from trustbench.catalog import Metric, Series, metrics
from trustbench.rankings.store import figures
from trustbench.rankings.store.models import RollupRules, StandingRow
from trustbench.runs.models import Finding
from trustbench.runs.vocabulary import RunStatus


def forget_catalogue():
    series = importlib.import_module("trustbench.catalog.series")
    for cache in (Series.from_key, series._shared, series._remembered, figures._ranked):
        cache.cache_clear()


@pytest.fixture
def retire(monkeypatch):
    def retire(name):
        monkeypatch.setitem(
            metrics(), name, Metric(**metrics()[name].model_dump() | {"retired": True})
        )
        forget_catalogue()

    yield retire
    forget_catalogue()


def test_a_retired_metric_stays_on_its_runs_and_leaves_the_boards(site, retire):
    both = [measurement(), measurement("tpm.nv-read")]
    old = site.run("old", measurements=both)
    assert site.rows(metric="tpm.nv-read") == [("AMD",)]

    retire("tpm.nv-read")
    new = site.run("old agent", chip="intel", measurements=both)
    assert site.rows() == [("AMD",), ("Intel",)]
    assert "retired" in site.fetch("leaderboards/tpm.nv-read").json()["detail"]
    results = site.get("platforms/amd-ftpm-3-zen-3")["results"]
    assert [result["metric"] for result in results] == ["tpm.sign.ecdsa-p256"]
    for run_id in (old, new):
        assert len(site.get(f"runs/{run_id}")["measurements"]) == 2
        assert site.fetch(f"runs/{run_id}/standing").status_code == 200


def test_rollups_that_other_rules_made_are_redone(site):
    site.run("one", 6)
    site.drain()
    site.session.execute(sa.update(StandingRow).values(runs=99))
    site.session.commit()
    assert site.rows("runs") == [("AMD", 99)]
    site.session.execute(sa.delete(RollupRules))
    assert site.rows("runs") == [("AMD", 1)]


def test_an_impossible_time_that_was_once_accepted_casts_no_vote(site):
    run_id = site.run("one", measurements=[measurement(ms=[0.001]), measurement("tpm.random")])
    site.session.execute(sa.delete(Finding))
    site.change(run_id, status=RunStatus.ACCEPTED)
    assert (site.rows(), site.rows(metric="tpm.random")) == ([], [("AMD",)])
