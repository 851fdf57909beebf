import pytest
import sqlalchemy as sa

from tests.support.runs import AMD_TPM, measurement, submit
from trustbench.runs.models import Run
from trustbench.runs.vocabulary import RunStatus, Tier, Visibility

RUNS = "/api/v1/runs"
MIB = 2**20


def measured(client, measurements):
    run = client.get(f"{RUNS}/{submit(client, measurements)}").json()
    return {each["metric"]: each for each in run["measurements"]}


def test_upload_figures_come_from_the_totals(client):
    totals = {"app_bytes": 4 * MIB, "wire_bytes": 5 * MIB, "cpu_ns": 12_000_000, "retries": 2}
    upload = measurement(
        "tls.single", [10] * 2, {"concurrency": 2}, elapsed_ns=20_000_000, **totals
    )
    single = measured(client, [upload])["tls.single"]
    assert (single["ops_per_s"], single["mib_per_s"]) == (200, 200)
    assert (single["cpu_ms_per_mib"], single["wire_ratio"], single["retries"]) == (3, 1.25, 2)


def test_nested_overhead_pairs_each_round_with_its_neighbour(client):
    results = measured(
        client, [measurement("tls.single", [1, 2, 10]), measurement("tls.nested", [1.5, 8, 15])]
    )
    assert results["tls.nested"]["overhead_percent"] == pytest.approx(50)
    assert results["tls.single"]["overhead_percent"] is None


def test_tasks_are_multiples_of_their_baseline_at_the_same_parameters(client):
    results = measured(
        client,
        [
            measurement("task.unlock", [300]),
            measurement("task.unlock-baseline", [2]),
            measurement("task.tls-tpm-key", [1] * 2, elapsed_ns=10**9),
            measurement("task.tls-tpm-key-baseline", [1] * 8, elapsed_ns=10**9),
            measurement("dcap.verify", params={"concurrency": 2}),
            measurement("dcap.verify-cached"),
        ],
    )
    assert results["task.unlock"]["baseline_multiple"] == 150
    assert results["task.tls-tpm-key"]["baseline_multiple"] == 4
    assert results["dcap.verify-cached"]["baseline_multiple"] is None


def test_each_suite_has_the_tier_of_its_subject(client, session):
    run_id = submit(client, [measurement(), measurement("dcap.verify")])
    session.execute(sa.update(Run).values(cpu_tier=Tier.VERIFIED))
    session.commit()
    run = client.get(f"{RUNS}/{run_id}").json()
    assert (run["tier"], run["tiers"]) == ("signed", {"tpm": "signed", "dcap": "verified"})


def test_old_firmware_shows_its_advisory(client):
    tpm = {**AMD_TPM, "manufacturer": "IFX", "vendor_string_hex": b"SLB9670".hex()}
    run_id = submit(client, tpm={**tpm, "firmware": "7.40.8.12800"})
    advisories = client.get(f"{RUNS}/{run_id}").json()["advisories"]
    assert any("ROCA" in each["title"] and each["verdict"] == "affected" for each in advisories)


def test_samples_keep_their_order_in_time(client):
    run_id = submit(client, [measurement(ms=[3, 1, 2]), measurement("tpm.random", [7])])

    def samples(**query):
        answer = client.get(f"{RUNS}/{run_id}/samples", params=query).json()
        return [each["samples_ns"] for each in answer["measurements"]]

    assert samples() == [[7e6], [3e6, 1e6, 2e6]]
    assert samples(metric="tpm.random") == [[7e6]]


def test_pages_neither_skip_nor_repeat_while_runs_arrive(client):
    ids = [submit(client, nonce=str(number)) for number in range(4)]
    first = client.get(RUNS, params={"limit": 2}).json()
    submit(client, nonce="late")
    second = client.get(RUNS, params={"limit": 2, "cursor": first["next_cursor"]}).json()

    assert [run["id"] for run in first["runs"] + second["runs"]] == ids[::-1]
    assert second["next_cursor"] is None
    assert client.get(RUNS, params={"cursor": "made-up"}).json()["code"] == "bad-cursor"


def test_runs_are_listed_by_either_platform(client):
    with_tpm = submit(client)
    without = submit(client, [measurement("tls.handshake")], tpm=None)
    run = client.get(f"{RUNS}/{with_tpm}").json()

    def listed(**query):
        return [each["id"] for each in client.get(RUNS, params=query).json()["runs"]]

    assert listed(platform=run["tpm_platform"]["id"]) == [with_tpm]
    assert listed(platform=run["cpu_platform"]["id"]) == [without, with_tpm]
    assert listed(firmware=run["firmware"]) == [with_tpm]
    assert listed(source="import") == []


@pytest.mark.parametrize(
    "change",
    [
        {"visibility": Visibility.PRIVATE},
        {"status": RunStatus.HIDDEN},
    ],
)
def test_a_private_or_hidden_run_is_nowhere(client, session, change):
    run_id = submit(client)
    session.execute(sa.update(Run).values(change))
    session.commit()
    assert client.get(RUNS).json()["runs"] == []
    for route in ("", "/samples", "/envelope"):
        assert client.get(f"{RUNS}/{run_id}{route}").status_code == 404


def test_reads_take_a_fixed_number_of_queries(client, queries):
    sweep = [measurement("tls.single", params={"bytes": size}) for size in range(1, 20)]
    ids = [submit(client, sweep, host=host) for host in range(3)]
    for path, expected in [(RUNS, 1), (f"{RUNS}/{ids[0]}", 2)]:
        queries.clear()
        client.get(path)
        assert len(queries) == expected


def test_a_run_counts_its_stalls(client):
    def stalls(*measurements):
        return client.get(f"{RUNS}/{submit(client, list(measurements))}").json()["stalls"]

    frozen = measurement("tpm.random", [3, 873, 3, 900, 3])
    figures = {"count": 2, "longest_ms": 900}
    names = {"series": "tpm.random", "metric": "tpm.random", "params": {}}
    assert stalls(measurement(), frozen) == {
        **figures,
        "series": [{**names, **figures, "usual_ms": 3}],
    }
    none = {"count": 0, "longest_ms": None, "series": []}
    assert stalls(measurement()) == stalls(measurement(ms=[3, 400, 400])) == none
    assert stalls(measurement("tls.handshake", [1, 1, 900])) is None
