import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.simulated_fleet import SimulatedFleet, standard_series
from trustbench.fleets.detection import robust
from trustbench.fleets.detection.change_points import change_points, rank_sum_chance
from trustbench.fleets.detection.detect import detect
from trustbench.fleets.detection.history import UNKNOWN
from trustbench.fleets.vocabulary import Fact

SERIES = standard_series()[::6]
FIRST_CPU, SECOND_CPU = -1, -2


def make(hosts=600, days=10, seed=1):
    return SimulatedFleet(seed, hosts, days, SERIES)


def verdicts(fleet):
    history = fleet.history()
    return {
        tuple(each.causes): (set(history.host[each.rows]), {e.column for e in each.effects})
        for each in detect(history).findings
    }


def columns(*positions):
    return {position % len(SERIES) for position in positions}


def test_a_small_step_is_found_at_once_among_harmless_roll_outs():
    fleet = make()
    fleet.harmless_roll_outs()
    hosts = fleet.pick(50)
    bios = fleet.change(Fact.BIOS, hosts, 9)
    fleet.slow(hosts, 9, FIRST_CPU, 1.1)
    [finding] = detect(fleet.history()).findings
    [effect] = finding.effects
    assert (finding.causes, effect.hosts) == ([bios], 50)
    assert abs(effect.step - np.log(1.1)) < effect.margin < 0.02


@pytest.mark.parametrize("seed", range(3))
def test_harmless_roll_outs_raise_nothing(seed):
    fleet = make(days=30, seed=seed)
    fleet.harmless_roll_outs()
    assert verdicts(fleet) == {}


def test_drift_that_all_hosts_share_blames_no_change():
    fleet = make()
    fleet.change(Fact.BIOS, fleet.pick(100), 5)
    fleet.slow(fleet.pick(600), 5, FIRST_CPU, 1.1)
    assert verdicts(fleet) == {}


def test_a_large_shift_of_all_hosts_is_one_finding_without_a_cause():
    fleet = make()
    fleet.change(Fact.BIOS, fleet.pick(100), 4)
    fleet.slow(fleet.pick(600), 4, FIRST_CPU, 2)
    [(causes, (hosts, _))] = verdicts(fleet).items()
    assert causes == ()
    assert len(hosts) > 550


def test_overlapping_regressions_each_keep_their_own_series():
    fleet = make()
    hosts = fleet.pick(100)
    bios, kernel = fleet.change(Fact.BIOS, hosts[:70], 9), fleet.change(Fact.KERNEL, hosts[30:], 9)
    fleet.slow(hosts[:70], 9, FIRST_CPU, 1.3)
    fleet.slow(hosts[30:], 9, SECOND_CPU, 1.3)
    assert verdicts(fleet) == {
        (bios,): (set(hosts[:70]), columns(FIRST_CPU)),
        (kernel,): (set(hosts[30:]), columns(SECOND_CPU)),
    }


def test_changes_made_together_are_both_named():
    fleet = make()
    hosts = fleet.pick(30)
    causes = fleet.change(Fact.BIOS, hosts, 9), fleet.change(Fact.MICROCODE, hosts, 9)
    fleet.slow(hosts, 9, FIRST_CPU, 1.2)
    assert list(verdicts(fleet)) == [causes]


def test_a_fleet_wide_change_that_hurts_one_platform_names_only_its_hosts():
    fleet = make()
    kernel = fleet.change(Fact.KERNEL, fleet.pick(600), fleet.random.integers(3, 10, 600))
    hurt = np.flatnonzero(fleet.platform == 3)
    fleet.slow(hurt, np.argmax(fleet.facts[hurt, :, kernel.fact], axis=1), FIRST_CPU, 1.15)
    assert verdicts(fleet) == {(kernel,): (set(hurt), columns(FIRST_CPU))}


def test_one_change_on_every_host_at_once_is_found_without_controls():
    fleet = make(hosts=40)
    hosts = fleet.pick(40)
    kernel = fleet.change(Fact.KERNEL, hosts, 9)
    fleet.slow(hosts, 9, FIRST_CPU, 1.2)
    assert list(verdicts(fleet)) == [(kernel,)]


def test_a_host_that_breaks_during_a_harmless_roll_out_does_not_blame_it():
    fleet = make()
    hosts = fleet.pick(200)
    fleet.change(Fact.KERNEL, hosts, 4)
    fleet.slow(hosts[:1], 4, FIRST_CPU, 3)
    assert verdicts(fleet) == {(): (set(hosts[:1]), columns(FIRST_CPU))}


def test_a_speed_up_is_no_incident():
    fleet = make()
    hosts = fleet.pick(100)
    fleet.change(Fact.BIOS, hosts, 4)
    fleet.slow(hosts, 4, FIRST_CPU, 0.5)
    assert verdicts(fleet) == {}


def test_an_erratic_series_raises_nothing():
    fleet = make(days=30)
    fleet.harmless_roll_outs()
    fleet.logs[..., -3:] += fleet.random.normal(0, 0.3, (600, 30, 3))
    assert verdicts(fleet) == {}


@settings(max_examples=60)
@given(st.integers(1, 12), st.integers(1, 12), st.integers(0, 2**32))
def test_ragged_histories_give_whole_findings(hosts, days, seed):
    fleet = make(hosts, days, seed)
    for fact in (Fact.BIOS, Fact.KERNEL, Fact.BIOS):
        chosen, day = fleet.pick(fleet.random.integers(1, hosts + 1)), fleet.random.integers(days)
        fleet.change(fact, chosen, day)
        fleet.slow(chosen, day + fleet.random.integers(-1, 2), fleet.random.integers(3), 2)
    fleet.logs[fleet.random.random(fleet.logs.shape) < 0.1] = np.nan
    fleet.facts[fleet.random.random(fleet.facts.shape) < 0.05] = UNKNOWN
    history = fleet.history()
    for finding in detect(history).findings:
        assert history.continues[finding.rows].all()
        assert all(history.changed[finding.rows, cause.fact].any() for cause in finding.causes)
        assert all(np.isfinite([e.step, e.before, e.after]).all() for e in finding.effects)


@given(st.lists(st.floats(-9, 9) | st.just(np.nan), min_size=1, max_size=9))
def test_the_median_agrees_with_numpy(values):
    present = [value for value in values if not np.isnan(value)]
    expected = np.median(present) if present else np.nan
    assert robust.median(np.array(values)) == pytest.approx(expected, nan_ok=True)


def test_change_points_see_a_step_but_not_spikes():
    random = np.random.default_rng(1)
    values = random.normal(0, 0.02, 100)
    values[[20, 70]] += np.log(2)
    assert change_points(values) == {}
    values[50:] += np.log(1.1)
    assert change_points(values) == {50: pytest.approx(np.log(1.1), abs=0.02)}


@pytest.mark.parametrize(
    ("first", "second", "chance"),
    [
        # Two of the 15,504 ways to choose five ranks of twenty are this extreme.
        (range(5), range(5, 20), 2 / 15_504),
        # With ties. The value is that of scipy's mannwhitneyu.
        ([1, 2, 2, 3, 5, 5, 6, 7, 9], [4, 5, 6, 8, 8, 9, 10, 11, 12, 12], 0.0124122036),
        ([3] * 9, [3] * 9, 1),
    ],
)
def test_the_rank_sum_test_gives_known_values(first, second, chance):
    assert rank_sum_chance(np.array(first), np.array(second)) == pytest.approx(chance)
