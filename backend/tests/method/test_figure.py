from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.synthetic_runs import synthetic_payload
from trustbench.catalog import Series
from trustbench.method import figure

SERIES = [
    Series.of(each["metric"], each["params"])
    for each in synthetic_payload("any", 0, 0)["measurements"]
]
RECORD = np.dtype([("n", int), ("p5_ms", float), ("median_ms", float), ("throughput", float)])

positive = st.floats(1e-6, 1e6)
measurements = st.tuples(st.integers(1, 1000), positive, positive, positive)
counted_bytes = st.just(0) | st.integers(1, 2**40)


@given(st.lists(st.tuples(st.sampled_from(SERIES), measurements, counted_bytes), min_size=1))
def test_a_table_gives_what_the_rules_give_one_by_one(columns):
    series, records, app_bytes = zip(*columns, strict=True)
    table, measured = figure.Table(series), np.array([list(records)], RECORD)

    latencies = table.latencies_ms(measured)
    rates = table.ops_per_s(measured, np.array([app_bytes], float))
    possible = table.are_possible(latencies, rates)

    for place, (each, record, sent) in enumerate(columns):
        one = SimpleNamespace(**dict(zip(RECORD.names, record, strict=True)))
        latency, rate = figure.latency_ms(each, one), figure.ops_per_s(each, one, sent)
        assert (latencies[0, place], rates[0, place]) == pytest.approx((latency, rate))
        assert possible[0, place] == figure.is_possible(each, latency, rate)
