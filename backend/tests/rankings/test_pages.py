"""The routes behind the home, platform, run and capacity pages."""

from xml.etree import ElementTree

import pytest
import sqlalchemy as sa

from tests.support.runs import measurement
from trustbench.runs.models import PlatformRow

AMD = "amd-ftpm-3-zen-3"


def test_the_overview_falls_back_to_software_where_there_is_no_hardware(site):
    for _ in range(2):
        site.run("new", chip="swtpm", measurements=[measurement(), measurement("dcap.verify")])
    overview = site.get("overview")
    assert (overview["runs"], overview["devices"], overview["platforms"]) == (2, 1, 2)
    leaders = {each["metric"]: (each["class"], len(each["rows"])) for each in overview["leaders"]}
    assert leaders["tpm.sign.ecdsa-p256"] == (None, 0)
    assert leaders["dcap.verify"] == (None, 1)
    assert leaders["tls.single"] == (None, 0)


def test_platforms_are_found_by_every_word(site):
    site.fleet("amd", [5, 6])
    site.run("b", chip="infineon")

    def found(**query):
        return [(p["id"], p["devices"]) for p in site.get("platforms", **query)["platforms"]]

    assert found(kind="tpm") == [(AMD, 2), ("infineon-slb9670", 1)]
    assert found(q="FTPM 3.87") == found(class_="firmware") == [(AMD, 2)]
    assert found(q="ftpm slb9670") == found(q="%") == []


def test_a_platform_shows_results_and_advisories_by_firmware(site):
    site.fleet("infineon", [70, 72, 80])
    site.fleet("infineon", [90], tpm={"firmware": "7.40.8.12800"})
    platform = site.get("platforms/infineon-slb9670")
    [result] = platform["results"]
    assert (result["value"], result["spread"]["min"], result["spread"]["max"]) == (76, 70, 90)
    assert [
        (
            version["devices"],
            version["results"][0]["value"],
            next(entry["verdict"] for entry in version["advisories"] if "ROCA" in entry["title"]),
        )
        for version in platform["by_firmware"]
    ] == [(1, 90, "affected"), (3, 72, "not affected")]


def test_a_platform_has_a_page_before_its_first_run_is_rolled_up(site):
    site.run("one")
    assert site.client.get(f"/api/v1/platforms/{AMD}").json()["results"] == []


@pytest.mark.parametrize(
    ("ms", "verdict", "faster_than"),
    [(50, "typical", 0.5), (80, "slower", 0), (20, "faster", 1), (53, "typical", 0)],
)
def test_a_run_stands_among_other_devices(site, ms, verdict, faster_than):
    site.fleet("amd", [48, 49, 50, 50, 51, 52])
    site.fleet("amd", [1], profile="quick")
    site.fleet("intel", [30])
    site.run("mine", 500)
    [standing] = site.get(f"runs/{site.run('mine', ms)}/standing")["series"]
    assert (standing["peers"]["devices"], standing["peers"]["value"]) == (6, 50)
    assert (standing["verdict"], standing["faster_than"]) == (verdict, faster_than)
    assert (standing["platforms"], standing["platforms_faster"]) == (1, int(ms > 30))


def test_few_peers_give_no_verdict_but_newer_firmware_is_shown(site):
    run_id = site.run("mine", 12)
    [alone] = site.get(f"runs/{run_id}/standing")["series"]
    assert (alone["peers"], alone["verdict"], alone["newer_firmware"]) == (None, "unknown", None)
    site.fleet("amd", [6, 6], tpm={"firmware": "3.100.0.5"})
    [standing] = site.get(f"runs/{run_id}/standing")["series"]
    assert standing["verdict"] == "unknown"
    newer = standing["newer_firmware"]
    assert (newer["firmware"], newer["ratio"]["speedup"]) == ("3.100.0.5", 2)


def test_a_curve_has_a_point_for_each_concurrency(site):
    sweep = [
        measurement("dcap.verify", [n] * 20, {"concurrency": n}, elapsed_ns=20_000_000)
        for n in (16, 1, 2)
    ]
    other = measurement("dcap.verify", params={"concurrency": 4, "vector": "tdx-v4"})
    site.run("one", measurements=[*sweep, other])
    [curve] = site.get("capacity/dcap.verify")["curves"]
    points = [(p["concurrency"], p["ops_per_s"], p["p99_ms"]) for p in curve["points"]]
    assert points == [(1, 1000, 1), (2, 1000, 2), (16, 1000, 16)]
    assert site.get("capacity/dcap.verify", platform="another")["curves"] == []


def test_badges_say_what_was_measured_and_markup_stays_text(site):
    run_id = site.run("one", 0.25, profile="quick")
    name = '</text><script>alert("x")</script>&'
    site.session.execute(sa.update(PlatformRow).values(name=f"{name}\x01"))
    site.session.commit()

    def texts(path, **query):
        response = site.fetch(f"{path}/badge.svg", **query)
        assert response.headers["content-type"] == "image/svg+xml"
        svg = ElementTree.fromstring(response.text)
        assert {node.tag.split("}")[1] for node in svg.iter()} == {"svg", "title", "rect", "text"}
        return [node.text for node in svg.findall("{*}text")]

    figure = "ECDSA P-256 signature: 250 µs"
    assert texts(f"runs/{run_id}") == [name, f"{figure} (quick profile, signed)"]
    assert texts(f"platforms/{AMD}") == [name, f"{figure} (quick profile, community, provisional)"]
    assert texts(f"platforms/{AMD}", metric="tpm.random") == [name, "no result"]
