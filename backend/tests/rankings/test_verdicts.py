"""A run ends in a true answer, and the terminal and the page give it in the same words."""

import json
import random
import subprocess
from pathlib import Path

from benchmarks.verdict_accuracy import healthy_called_slower, references_called_slower
from tests.support.programs import AGENT
from tests.support.runs import measurement, signed_run
from trustbench.rankings.pages.run.agent_table import agent_table
from trustbench.references.shipped import shipped_references
from trustbench.references.values import ImportedRun

ROOT = Path(__file__).parents[3]
SHARED = json.loads((ROOT / "backend/tests/method/verdict_cases.json").read_text("utf-8"))


def result_of(case, host=None):
    """As `agent/src/verdict/tests.rs` reads a case."""
    machine = SHARED["machines"][case["machine"]]
    times = {metric: ms * case.get("factor", 1) for metric, ms in machine["ms"].items()}
    measurements = [
        measurement(metric, [ms] * 9 + case.get("stalls_ms", {}).get(metric, []))
        | {"custom": case.get("custom", False)}
        | ({"swap_ns": swap * 10**6} if (swap := case.get("swap_ms", {}).get(metric)) else {})
        for metric, ms in (times | case.get("ms", {})).items()
    ] + [{"metric": name, "status": "failed", "reason": "no"} for name in case.get("failed", [])]
    tpm = machine["tpm"] | {"transport": case.get("transport", "device")}
    tpm["firmware"] = case.get("firmware", tpm["firmware"])
    if not case.get("tpm", True):
        tpm, measurements = None, [measurement("tls.handshake", [1.0])]
    return signed_run(
        measurements,
        host=host or case["name"],
        cpu=machine["cpu"],
        tpm=tpm,
        guest=case.get("guest", False),
        profile=case.get("profile", "standard"),
        warnings=case.get("warnings", []),
    )


def on_the_page(site, result):
    response = site.client.post("/api/v1/runs", json=result)
    assert response.json()["status"] == "accepted", response.text
    return site.client.get(f"/api/v1/runs/{response.json()['id']}/standing").json()


def in_the_terminal(result, folder):
    (folder / "run.json").write_text(json.dumps(result))
    shown = subprocess.check_output([AGENT, "show", folder / "run.json", "--format", "json"])
    return json.loads(shown)["conclusion"]


def words(conclusion):
    return [conclusion["verdict"], conclusion["headline"], *conclusion["lines"]]


def test_each_shared_case_has_its_verdict_in_the_same_words_on_both(site, tmp_path):
    site.load_references()
    site.drain()
    for case in (each for each in SHARED["cases"] if not each.get("quarantined")):
        result = result_of(case)
        page = on_the_page(site, result)["conclusion"]

        text = " ".join([page["headline"], *(line["text"] for line in page["lines"])])
        assert page["verdict"] == case["verdict"], (case["name"], text)
        assert all(phrase in text for phrase in case.get("says", [])), (case["name"], text)
        assert words(in_the_terminal(result, tmp_path)) == words(page), case["name"]


def test_the_agent_and_the_service_agree_on_every_published_identity(site, tmp_path):
    site.load_references()
    site.drain()
    chance = random.Random(1)
    runs = {run.tpm.firmware: run for run in shipped_references() if isinstance(run, ImportedRun)}
    for name, run in runs.items():
        speed = chance.choice([0.5, 1, 1.3, 3])
        result = signed_run(
            [
                measurement(
                    one.metric, [one.median_ms * speed * chance.uniform(1, 1.1)], one.params
                )
                for one in run.series
            ],
            host=name,
            cpu=chance.choice(list(SHARED["machines"].values()))["cpu"],
            tpm={
                "manufacturer": run.tpm.manufacturer,
                "vendor_string_hex": run.tpm.vendor_string_hex,
                "firmware": run.tpm.firmware,
                "transport": chance.choice(["device", "resource-manager", "tbs"]),
            },
        )
        page = on_the_page(site, result)["conclusion"]
        assert words(in_the_terminal(result, tmp_path)) == words(page), name


def test_the_agents_table_is_current(site):
    site.load_references()
    site.drain()
    embedded = json.loads((ROOT / "agent/src/verdict/table.json").read_text("utf-8"))
    del embedded["dated"]
    assert embedded == agent_table(site.session), "run `make generate`"


def test_a_ryzens_series_stand_among_other_amd_chips_which_are_no_rivals(site):
    site.load_references()
    site.drain()
    case = {"name": "slow", "machine": "ryzen", "factor": 3, "firmware": "3.57.0.5"}
    series = {each["metric"]: each for each in on_the_page(site, result_of(case))["series"]}

    signing = series["tpm.sign.ecdsa-p256"]
    assert (signing["verdict"], signing["kin"], signing["peers"]["devices"]) == (
        *("slower", "family", 10),
    )
    assert signing["newer_firmware"]["firmware"] == "3.87.0.5"
    faster = [row for row in site.board()["rows"] if row["rank"] and row["value"] < 18]
    rivals = [row for row in faster if "-zen-3" not in row["platform"]["id"]]
    assert signing["platforms_faster"] == len(rivals) - 1  # nor is "processor unknown" one


def test_unproven_runs_are_peers_only_where_no_trusted_ones_are(site):
    site.load_references()
    for machine in ("slb9670", "pluton"):
        for host in range(8):
            case = {"machine": machine, "factor": 3, "profile": "quick"}
            on_the_page(site, result_of(case, f"{machine}-{host}"))
    site.drain()

    chip, pluton = (
        on_the_page(site, result_of({"machine": machine, "factor": 3}, machine))["conclusion"]
        for machine in ("slb9670", "pluton")
    )
    assert chip["verdict"] == "slower"
    assert pluton["verdict"] == "typical"
    assert "8 submitted machines, not all of them proven" in pluton["lines"][1]["text"]


def test_few_published_machines_are_called_slower_and_slowed_ones_are_caught():
    as_they_are, slowed = references_called_slower(1), references_called_slower(1.5, least_peers=6)
    assert as_they_are.slower <= 0.05 * as_they_are.of
    assert slowed.slower >= 0.95 * slowed.of > 100


def test_healthy_machines_with_many_series_are_not_called_slower():
    healthy = healthy_called_slower(fleets=2)
    assert healthy.slower <= 0.05 * healthy.of
    assert healthy.of == 80
