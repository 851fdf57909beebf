"""A run of the user's own design is stored and shown whole, and counts nowhere."""

import base64
import json
import subprocess

import pytest

from tests.support.programs import AGENT
from tests.support.runs import measurement, signed_run
from tests.support.site import dumped_runs
from trustbench.runs.reading import read_document
from trustbench.runs.storage import replace_reading
from trustbench.runs.vocabulary import Source

HASH = "tpm.hash.sha256"


def boards(site):
    return [site.board(), site.board(HASH), site.board(HASH, bytes=300), site.board("tls.nested")]


def test_custom_series_are_shown_and_move_no_board(site):
    site.run("known", measurements=[measurement(ms=[6]), measurement(HASH, [3])])
    before = boards(site)
    assert before[0]["rows"]
    own = [
        measurement(ms=[60, 70, 80], custom=True),
        measurement(HASH, [30], {"bytes": 300}, custom=True),
        measurement("tls.single", [2, 2], custom=True),
        measurement("tls.nested", [8, 8], custom=True),
    ]
    ids = [site.run(host, measurements=own, label="a&b_1%") for host in ["known"] * 6 + ["new"]]

    assert boards(site) == before
    run = site.get(f"runs/{ids[-1]}")
    assert (run["status"], run["label"]) == ("accepted", "a&b_1%")
    shown = {each["metric"]: each for each in run["measurements"]}
    assert [each["custom"] for each in shown.values()] == [True] * 4
    assert (shown["tpm.sign.ecdsa-p256"]["n"], shown["tpm.sign.ecdsa-p256"]["median_ms"]) == (3, 70)
    assert shown["tls.nested"]["overhead_percent"] == 300
    assert shown["tls.nested"]["throughput_lost_percent"] == 75
    assert len(site.get(f"runs/{ids[-1]}/samples")["measurements"]) == 4
    assert [each["suite"] for each in site.get(f"runs/{ids[-1]}/trust")["suites"]] == ["tpm", "tls"]


def test_the_profiles_own_series_in_the_same_run_still_vote(site):
    both = [measurement(ms=[6]), measurement(HASH, [30], custom=True)]
    run_id = site.run("host", measurements=both)
    [record] = dumped_runs(site)
    document = base64.b64decode(record["envelope"]["payload"])
    replace_reading(site.session, site.row_id(run_id), read_document(Source.AGENT, document))

    assert site.rows("value") == [("AMD", 6)]
    assert site.board(HASH)["rows"] == []
    assert [each["series"] for each in record["measurements"]] == ["tpm.sign.ecdsa-p256"]
    assert len(json.loads(document)["measurements"]) == 2


def test_a_stall_in_a_custom_series_is_counted(site):
    run_id = site.run("host", measurements=[measurement(ms=[6, 6, 6, 900], custom=True)])
    assert site.get(f"runs/{run_id}")["stalls"]["count"] == 1


@pytest.mark.parametrize("label", ["x" * 101, 5])
def test_a_label_that_is_no_short_text_is_refused(client, label):
    response = client.post("/api/v1/runs", json=signed_run(label=label))
    assert response.status_code == 422
    assert "label" in response.json()["detail"]


def test_the_agents_experiment_is_accepted_and_not_ranked(site, tmp_path):
    flags = "--only tls.single,tls.nested --bytes 3KiB,64KiB --samples 6 --label mine --out r"
    command = [AGENT, "run", "--state", "state", *flags.split()]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)

    receipt = site.client.post("/api/v1/runs", content=(tmp_path / "r").read_bytes())
    assert receipt.status_code == 201, receipt.text
    run = site.get(f"runs/{receipt.json()['id']}")
    assert (run["status"], run["label"]) == ("accepted", "mine")
    assert [(each["n"], each["custom"]) for each in run["measurements"]] == [(6, True)] * 4
    assert site.board("tls.single", bytes=65536)["rows"] == []
