from dataclasses import replace
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

from tests.support.references import CITATION, imported_run, without_samples
from trustbench.platforms import TpmFacts, classify_tpm
from trustbench.references.models import CitedFigureRow
from trustbench.references.store import load_shipped, store_reference
from trustbench.references.values import CitedFigure
from trustbench.runs.models import Pending, Run, Summary

FIGURE = CitedFigure(
    id="figure",
    source="table.csv",
    citation=CITATION,
    platform=classify_tpm(imported_run().tpm).platform,
    label="A chip",
    metric="tpm.hash.sha256",
    params={},
    value=3.5,
    unit="ms",
    statistic="mean",
    method="Timed in a loop",
)


def column(session, attribute):
    return sorted(session.scalars(sa.select(attribute)))


def test_an_imported_run_is_a_cited_reference_without_an_envelope(client, session):
    store_reference(session, imported_run())
    session.commit()
    [run_id] = column(session, Run.public_id)

    response = client.get(f"/api/v1/runs/{run_id}")

    run = response.json()
    assert (run["tier"], run["source"], run["citation"]["id"]) == ("reference", "import", "study")
    assert run["platform"]["class"] == "discrete"
    assert (run["measurements"][0]["median_ms"], run["measurements"][0]["failures"]) == (71, 1)
    assert "someone" not in response.text
    assert client.get(f"/api/v1/runs/{run_id}/envelope").json()["code"] == "not-signed"


def test_importing_twice_changes_nothing(session):
    for reference in (imported_run(), FIGURE):
        assert store_reference(session, reference)
        assert not store_reference(session, replace(reference, source="a renamed copy"))
    assert len(column(session, Pending.id)) == 1
    assert column(session, CitedFigureRow.series) == ["tpm.hash.sha256?bytes=256"]


def test_a_better_named_file_corrects_a_figures_platform(session):
    unnamed = replace(FIGURE, platform=classify_tpm(TpmFacts()).platform)
    changes = [store_reference(session, figure) for figure in (unnamed, FIGURE, unnamed)]
    assert changes == [True, True, False]
    assert column(session, CitedFigureRow.platform_id) == [FIGURE.platform.id]


def test_copied_timings_share_a_device(session):
    for name, fingerprint in [("a", "same"), ("b", "same"), ("c", "other")]:
        store_reference(session, imported_run(name, fingerprint=fingerprint))
    devices = column(session, Run.device_id)
    assert (len(devices), len(set(devices))) == (3, 2)


def test_raw_files_add_samples_to_a_built_in_run_for_good(client, session):
    def samples():
        session.commit()
        [run_id] = column(session, Run.public_id)
        answer = client.get(f"/api/v1/runs/{run_id}/samples").json()
        return [each["samples_ns"] for each in answer["measurements"]]

    table = [without_samples(imported_run())]
    load_shipped(session, table)
    assert samples() == []

    assert store_reference(session, imported_run())
    assert load_shipped(session, table) == load_shipped(session, []) == 0
    assert samples() == [[70e6, 71e6, 75e6]]


def test_a_new_built_in_table_corrects_the_old_and_spares_the_operators_own(session):
    kept, withdrawn = without_samples(imported_run("kept")), without_samples(imported_run("gone"))
    table = [kept, withdrawn, FIGURE, replace(FIGURE, id="withdrawn")]
    store_reference(session, replace(FIGURE, id="own", label="Own"))
    assert (load_shipped(session, table), load_shipped(session, table)) == (4, 0)
    devices = set(column(session, Run.device_id))
    session.execute(sa.delete(Pending))

    corrected = [without_samples(imported_run("kept", [60])), replace(FIGURE, label="Renamed")]
    assert load_shipped(session, corrected) == 4

    [summary] = session.scalars(sa.select(Summary))
    assert [each.median_ms for each in summary.by_series().values()] == [60]
    assert column(session, CitedFigureRow.label) == ["Own", "Renamed"]
    assert set(column(session, Pending.device_id)) == devices


@pytest.mark.parametrize("order", [1, -1])
def test_a_run_read_from_fewer_files_is_the_same_run(client, session, order):
    part = replace(imported_run("part"), started_at=datetime(2023, 1, 1, tzinfo=UTC))
    more = (*part.series, replace(part.series[0], metric="tpm.random"))
    table = [without_samples(replace(part, id="whole", series=more))]
    steps = [lambda: store_reference(session, part), lambda: load_shipped(session, table)][::order]
    assert [bool(step()) for step in steps * 2] == [True, True, False, False]
    session.commit()

    [run_id] = column(session, Run.public_id)
    assert len(client.get(f"/api/v1/runs/{run_id}").json()["measurements"]) == 2
    sampled = client.get(f"/api/v1/runs/{run_id}/samples").json()["measurements"]
    assert [each["metric"] for each in sampled] == ["tpm.sign.ecdsa-p256"]


def test_other_timings_from_the_same_moment_are_not_lost(session):
    for name, ms in ("one", [70]), ("other", [80]):
        run = imported_run(name, ms, fingerprint="same")
        assert store_reference(session, replace(run, started_at=datetime(2023, 1, 1, tzinfo=UTC)))
    assert len(column(session, Run.id)) == 2
