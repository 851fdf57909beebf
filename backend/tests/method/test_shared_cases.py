"""The agent runs the same file of cases, which holds the two to the same answers."""

import json
from pathlib import Path

import pytest

from trustbench.method.figure import ranked_ms
from trustbench.method.stalls import find_stalls
from trustbench.method.ties import within_polling_gap
from trustbench.runs.payload import Measurement
from trustbench.runs.statistics import Samples, describe

CASES = json.loads(Path(__file__).with_name("cases.json").read_bytes())


def cases(kind):
    return pytest.mark.parametrize("case", CASES[kind], ids=lambda case: case["name"])


@cases("ranked_figure")
def test_the_ranked_figure(case):
    measurement = Measurement.model_validate(case["measurement"])
    [statistics] = describe([Samples(measurement.samples_ns, measurement.elapsed_ns)])
    assert ranked_ms(measurement.series, statistics) == pytest.approx(case["ranked_ms"], rel=1e-9)


@cases("polling")
def test_the_polling_tolerance(case):
    assert within_polling_gap(case["one_ms"], case["other_ms"]) is case["within"]


@cases("stalls")
def test_stalls(case):
    measurements = map(Measurement.model_validate, case["measurements"])
    found = find_stalls({each.series: each.samples_ns for each in measurements}).series
    assert [(each.series.name, each.count, each.longest_ms, each.usual_ms) for each in found] == [
        tuple(each.values()) for each in case["stalled"]
    ]
