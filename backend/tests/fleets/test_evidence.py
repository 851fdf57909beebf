"""The rule for a pass, at sizes that are too slow to enrol."""

from collections import Counter

import pytest

from tests.support.simulated_fleet import SimulatedFleet
from trustbench.fleets.detection.baselines import form
from trustbench.fleets.detection.lapses import lapses_in
from trustbench.fleets.incidents.evidence import Evidence, judge
from trustbench.fleets.vocabulary import HostHealth, Symptom


@pytest.mark.parametrize(
    ("platforms", "verdict"),
    [
        ({"a": {"well": 4960, "silent": 30, "awaiting-first-run": 10}}, "pass"),
        ({"a": {"well": 4900, "silent": 100}}, "wait"),
        ({"a": {"well": 4999, "doubtful": 1}}, "wait"),
        ({"a": {"well": 4900, "erratic": 100}}, "pass"),
        ({"a": {"well": 4000, "erratic": 1000}}, "wait"),
        ({"a": {"well": 5000}, "b": {"silent": 2}}, "pass"),
        ({"a": {"well": 5000}, "b": {"erratic": 2}}, "wait"),
        ({"a": {"well": 9, "silent": 1}}, "wait"),
        ({}, "wait"),
    ],
)
def test_a_few_offline_hosts_do_not_block_a_large_fleet(platforms, verdict):
    health = {
        name: Counter({HostHealth(each): n for each, n in counts.items()})
        for name, counts in platforms.items()
    }
    assert judge(Evidence.of_fleet(health), incidents=0, behind=False).verdict == verdict


def test_noise_spikes_and_drift_put_no_host_in_doubt():
    fleet = SimulatedFleet(1, hosts=600, days=20)
    fleet.harmless_roll_outs()
    history = fleet.history()
    levels = form(history, history.current).levels
    lapses = lapses_in(history, levels, levels[Symptom.SLOWER])
    assert not lapses.doubtful.any()
    assert lapses.erratic.mean() < 0.01
