"""The one firmware advice, as a platform's page gives it."""

from tests.support.runs import measurement

INFINEON, AMD = "platforms/infineon-slb9670", "platforms/amd-ftpm-3-zen-3"
FLAWED, FIXED = {"firmware": "7.40.8.12800"}, "7.85.4555.0"


def advice(site, page, **query):
    return site.get(page, **query)["firmware_advice"]


def test_it_names_the_version_and_what_that_fixes_and_speeds_up(site):
    site.fleet("infineon", [160, 161], tpm=FLAWED, approved=True)
    site.fleet("infineon", [80], approved=True)
    given = advice(site, INFINEON)
    assert given["summary"] == (
        f"Update firmware 7.40.2098.0 to {FIXED}, which fixes “ROCA: weak RSA keys”. "
        f"From 7.40.2098.0 to {FIXED}, “ECDSA P-256 signature” goes from 160 ms to 80.0 ms "
        "(2 devices, then 1)."
    )
    assert (given["action"], given["target"]) == ("update", FIXED)
    assert advice(site, INFINEON, firmware="7.40.2098.0") == given
    own = advice(site, INFINEON, firmware=FIXED)
    assert (own["action"], own["target"]) == ("keep", None)


def test_a_gain_in_one_operation_is_not_averaged_away(site):
    for firmware, signing in ("3.92.2.5", 107), ("3.94.2.5", 43):
        cheap = [measurement(name, [2]) for name in ("tpm.random", "tpm.load", "tpm.pcr-read")]
        runs = [measurement(ms=[signing]), *cheap]
        site.approve(site.run(firmware, tpm={"firmware": firmware}, measurements=runs))
    given = advice(site, AMD)
    assert "“ECDSA P-256 signature” goes from 107 ms to 43.0 ms" in given["summary"]
    assert (given["target"], len(given["changes"])) == ("3.94.2.5", 1)


def test_versions_that_were_measured_in_different_ways_are_not_compared(site):
    site.approve(site.run("a", 100, tpm={"firmware": "3.92.2.5", "transport": "tbs"}))
    site.approve(site.run("b", 5, tpm={"firmware": "3.94.2.5"}))
    given = advice(site, AMD)
    assert given["action"] == "keep"
    assert "its speed is unknown" in given["summary"]


def test_an_invented_version_is_never_a_target(site):
    mine = site.run("mine", 160, chip="infineon", tpm=FLAWED)
    site.fleet("infineon", [20] * 3, tpm={"firmware": "7.999.0.0"})
    assert advice(site, INFINEON, firmware="7.40.2098.0")["target"] == "7.62 or later"

    site.fleet("infineon", [80], approved=True)
    assert advice(site, INFINEON, firmware="7.40.2098.0")["target"] == FIXED
    assert site.get(f"runs/{mine}/standing")["series"][0]["newer_firmware"]["firmware"] == FIXED


def test_on_every_reference_platform_the_advice_agrees_with_the_table(site):
    site.load_references()
    targets = 0
    for platform in site.get("platforms")["platforms"]:
        if not platform["firmwares"]:
            continue
        page = site.get(f"platforms/{platform['id']}")
        given = page["firmware_advice"]
        versions = {version["firmware"]: version for version in page["by_firmware"]}
        affected = {
            name
            for name, version in versions.items()
            if any(entry["verdict"] == "affected" for entry in version["advisories"])
        }
        if affected or given["action"] == "update":
            assert given["action"] == "update"
            assert given["target"] in given["summary"]
            assert not any(f" to {name}," in given["summary"] for name in affected)
        for change in given["changes"]:
            shown = [(r["metric"], r["value"]) for r in versions[given["target"]]["results"]]
            assert (change["metric"], change["after"]) in shown
            targets += 1
    assert targets > 5
    assert "about the same" not in advice(site, "platforms/intel-ptt-csme-12")["summary"]
