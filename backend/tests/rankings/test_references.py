"""What a new instance shows."""

import pytest


@pytest.fixture(autouse=True)
def references(site):
    site.load_references()


def random_numbers(site, subjects, baseline):
    comparison = site.get("compare", subject=subjects, baseline=baseline, measure="throughput")
    [series] = [each for each in comparison["series"] if each["metric"] == "tpm.random"]
    return dict(zip(subjects, series["values"], strict=True))


def test_real_hardware_is_ranked_with_cited_figures_beside_it(site):
    board = site.board()
    assert board["applied"]["tier"] == "trusted"
    ranked = {row["platform"]["id"]: row for row in board["rows"] if row["rank"]}
    assert len(ranked) >= 14
    assert {row["platform"]["class"] for row in ranked.values()} == {"discrete", "firmware"}
    expected = {
        "amd-ftpm-3": 6,
        "intel-ptt-csme-15": 11.7,
        "intel-ptt-csme-16": 13,
        "infineon-slb9670": 71,
        "nuvoton-npct6xx": 198,
    }
    assert {id_: ranked[id_]["value"] for id_ in expected} == pytest.approx(expected, rel=0.03)

    kinds = [row["kind"] for row in board["rows"]]
    assert kinds == sorted(kinds, key=["ranked", "other-pool", "cited"].index)
    assert {row["label"] for row in board["rows"] if row["kind"] == "other-pool"} == {
        "resource manager"
    }
    cited = [row for row in board["rows"] if row["kind"] == "cited"]
    assert cited
    assert all(row["rank"] is None and row["citation"]["url"] for row in cited)
    assert len({row["key"] for row in board["rows"]}) == len(board["rows"])
    assert len(site.rows(metric="tpm.score-v1", transport="device")) >= 14


def test_cited_figures_are_flagged_and_obey_filters(site):
    labels = {label for _, label in site.rows("label", metric="tpm.random")}
    assert {"cited", "cited, disputed"} <= labels
    assert ("cited, historical",) in [row[1:] for row in site.rows("label", metric="tpm.seal")]
    assert {kind for _, kind in site.rows("kind", source="tpm2-algtest")} == {
        "ranked",
        "other-pool",
    }
    assert {kind for _, kind in site.rows("kind", source="jcalgtest-2019")} == {"cited"}
    assert site.rows(tier="community") == site.rows(os="windows") == []


def test_the_published_ratios_are_one_click_away(site):
    presets = {preset["id"]: preset for preset in site.get("compare/presets")["presets"]}
    for preset in presets.values():
        assert site.get("compare", subject=preset["subjects"], baseline=preset["baseline"])[
            "series"
        ]

    ryzen = presets["ryzen-psp-published"]
    old, new = random_numbers(site, ryzen["subjects"], ryzen["baseline"]).values()
    assert (old["value"], new["value"]) == (7.06, 14.27)
    assert new["ratio"]["speedup"] == pytest.approx(2, abs=0.03)
    assert (new["like"], new["ratio"]["low"], new["ratio"]["significance"]) == (
        True,
        None,
        "unknown",
    )

    intel = random_numbers(
        site, presets["intel-me-published"]["subjects"], "cited:intel-ptt-me-11-8@sisoftware-2021"
    )
    ratio = intel["cited:intel-ptt-csme-12@sisoftware-2021"]["ratio"]
    assert ratio["speedup"] == pytest.approx(1.64, abs=0.005)


def test_the_published_tdx_curve_is_flat(site):
    curves = site.get("capacity/dcap.generate")["curves"]
    [curve] = [each for each in curves if each["citation"]["source"] == "flashbots-2026"]
    assert curve["kind"] == "cited"
    assert len(curve["points"]) >= 5
    for point in curve["points"]:
        assert point["ops_per_s"] == pytest.approx(25.6, rel=0.05)


def test_every_listed_platform_has_a_page_and_can_be_compared(site):
    platforms = site.get("platforms")["platforms"]
    assert len(platforms) == site.get("overview")["platforms"]
    for platform in platforms:
        page = site.get(f"platforms/{platform['id']}")
        assert len(page["cited"]) == platform["cited_figures"]
        assert site.get("compare", subject=platform["compare"])["series"]
