"""No sender's runs keep another's from being ranked."""

import pytest
import sqlalchemy as sa

from tests.support.runs import measurement
from tests.support.site import guarded_site
from trustbench.rankings.rollup import drain_pending, job
from trustbench.rankings.store import figures
from trustbench.runs.models import Pending


@pytest.fixture
def site(database_url, session):
    with guarded_site(database_url, session) as site:
        yield site


def test_a_newcomer_goes_before_anothers_backlog(site, session, monkeypatch):
    monkeypatch.setattr(job, "_DEVICES_AT_ONCE", 2)
    site.come_from("192.0.2.1")
    backlog = site.fleet("intel", [6] * 12)
    site.come_from("192.0.2.2")
    site.run("newcomer")

    assert drain_pending(session, limit=4, seconds=0) == 2

    assert set(session.scalars(sa.select(Pending.run_id))) == set(map(site.row_id, backlog[1:]))


def test_a_devices_grids_are_left_unread_before_its_ordinary_runs(site, session, monkeypatch):
    monkeypatch.setattr(figures, "SERIES_READ", 700)
    ordinary = site.run("host")
    grids = [
        site.run("host", measurements=[measurement("tls.single", [5], {"bytes": n}) for n in sizes])
        for sizes in (range(start, start + 300) for start in (1, 301, 601))
    ]
    read = {run.run_id for _, run in figures.of_devices(session, [site.device_of(ordinary)])}
    assert read == {ordinary, *grids[1:]}
