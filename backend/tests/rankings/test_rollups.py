"""Properties of the rollups, on PostgreSQL."""

import pytest
import sqlalchemy as sa
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy.orm import Session

from tests.support.runs import measurement
from trustbench.method.score import BASELINE_MS
from trustbench.migrate import all_tables
from trustbench.rankings.rollup import drain_pending, rebuild
from trustbench.rankings.store.models import PlatformCount, Slate, SlateKind, StandingRow
from trustbench.runs.models import Host, Pending, Run, Summary
from trustbench.runs.storage import mark_pending
from trustbench.runs.vocabulary import RunStatus, Tier

METRICS = [series.partition("?")[0] for series in BASELINE_MS] + ["dcap.verify"]

on_database = settings(
    max_examples=6,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


@st.composite
def histories(draw):
    """Few hosts and times, so that runs pile up on a device and share a moment."""
    random = draw(st.randoms(use_true_random=True))
    return [
        {
            "host": random.choice("aaaabcd"),
            "minute": random.randrange(4),
            "nonce": f"{number:032x}",
            "chip": random.choice(["amd"] * 5 + ["intel"]),
            "tpm": {"firmware": random.choice(["3.87.0.5"] * 3 + ["3.92.0.5"])},
            "profile": random.choice(["standard", "full", "full", "quick"]),
            "measurements": [
                measurement(metric, [random.randint(1, 30)])
                for metric in METRICS
                if random.random() < 0.9 or metric == "dcap.verify"
            ],
        }
        for number in range(random.randint(10, 24))
    ]


def clear(session):
    for table in reversed(all_tables().sorted_tables):
        session.execute(table.delete())
    session.commit()


def rollups(session):
    """Without device ids, which do depend on who came first."""
    return [
        sorted(map(repr, session.execute(sa.select(*columns))))
        for table in (Slate, SlateKind, StandingRow, PlatformCount)
        for columns in [[column for column in table.__table__.c if column.name != "device_id"]]
    ]


@on_database
@given(histories(), st.randoms(use_true_random=True))
def test_order_of_arrival_does_not_matter(site, history, random):
    outcomes = []
    for order in (history, random.sample(history, len(history))):
        clear(site.session)
        for run in order:
            site.run(**run)
            if random.random() < 0.3:
                site.drain()
        site.drain()
        outcomes.append(rollups(site.session))
    assert all(outcomes[0])
    assert outcomes[0] == outcomes[1]


def move_host(site, run_id, device_id):
    host_id = site.session.scalar(sa.select(Run.host_id).filter_by(public_id=run_id))
    site.session.get_one(Host, host_id).device_id = device_id
    for moved in site.session.scalars(sa.select(Run.public_id).filter_by(host_id=host_id)).all():
        site.change(moved, device_id=device_id)


def delete_run(site, run_id):
    deleted = sa.delete(Run).filter_by(public_id=run_id).returning(Run.id, Run.device_id)
    mark_pending(site.session, *site.session.execute(deleted).one())
    site.session.commit()


@on_database
@given(histories(), st.randoms(use_true_random=True))
def test_incremental_rollups_equal_a_rebuild(site, history, random):
    clear(site.session)
    runs = []
    changes = [
        lambda run: site.change(run, status=RunStatus.HIDDEN),
        lambda run: site.change(run, status=RunStatus.ACCEPTED),
        lambda run: site.change(run, tpm_tier=Tier.VERIFIED),
        site.approve,
        lambda run: move_host(site, run, site.device_of(random.choice(runs))),
        lambda run: (runs.remove(run), delete_run(site, run)),
    ]
    for run in history:
        runs.append(site.run(**run))
        drain_pending(site.session, limit=random.randint(1, 3))
        site.session.commit()
    for change in random.sample(changes, len(changes)):
        site.drain()
        change(random.choice(runs))
    site.drain()

    incremental = rollups(site.session)
    rebuild(site.session)
    assert all(incremental)
    assert rollups(site.session) == incremental


def copy_run(session, run_id, times):
    """As that many more submissions would, but in two statements."""
    session.execute(
        sa.text(
            """WITH copies AS (
                INSERT INTO runs SELECT (jsonb_populate_record(runs, jsonb_build_object(
                    'id', -copy, 'public_id', 'copy' || copy))).*
                FROM runs, generate_series(1, :times) copy WHERE public_id = :run RETURNING *)
            INSERT INTO pending (run_id, device_id) SELECT id, device_id FROM copies"""
        ),
        {"run": run_id, "times": times},
    )
    figures = [column for column in Summary.__table__.c if column.name != "run_id"]
    original = sa.select(Run.id).filter_by(public_id=run_id).correlate(None).scalar_subquery()
    copies = sa.select(-sa.func.generate_series(1, times), *figures).where(
        Summary.run_id == original
    )
    session.execute(sa.insert(Summary).from_select(["run_id", *figures], copies))
    session.commit()


@pytest.mark.parametrize("ms", [0.005, 6.5, 5000])
def test_a_thousand_runs_from_one_device_are_one_vote(site, ms):
    site.fleet("amd", [5, 6, 7, 8])
    run_id = site.run("busy", ms)
    once = site.rows("value", "low", "high", "devices", "provisional")
    copy_run(site.session, run_id, 999)
    assert site.get("overview")["runs"] == 1004
    assert site.rows("value", "low", "high", "devices", "provisional") == once
    assert once[0][4:] == (5, True)


def test_hosts_of_one_device_share_its_vote(site):
    first, second = site.run("first", 4), site.run("second", 8)
    site.run("other", 20)
    assert site.rows("value", "devices") == [("AMD", 8, 3)]
    move_host(site, second, site.device_of(first))
    assert site.rows("value", "devices") == [("AMD", 13, 2)]


def test_one_worker_drains_at_a_time_and_a_failed_one_loses_nothing(site, engine):
    site.run("one")
    with Session(engine) as doomed:
        assert drain_pending(doomed) == 1
        site.run("two")
        assert drain_pending(site.session) == 0
        doomed.rollback()
    assert site.session.scalar(sa.select(sa.func.count()).select_from(Pending)) == 2
    assert site.rows("devices") == [("AMD", 2)]
