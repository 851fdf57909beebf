import csv
import io

import pytest
import sqlalchemy as sa

from tests.support.runs import AMD_CPU, measurement, payload, sign
from trustbench.catalog import metrics
from trustbench.rankings.store.traits import TRAITS
from trustbench.runs.models import PlatformRow
from trustbench.runs.vocabulary import RunStatus, Tier, Visibility

SIGN = "leaderboards/tpm.sign.ecdsa-p256"
SCORED = {
    "tpm.random": 4.0,
    "tpm.hash.sha256": 5.8,
    "tpm.sign.ecdsa-p256": 71.0,
    "tpm.sign.rsa-2048": 188.0,
    "tpm.create.ecc-p256": 215.0,
}


def scored(speedup, operations=5):
    return [measurement(name, [ms / speedup]) for name, ms in SCORED.items()][:operations]


def submit_from(site, name, ms, **host_facts):
    content = payload([measurement(ms=[ms])], host=name)
    content["host"] |= host_facts
    assert site.client.post("/api/v1/runs", json=sign(content, name)).status_code == 201


def test_every_ranked_metric_has_a_board_while_empty(site):
    ranked = {name: metric for name, metric in metrics().items() if metric.ranked}
    for name, metric in ranked.items():
        board = site.board(name)
        assert (board["rows"], board["unit"], board["better"]) == ([], metric.unit, metric.better)


def test_an_interval_needs_six_devices(site):
    site.fleet("amd", [5, 6, 7, 8, 9, 10])
    site.fleet("infineon", [70, 71, 72, 73, 74])
    assert site.rows("rank", "value", "low", "high", "devices", "provisional") == [
        ("AMD", 1, 7.5, 5, 10, 6, False),
        ("Infineon", 2, 72, None, None, 5, True),
    ]


def test_a_vote_is_the_median_of_the_last_five_runs_by_their_own_time(site):
    for minute, ms in [(9, 10), (8, 11), (7, 12), (6, 13), (5, 14), (1, 90), (2, 90), (3, 90)]:
        site.run("one", ms, minute=minute)
    assert site.rows("value", "devices", "runs") == [("AMD", 12, 1, 5)]


def test_earlier_firmware_counts_only_under_that_firmware(site):
    site.run("one", 20, tpm={"firmware": "3.50.0.5"})
    site.run("one", 20, tpm={"firmware": "3.50.0.5"})
    site.run("one", 6)
    assert site.rows("value", "devices") == [("AMD", 6, 1)]
    assert site.rows("firmware", "value", group="firmware") == [
        ("AMD", "3.87.0.5", 6),
        ("AMD", "3.50.0.5", 20),
    ]


def test_the_polling_gap_ties_hardware_in_either_measure(site):
    for chip, ms in [("amd", 2.0), ("intel", 2.9), ("infineon", 4.5)]:
        site.run(chip, chip=chip, measurements=[measurement("tpm.random", [ms])])
    for measure in ("latency", "throughput"):
        assert site.rows("rank", "tied", metric="tpm.random", measure=measure) == [
            ("AMD", 1, True),
            ("Intel", 1, True),
            ("Infineon", 3, False),
        ]


def test_processors_have_no_polling_gap_and_no_transport(site):
    intel = {**AMD_CPU, "vendor": "GenuineIntel", "family": 6, "model": 106}
    site.run("a", measurements=[measurement("dcap.verify", [0.5])], chip="swtpm")
    site.run("b", measurements=[measurement("dcap.verify", [0.9])], cpu=intel)
    assert site.rows("rank", metric="dcap.verify") == [("AMD", 1), ("Intel", 2)]
    assert site.board("dcap.verify", transport="tbs")["applied"]["pool"]["transport"] is None


def test_other_pools_are_listed_without_a_rank(site):
    site.run("a", 6, profile="full")
    site.run("b", 8)
    site.run("c", 1, profile="quick")
    site.run("d", 12, chip="intel", profile="quick")
    site.run("e", 80, chip="infineon", tpm={"transport": "resource-manager"})
    assert site.rows("rank", "value", "kind", "label") == [
        ("AMD", 1, 7, "ranked", None),
        ("Intel", None, 12, "other-pool", "quick profile"),
        ("Infineon", None, 80, "other-pool", "resource manager"),
    ]
    assert site.rows("rank", "value", profile="quick") == [("AMD", 1, 1), ("Intel", 2, 12)]
    assert site.rows("rank", transport="resource-manager") == [("Infineon", 1)]
    assert site.rows("rank", transport="tbs") == []


def test_passthrough_is_a_pool_of_its_own(site):
    site.run("metal", 6)
    submit_from(site, "guest", 9, guest=True)
    assert site.rows("value") == [("AMD", 6)]
    assert site.rows("value", passthrough=True) == [("AMD", 9)]


def test_a_first_quick_run_on_swtpm_is_ranked_on_its_own_labelled_board(site):
    site.run("new", 0.4, chip="swtpm", profile="quick")
    default = site.board()
    assert (default["rows"], default["software_platforms"]) == ([], 1)
    board = site.board(class_="software")
    assert [(row["rank"], row["platform"]["class"]) for row in board["rows"]] == [(1, "software")]
    assert board["applied"]["fallback"]
    assert board["applied"]["pool"]["label"] == "quick profile, socket"
    assert site.rows(class_="software", profile="standard") == []


def test_the_trusted_view_opens_once_it_has_two_platforms(site):
    site.fleet("amd", [6], approved=True)
    site.fleet("amd", [2, 2])
    site.fleet("intel", [12])
    assert site.board()["applied"]["tier"] == "all"
    assert site.rows("rank", "value", "view") == [("AMD", 1, 6, "trusted"), ("Intel", 2, 12, "all")]
    assert site.rows("value", "devices", tier="all") == [("AMD", 2, 3), ("Intel", 12, 1)]

    site.change(site.run("chip", 71, chip="infineon"), tpm_tier=Tier.VERIFIED)
    board = site.board()
    assert board["applied"]["tier"] == "trusted"
    assert board["rows"][0]["community"]["value"] == 2
    assert site.rows("rank", "value", "kind", "label") == [
        ("AMD", 1, 6, "ranked", None),
        ("Infineon", 2, 71, "ranked", None),
        ("Intel", None, 12, "other-view", "community"),
    ]
    assert site.rows(tier="trusted") == [("AMD",), ("Infineon",)]
    assert site.rows("value", tier="community") == [("AMD", 2), ("Intel", 12)]
    assert site.rows(tier="verified") == [("Infineon",)]
    assert site.rows("devices", tier="signed") == [("AMD", 3), ("Intel", 1)]


def test_unproven_runs_do_not_dilute_a_verified_vote(site):
    site.change(site.run("one", 6), tpm_tier=Tier.VERIFIED)
    site.run("one", 1)
    site.run("one", 1)
    assert site.rows("value", "tiers", tier="trusted") == [("AMD", 6, ["verified"])]


def test_filters_pick_platforms_and_devices(site):
    submit_from(site, "a", 6, os="linux")
    submit_from(site, "b", 10, os="freebsd")
    site.run("c", 71, chip="infineon")
    assert site.rows("value", os="freebsd") == [("AMD", 10)]
    assert site.rows(class_="discrete") == site.rows(vendor="infineon") == [("Infineon",)]
    assert site.rows("value", source="agent") == [("AMD", 8), ("Infineon", 71)]
    assert site.rows(source="tpm2-algtest") == []
    available = site.board(os="freebsd")["available"]
    assert available["os"] == ["freebsd", "linux"]
    assert available["vendors"] == ["AMD", "Infineon"]


@pytest.mark.parametrize("name", [trait.name for trait in TRAITS])
def test_each_declared_trait_is_offered_documented_and_applied(site, name):
    submit_from(site, "a", 6, os="linux")
    offered = {trait["name"]: trait["values"] for trait in site.board()["traits"]}
    assert site.rows(**{name: offered[name][0]}) == [("AMD",)]
    assert site.rows(**{name: "another"}) == []
    assert site.fetch(SIGN, **{name: "\0"}).status_code in (400, 422)
    assert name in site.get("method")["traits"]
    route = site.client.app.openapi()["paths"]["/api/v1/leaderboards/{metric}"]["get"]
    assert name in [parameter["name"] for parameter in route["parameters"]]


@pytest.mark.parametrize(
    ("metric", "params", "unit", "value"),
    [
        ("tpm.sign.ecdsa-p256", {}, "ops/s", 250),
        ("tpm.random", {}, "kB/s", 8),
        ("tpm.hash.sha256", {"bytes": 1024}, "kB/s", 256),
        ("tls.single", {}, "MiB/s", 250),
    ],
)
def test_throughput_is_work_over_elapsed_time(site, metric, params, unit, value):
    site.run("one", measurements=[measurement(metric, [1, 1, 10], params)])
    board = site.board(metric, measure="throughput", **params)
    assert (board["unit"], board["better"]) == (unit, "higher")
    assert board["rows"][0]["value"] == pytest.approx(value)


def test_a_round_of_uploads_counts_all_its_bytes(site):
    rounds = measurement("tls.single", [4, 4], {"concurrency": 4}, app_bytes=8 * 2**20)
    site.run("one", measurements=[rounds])
    rows = site.rows("value", metric="tls.single", concurrency=4, measure="throughput")
    assert rows == [("AMD", pytest.approx(1000))]


def test_parameters_choose_the_series(site):
    sizes = [measurement("tpm.hash.sha256", [n / 32], {"bytes": n}) for n in (1024, 256, 32)]
    site.run("one", measurements=sizes)
    assert site.rows("value", metric="tpm.hash.sha256") == [("AMD", 8)]
    assert site.rows("value", metric="tpm.hash.sha256", bytes=32) == [("AMD", 1)]
    series = site.board("tpm.hash.sha256")["available"]["series"]
    assert series == [{"bytes": 32}, {"bytes": 256}, {"bytes": 1024}]


def test_a_run_is_ranked_by_the_catalogues_statistic(site):
    site.run("one", measurements=[measurement("tls.single", range(1, 22))])
    board = site.board("tls.single", measure="latency")
    assert (board["statistic"], board["rows"][0]["value"]) == ("p5", 2)


def test_a_score_needs_every_operation(site):
    site.run("whole", measurements=scored(2))
    site.run("baseline", chip="infineon", measurements=scored(1))
    site.run("partial", chip="intel", measurements=scored(50, operations=4))
    assert site.rows("rank", "value", metric="tpm.score-v1") == [
        ("AMD", 1, pytest.approx(200)),
        ("Infineon", 2, pytest.approx(100)),
    ]


def test_a_device_has_one_score_after_going_back_to_old_firmware(site):
    site.run("one", measurements=scored(1), tpm={"firmware": "3.50.0.5"})
    site.run("one", measurements=scored(2))
    site.run("one", measurements=scored(1, operations=1), tpm={"firmware": "3.50.0.5"})
    assert site.rows("devices", metric="tpm.score-v1") == [("AMD", 1)]


@pytest.mark.parametrize(
    "change", [{"status": RunStatus.HIDDEN}, {"visibility": Visibility.PRIVATE}]
)
def test_an_ineligible_run_leaves_no_trace(site, change):
    run_id = site.run("one")
    platform = site.board()["rows"][0]["platform"]["id"]
    site.change(run_id, **change)
    assert site.rows() == site.get("platforms")["platforms"] == []
    overview = site.get("overview")
    assert (overview["runs"], overview["devices"], overview["platforms"]) == (0, 0, 0)
    for path in (f"runs/{run_id}/standing", f"runs/{run_id}/badge.svg", f"platforms/{platform}"):
        assert site.fetch(path).status_code == 404
    assert site.fetch("compare", subject=f"run:{run_id}").status_code == 404


@pytest.mark.parametrize(
    ("path", "query", "status", "cause"),
    [
        ("leaderboards/tpm.nope", {}, 404, "tpm.nope"),
        (SIGN, {"class": "quantum"}, 422, "class"),
        (SIGN, {"tier": "gold"}, 422, "tier"),
        (SIGN, {"tier": ["all", "trusted"]}, 422, "one value"),
        (SIGN, {"vendr": "AMD"}, 422, "vendr"),
        (SIGN, {"bytes": 32}, 422, "bytes"),
        ("leaderboards/tpm.hash.sha1", {"bytes": "many"}, 422, "whole number"),
        ("leaderboards/tpm.score-v1", {"bytes": 32}, 422, "bytes"),
    ],
)
def test_a_bad_request_is_told_its_cause(site, path, query, status, cause):
    response = site.fetch(path, **query)
    assert response.status_code == status
    assert cause in response.json()["detail"]


def test_downloads_hold_the_same_board_and_formulas_stay_text(site):
    site.run("one", 6)
    site.session.execute(sa.update(PlatformRow).values(name=' =HYPERLINK("x");@y', vendor="+1"))
    site.session.commit()
    download = site.fetch(f"{SIGN}/export.json", measure="throughput")
    assert download.json() == site.board(measure="throughput")
    assert "attachment" in download.headers["content-disposition"]
    [row] = csv.DictReader(io.StringIO(site.fetch(f"{SIGN}/export.csv").text))
    assert (row["platform"], row["vendor"]) == ("'=HYPERLINK(\"x\");'@y", "'+1")
    assert (row["rank"], row["value"], row["low"], row["unit"]) == ("1", "6.0", "", "ms")


def test_default_reads_touch_no_table_that_grows_with_runs(site, queries):
    site.fleet("amd", [5, 6, 7])
    site.drain()
    queries.clear()
    for path in (SIGN, "overview", "platforms"):
        assert site.client.get(f"/api/v1/{path}").status_code == 200
    assert any("FROM standings" in query for query in queries)
    for table in ("runs", "summaries", "slates", "device_counts"):
        assert not [query for query in queries if f"FROM {table}" in query]


def test_a_row_counts_the_advisories_of_its_own_firmware(site):
    site.run("flawed", chip="infineon", tpm={"firmware": "7.61.10.57600"})
    site.fleet("infineon", [6], approved=True)
    by_firmware = dict(row[1:] for row in site.rows("firmware", "advisories", group="firmware"))
    flawed, fixed = by_firmware["7.61.2785.0"], by_firmware["7.85.4555.0"]
    assert flawed > fixed
    assert site.rows("advisories", tier="all") == [("Infineon", flawed)]
    assert site.rows("advisories", tier="trusted") == [("Infineon", fixed)]


def test_a_metric_that_times_a_network_is_shown_on_its_run_and_ranked_nowhere(site):
    single, nested = (
        measurement("tls.remote.single", [1, 4, 9]),
        measurement("tls.remote.nested", [2, 4, 18]),
    )
    run_id = site.run("host", measurements=[single, nested])
    assert site.get(f"runs/{run_id}")["measurements"][1]["overhead_percent"] == pytest.approx(100)
    assert site.fetch("leaderboards/tls.remote.single").json()["code"] == "not-ranked"
    assert site.get(f"runs/{run_id}/standing")["series"] == []
