"""The readers against the real files, and the built-in table against both."""

import statistics
from collections import defaultdict
from dataclasses import replace

import pytest

from tests.support.other_tools import only
from tests.support.shared_data import DATA, data_rows, needs_data
from trustbench.catalog import Series
from trustbench.platforms import is_inferred
from trustbench.references.build import build_references
from trustbench.references.citations import ALGTEST, TPMSCAN
from trustbench.references.readers import BadFile, read_path
from trustbench.references.shipped import TABLE, as_published, shipped_references, write_table
from trustbench.references.values import CitedFigure, ImportedRun

METRICS = {
    "GetRandom_32B": "tpm.random",
    "Hash_SHA256_256B": "tpm.hash.sha256",
    "Sign_RSA2048_RSASSA": "tpm.sign.rsa-2048",
    "Sign_ECDSA_P256": "tpm.sign.ecdsa-p256",
    "Create_ECC_P256": "tpm.create.ecc-p256",
    "Create_RSA2048": "tpm.create.rsa-2048",
}
RUNS = only(ImportedRun, shipped_references())
FIGURES = only(CitedFigure, shipped_references())


@pytest.fixture(scope="module")
def rebuilt():
    return build_references(DATA)


def name_of(run):
    return run.source.removeprefix("tpmscan/all-runs.tar.gz/")


def assert_reproduces_tpmscan(runs):
    found = {(name_of(run), series.metric): series for run in runs for series in run.series}
    expected = data_rows("tpmscan/expected.csv")
    assert len(expected) == 588
    for row in expected:
        series = found.get((row["run"], METRICS[row["operation"]]))
        assert (series.n if series else 0) == int(row["n_successful"]), row
        if series:
            assert series.median_ms == pytest.approx(float(row["median_ms"]), abs=0.001), row
            assert series.mean_ms == pytest.approx(float(row["mean_ms"]), abs=0.001), row


@needs_data
def test_the_reader_reproduces_tpmscan(rebuilt):
    assert_reproduces_tpmscan(only(ImportedRun, rebuilt))


@needs_data
def test_the_table_reproduces_tpmscan():
    assert_reproduces_tpmscan(RUNS)


@needs_data
def test_the_reader_reproduces_jcalgtest():
    findings = list(read_path(DATA / "jcalgtest"))
    assert not only(BadFile, findings)
    found = {
        (f.source, f.metric): (f.firmware, f.n, f.mean_ms) for f in only(CitedFigure, findings)
    }
    for row in data_rows("jcalgtest/expected.csv"):
        n = int(row["n_successful"])
        expected = (row["firmware"], n, float(row["mean_ms"])) if n else None
        key = (str(DATA / "jcalgtest" / row["file"]), METRICS[row["operation"]])
        assert found.get(key) == expected, row


@needs_data
def test_the_committed_table_equals_a_rebuild(rebuilt, tmp_path):
    write_table(rebuilt, tmp_path)
    for table in ("runs", "series", "figures", "platforms"):
        committed = (TABLE / f"{table}.csv").read_text().splitlines()
        assert committed == (tmp_path / f"{table}.csv").read_text().splitlines()
    assert only(CitedFigure, rebuilt) == FIGURES


@needs_data
def test_exactly_the_runs_with_high_overhead_are_in_the_resource_manager_pool():
    flagged = {r["run"] for r in data_rows("tpmscan/runs.csv") if "high_per_command" in r["flags"]}
    indexed = {row["run"] for row in data_rows("tpmscan/runs.csv")}
    pooled = {name_of(run) for run in RUNS if run.tpm.transport == "resource-manager"}
    assert pooled & indexed == flagged


@needs_data
def test_a_copy_of_a_published_file_keeps_its_credit_and_machine():
    [path] = (DATA / "attested-tls").glob("1771605431*")
    figures = [as_published(figure) for figure in read_path(path)]
    assert {(f.metric, f.platform.id, f.citation.id) for f in figures} == {
        ("dcap.generate", "vm-google-cloud-tdx", "flashbots-2026")
    }


def test_the_table_ranks_real_hardware():
    medians = defaultdict(list)
    for run in RUNS:
        for series in run.series:
            if series.metric == "tpm.sign.ecdsa-p256" and run.tpm.transport == "device":
                medians[run.platform.id].append(series.median_ms)
    assert len(medians) >= 14
    for platform, ms in {
        "amd-ftpm-3": 6,
        "intel-ptt-csme-15": 11.7,
        "intel-ptt-csme-16": 13,
        "infineon-slb9670": 71,
        "nuvoton-npct6xx": 198,
    }.items():
        assert statistics.median(medians[platform]) == pytest.approx(ms, rel=0.01)


def test_the_published_ratios_survive():
    rates = {
        f.platform.id: f.value for f in FIGURES if (f.metric, f.unit) == ("tpm.random", "kB/s")
    }
    assert len(rates) == 8
    assert round(rates["amd-ftpm-3-ryzen-5000"] / rates["amd-ftpm-3-ryzen-2000"], 1) == 2
    assert round(rates["intel-ptt-csme-12"] / rates["intel-ptt-me-11-8"], 2) == 1.64


def test_every_figure_is_distinct_explained_and_flagged():
    assert len({one.id for one in RUNS + FIGURES}) == len(RUNS + FIGURES)
    for figure in FIGURES:
        assert Series.of(figure.metric, figure.params).params == figure.params
        assert figure.method
        is_discrete = figure.platform.class_ == "discrete"
        assert figure.disputed == (figure.citation.id == "sisoftware-2021" and is_discrete)
        assert figure.historical == (figure.citation.id == "trustvisor-2010")


def test_every_run_with_timings_is_there_and_copied_timings_count_once():
    assert (len(RUNS), len({run.fingerprint for run in RUNS})) == (135, 134)
    owners = defaultdict(set)
    for run in RUNS:
        for series in run.series:
            owners[series.metric, series.quantiles_ms].add(run.fingerprint)
    assert max(map(len, owners.values())) == 1
    # The ST chip of this laptop was measured into the folder that held its Pluton's AES timings.
    ciphers = {
        run.tpm.manufacturer
        for run in RUNS
        if run.machine == "LENOVO ThinkPad T14 Gen 4" and run.tpm.transport == "resource-manager"
        for series in run.series
        if "aes" in series.metric
    }
    assert ciphers == {"MSFT"}


def test_exactly_five_laptops_imply_their_generation():
    assert {
        name_of(run): run.platform.generation for run in RUNS if is_inferred(run.platform.id)
    } == {
        "AMD/3.42.0.5/50d79b76da7caf77": "Zen 2",
        "AMD/3.87.0.5/8271e6e52bda51b0": "Zen 2",
        "AMD/3.55.0.5/65b2205321933f75": "Zen 3",
        "AMD/3.57.0.5/c4bf184fd2706f73": "Zen 3",
        "AMD/3.57.0.5/c4c6806275e74598": "Zen 3",
    }


def test_the_ns350_is_cited_under_its_name():
    signing = {f.platform.name: f.value for f in FIGURES if f.metric == "tpm.sign.ecdsa-p256"}
    assert signing["NSING NS350"] == 16.816


def test_a_copy_that_lacks_some_files_is_still_credited():
    partial = replace(RUNS[0], id="other", series=RUNS[0].series[:2], citation=ALGTEST)
    assert as_published(partial) == replace(partial, citation=TPMSCAN)
