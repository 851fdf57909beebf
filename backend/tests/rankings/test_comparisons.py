import csv
import io

import pytest

from tests.support.runs import AMD_TPM, measurement

AMD, INFINEON = "platform:amd-ftpm-3-zen-3", "platform:infineon-slb9670"


def signing(site, *subjects, **query):
    comparison = site.get("compare", subject=subjects, **query)
    [series] = [each for each in comparison["series"] if each["metric"] == "tpm.sign.ecdsa-p256"]
    return series["values"]


def test_a_ratio_has_an_interval_and_a_chosen_baseline(site):
    site.fleet("amd", [9, 10, 10, 10, 10, 11])
    site.fleet("infineon", [70, 80, 80, 80, 80, 90])
    amd, infineon = signing(site, AMD, INFINEON, baseline=INFINEON)
    assert infineon["ratio"] is None
    ratio = amd["ratio"]
    assert (ratio["value"], ratio["speedup"], ratio["significance"]) == (0.125, 8, "significant")
    assert 9 / 90 < ratio["low"] < 0.125 < ratio["high"] < 11 / 70
    by_rate = signing(site, AMD, INFINEON, baseline=INFINEON, measure="throughput")[0]["ratio"]
    assert by_rate["value"] == by_rate["speedup"] == pytest.approx(8)


def test_one_series_is_compared_with_its_quantiles(site):
    hashing = [measurement("tpm.hash.sha256", [ms], params={"bytes": ms * 64}) for ms in (4, 16)]
    site.run("host", measurements=[*hashing, measurement("tpm.sign.ecdsa-p256", [6.1])])
    assert signing(site, AMD)[0]["quantiles"] == []
    assert {"q": 0.5, "ms": 6.1} in signing(site, AMD, metric="tpm.sign.ecdsa-p256")[0]["quantiles"]
    [series] = site.get("compare", subject=AMD, metric="tpm.hash.sha256", bytes=1024)["series"]
    assert {point["ms"] for point in series["values"][0]["quantiles"]} == {16}


@pytest.mark.parametrize(
    ("old", "new", "significance", "has_interval"),
    [
        ([40, 50, 50, 50, 50, 60], [43, 53, 53, 53, 53, 63], "insignificant", True),
        ([5] * 6, [5.9] * 6, "insignificant", True),
        ([5] * 6, [7] * 6, "significant", True),
        ([5] * 6, [50] * 5, "unknown", False),
    ],
)
def test_significance_between_firmware_versions(site, old, new, significance, has_interval):
    site.fleet("amd", old)
    site.fleet("amd", new, tpm={"firmware": "3.92.0.5"})
    ratio = signing(site, f"{AMD}@3.87.0.5", f"{AMD}@3.92.0.5")[1]["ratio"]
    assert (ratio["significance"], ratio["low"] is not None) == (significance, has_interval)


def test_a_shared_pool_is_preferred_and_unlike_ones_are_labelled(site):
    site.fleet("amd", [6] * 6)
    site.fleet("infineon", [80] * 6, tpm={"transport": "resource-manager"})
    amd, infineon = signing(site, AMD, INFINEON)
    assert not infineon["like"]
    assert "resource manager" in infineon["label"]
    assert "direct device" in amd["label"]
    assert (infineon["ratio"]["significance"], infineon["ratio"]["low"]) == ("unknown", None)

    site.fleet("amd", [20], tpm={"transport": "resource-manager"})
    amd, infineon = signing(site, AMD, INFINEON)
    assert (amd["value"], infineon["like"], infineon["ratio"]["value"]) == (20, True, 4)


def test_a_class_counts_each_platform_once(site):
    site.fleet("amd", [6] * 5)
    site.fleet("intel", [12])
    firmware, virtual = signing(site, "class:firmware", "class:virtual")
    assert (firmware["value"], firmware["devices"], firmware["provisional"]) == (9, 6, True)
    assert virtual is None


def test_runs_compare_with_their_capability_sheets(site):
    sheet = {"revision": "1.59", "pcr_banks": ["sha256"]}
    first, second = site.run("a", 6, tpm={"capabilities": sheet}), site.run("b", 9)
    subjects = [f"run:{first}", f"run:{second}", AMD]
    assert [value["value"] for value in signing(site, *subjects)] == [6, 9, 7.5]
    sheets = [s["capability_sheet"] for s in site.get("compare", subject=subjects)["subjects"]]
    assert [each and each["capabilities"]["revision"] for each in sheets] == ["1.59", None, "1.59"]
    assert sheets[0]["firmware"] == AMD_TPM["firmware"]


def test_a_series_that_the_baseline_lacks_has_no_ratio(site):
    site.run("a", measurements=[measurement("tpm.random")])
    site.run("b", 70, chip="infineon")
    amd, infineon = signing(site, AMD, INFINEON)
    assert (amd, infineon["value"], infineon["ratio"]) == (None, 70, None)


def test_a_comparison_downloads_as_csv(site):
    site.run("a", 6)
    site.run("b", 72, chip="infineon")
    text = site.fetch("compare/export.csv", subject=[AMD, INFINEON]).text
    rows = [(r["subject"], r["baseline"], r["ratio"]) for r in csv.DictReader(io.StringIO(text))]
    assert rows == [(AMD, "true", ""), (INFINEON, "false", "12.0")]


@pytest.mark.parametrize(
    ("query", "status", "cause"),
    [
        ({}, 422, "subject"),
        ({"subject": [f"run:{n}" for n in range(11)]}, 422, "at most 10"),
        ({"subject": "amd"}, 422, "platform:ID"),
        ({"subject": "class:quantum"}, 422, "class:quantum"),
        ({"subject": "family:nope"}, 404, "family:nope"),
        ({"subject": "platform:nope"}, 404, "nope"),
        ({"subject": f"{AMD}@9.9"}, 404, "9.9"),
        ({"subject": "cited:amd-ftpm-3-zen-3@rumour"}, 404, "rumour"),
        ({"subject": AMD, "baseline": INFINEON}, 422, "baseline"),
    ],
)
def test_a_bad_comparison_is_told_its_cause(site, query, status, cause):
    site.run("a")
    response = site.fetch("compare", **query)
    assert response.status_code == status
    assert cause in response.json()["detail"]
