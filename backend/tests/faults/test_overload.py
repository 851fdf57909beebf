"""Under each load, others are served and ranked, and no process passes the memory cap."""

import pytest

from tests.faults import overload
from tests.support.memory import CAP_BYTES
from tests.support.parts import empty_database
from trustbench.migrate import migrate


@pytest.fixture(scope="module")
def instance(migrated_engine, tmp_path_factory):
    with empty_database(migrated_engine) as engine:
        migrate(engine)
        with overload.limited_instance(engine, tmp_path_factory.mktemp("logs")) as instance:
            yield instance


@pytest.fixture
def endure(instance):
    def run(load, **options):
        with overload.bystanders(instance):
            outcome = load(instance, **options)
        print(peaks := instance.peak_bytes())
        assert max(peaks.values()) < CAP_BYTES
        return outcome

    return run


def test_series_count_against_a_senders_budget(endure):
    outcome = endure(overload.many_series)
    assert set(outcome) == {201, 429}
    assert 38 <= outcome[201] <= 45


def test_padding_is_refused(endure):
    assert endure(overload.padded_runs) == {413: 40}


def test_the_largest_runs_are_taken_and_served_until_their_bytes_use_up_the_budget(endure):
    outcome = endure(overload.largest_runs)
    assert 9 <= outcome[201] <= 15
    assert outcome[429]
    assert outcome[200]
    assert set(outcome) <= {200, 201, 429, 503}


def test_enrolling_does_not_lift_an_addresss_budget(endure):
    outcome = endure(overload.busy_team)
    assert set(outcome) == {201, 429}
    assert outcome[201] <= 8 * 30 + 300 + 60


def test_a_fleet_larger_than_that_budget_reports_through_one_address(endure):
    assert endure(overload.fleet, hosts=320) == {201: 320}


def test_unfinished_uploads_make_room_for_others(endure):
    outcome = endure(overload.unfinished_uploads)
    assert outcome["open"] <= 4
    assert outcome[503] >= 50


def test_idle_connections_are_closed(endure):
    assert endure(overload.idle_connections) == {"closed": 1_500}


def test_a_locked_table_fails_only_those_who_read_it(endure):
    outcome = endure(overload.locked_table)
    assert set(outcome) == {503, "other 200"}
    assert outcome[503] == 26
