import json
import subprocess
from collections import defaultdict
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from tests.support.programs import AGENT, tpm_proxy
from tests.support.runs import AMD_TPM, measurement, payload, signed_run
from tests.support.shared_data import DATA, needs_data
from tests.support.site import TPMS, dumped_runs
from trustbench.intake import plausibility
from trustbench.rankings.store.spans import Span
from trustbench.runs.models import Document, PlatformRow, Run
from trustbench.runs.payload import parse
from trustbench.runs.reading import read_document, summarise

RUNS = "/api/v1/runs"
NOW = datetime(2026, 1, 31, 12, 2, tzinfo=UTC)
BASELINE = {
    "tpm.sign.ecdsa-p256": Span(6, 60, "AMD fTPM"),
    "tls.handshake?concurrency=1": Span(1, 2, "AMD Zen"),
}


def doubts(*measurements, **fields):
    parsed = parse(payload(list(measurements) or None, **fields))
    reading = summarise(parsed)
    found = (
        *plausibility.contradictions(parsed, reading, NOW),
        *plausibility.too_fast(reading, BASELINE),
        *plausibility.too_slow(reading, BASELINE),
    )
    return [doubt.code for doubt in found]


@pytest.mark.parametrize(
    ("ms", "transport", "expected"),
    [
        (0.39, "device", ["too-fast"]),
        (0.41, "device", []),
        (1_240, "device", []),
        (1_260, "device", ["too-slow"]),
        (1_690, "resource-manager", []),
        (1_710, "tbs", ["too-slow"]),
    ],
)
def test_only_figures_far_outside_the_family_are_doubted(ms, transport, expected):
    assert doubts(measurement(ms=[ms]), tpm={**AMD_TPM, "transport": transport}) == expected


def test_a_processor_may_be_slow_but_not_impossibly_fast():
    assert doubts(measurement("tls.handshake", [5_000])) == []
    assert doubts(measurement("tls.handshake", [0.01])) == ["too-fast"]


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        (measurement("tpm.quote.rsa-2048", [0.049]), ["too-fast"]),
        (measurement("tpm.quote.rsa-2048", [0.051]), []),
        (measurement("tls.single", [0.09], {"bytes": 2**24}), ["too-fast"]),
        (measurement("tls.single", [1], app_bytes=2**30), ["too-fast"]),
        (measurement("tls.single", [1], {"concurrency": 16}, app_bytes=2**24), []),
    ],
)
def test_nothing_is_below_its_floor_by_its_samples_or_its_rate(claim, expected):
    assert doubts(claim) == expected


@needs_data
@pytest.mark.parametrize("name", ["pentium-dcap-7us", "nitrotpm-sign-1us"])
def test_an_impossible_time_needs_no_trusted_family_to_be_doubted(site, name):
    answer = site.client.post(RUNS, content=(DATA / f"field/runs/{name}.json").read_bytes()).json()
    reasons = {reason["code"]: reason["reason"] for reason in answer["reasons"]}
    assert answer["status"] == "quarantined"
    assert "Nothing is faster than" in reasons["too-fast"]


def test_samples_must_fit_the_run_allowing_for_workers():
    def seconds(count, workers=1, **fields):
        return measurement("dcap.verify", [1_000] * count, {"concurrency": workers}, **fields)

    assert doubts(seconds(117)) == []
    assert doubts(seconds(118)) == ["duration"]
    assert doubts(seconds(640, workers=8)) == []
    assert doubts(seconds(640, workers=8), seconds(60)) == ["duration"]
    assert doubts(seconds(80, workers=8, elapsed_ns=10 * 10**9)) == []
    assert doubts(seconds(80, workers=8, elapsed_ns=4 * 10**9)) == ["elapsed"]


@pytest.mark.parametrize(("hours", "expected"), [(14, []), (25, ["future"])])
def test_a_clock_may_be_in_the_wrong_zone_but_not_days_ahead(hours, expected):
    assert doubts(finished_at=(NOW + timedelta(hours=hours)).isoformat()) == expected


@pytest.mark.parametrize("chip", TPMS)
def test_only_an_emulator_belongs_on_a_socket(chip):
    expected = [] if chip == "swtpm" else ["hardware-over-socket"]
    assert doubts(tpm={**TPMS[chip], "transport": "socket"}) == expected


def test_each_shipped_real_run_passes_among_the_others(site):
    site.load_references()
    runs = [
        (run, read_document(run.source, document.content()))
        for run, document in site.session.execute(sa.select(Run, Document).join(Document))
    ]
    families = dict(site.session.execute(sa.select(PlatformRow.id, PlatformRow.family)).all())
    judged = 0
    for run, reading in runs:
        family, others = families[run.tpm_platform_id], defaultdict(list)
        for other, theirs in runs:
            if other.device_id != run.device_id and families[other.tpm_platform_id] == family:
                for series, statistics in theirs.statistics.items():
                    others[series.key].append(statistics.percentile_ms(50))
        spans = {key: Span(min(ms), max(ms), family) for key, ms in others.items() if len(ms) >= 3}
        assert [
            *plausibility.too_fast(reading, spans),
            *plausibility.too_slow(reading, spans),
        ] == []
        judged += bool(spans)
    assert judged > 90


def test_a_quarantined_run_tells_its_submitter_why_and_counts_nowhere(site):
    file = signed_run(tpm={**AMD_TPM, "transport": "socket"})
    first, again = (site.client.post(RUNS, json=file) for _ in range(2))
    assert (first.status_code, again.status_code) == (201, 200)
    run_id = first.json()["id"]
    for answer in (first.json(), again.json(), site.get(f"runs/{run_id}")):
        [reason] = answer["reasons"]
        assert (answer["status"], reason["code"]) == ("quarantined", "hardware-over-socket")
        assert "AMD hardware" in reason["reason"]

    assert site.get(f"runs/{run_id}/samples")["measurements"]
    assert site.rows(class_="software") == site.get("runs")["runs"] == dumped_runs(site) == []
    assert site.get("overview")["runs"] == site.get("overview")["platforms"] == 0
    assert site.fetch(f"runs/{run_id}/badge.svg").status_code == 404


def test_the_baseline_is_three_trusted_devices_of_the_family_in_any_generation(site):
    def status(host):
        return site.get(f"runs/{site.run(host, 0.1, tpm={'firmware': '6.31.0.6'})}")["status"]

    site.fleet("amd", [6] * 5)
    site.fleet("intel", [6] * 3, approved=True)
    site.fleet("amd", [6] * 2, approved=True)
    site.drain()
    assert status("early") == "accepted"
    site.fleet("amd", [6], approved=True)
    site.drain()
    assert status("late") == "quarantined"


def test_a_real_run_on_a_delayed_emulator_passes_among_fast_trusted_ones(site, tmp_path):
    fast = [measurement("tpm.random", [0.01])]
    site.fleet("swtpm", [0] * 3, measurements=fast, approved=True)
    site.drain()
    out = tmp_path / "run.json"
    only = "tpm.random,tpm.quote.ecdsa-p256,dcap.verify,tls.single,tls.nested"
    with tpm_proxy("--delay", "GetRandom=60") as address:
        options = ["--tpm", address, "--state", tmp_path / "state", "--out", out, "--only", only]
        subprocess.run([AGENT, "run", "--profile=quick", *options], check=True, capture_output=True)
    receipt = site.client.post(RUNS, json=json.loads(out.read_text())).json()
    assert (receipt["status"], receipt["evidence_error"]) == ("accepted", None)


@pytest.mark.parametrize(
    "evidence", [7, "text", [], {}, {"payloadType": "\0\ud800", "payload": "", "signatures": []}]
)
def test_malformed_evidence_does_not_lose_the_run(site, evidence):
    response = site.client.post(RUNS, content=json.dumps({**signed_run(), "evidence": evidence}))
    assert response.status_code == 201
    assert response.json()["evidence_error"]
    assert site.rows("devices") == [("AMD", 1)]
