"""The built-in references answer the first questions that people bring."""

import pytest

from tests.support.site import Site


@pytest.fixture
def site(client, session):
    site = Site(client, session)
    site.load_references()
    return site


def test_two_zen_generations_are_ranked_tie_and_say_that_they_are_inferred(site):
    rows = [row for row in site.board()["rows"] if "Zen" in row["platform"]["name"]]
    assert {row["platform"]["name"]: row["devices"] for row in rows} == {
        "AMD fTPM 3.x, Zen 2 (inferred)": 2,
        "AMD fTPM 3.x, Zen 3 (inferred)": 3,
    }
    assert [(row["rank"], row["tied"]) for row in rows] == [(1, True)] * 2
    assert {row["platform"]["family"] for row in rows} == {"AMD fTPM"}
    assert "Zen 3 (inferred)" in site.fetch("leaderboards/tpm.sign.ecdsa-p256/export.csv").text
    assert "Zen 3 (inferred)" in site.fetch("platforms/amd-ftpm-3-zen-3-inferred/badge.svg").text


def test_the_rsa_quote_board_cites_a_virtual_and_a_firmware_tpm_without_ranking_them(site):
    rows = [r for r in site.board("tpm.quote.rsa-2048")["rows"] if not r["citation"]["historical"]]
    assert [(row["platform"]["id"], row["platform"]["class"], row["value"]) for row in rows] == [
        ("svsm-vtpm", "virtual", 10.844),
        ("swtpm-vtpm", "virtual", 56.783),
        ("intel-ptt-csme-16", "firmware", 196.03),
    ]
    for row in rows:
        assert row["rank"] is None
        assert "whole tpm2_quote process" in row["citation"]["method"]


def test_random_numbers_were_timed_on_at_least_125_devices(site):
    assert sum(row["devices"] for row in site.board("tpm.random")["rows"]) >= 125


def test_people_find_their_machine(site):
    def found(query):
        return [platform["id"] for platform in site.get("platforms", q=query)["platforms"]]

    zen_3 = "amd-ftpm-3-zen-3"
    assert found("Zen 3") == [f"{zen_3}-inferred"]
    assert found("5800X") == found("Ryzen 7 5800X") == [*found("Zen 3"), "amd-ftpm-3-ryzen-5000"]
    assert found("i7-12700") == found("Alder Lake") == ["intel-ptt-csme-16"]
    assert all(id_.startswith("amd-ftpm") for id_ in found("PSP") or ["none"])
    assert "laptop's model name" in site.get("platforms", q="5800X")["notes"][-1]

    site.run("mine")
    assert found("5800X")[:2] == [zen_3, f"{zen_3}-inferred"]


def test_a_known_platform_without_data_has_a_page_with_its_nearest_relatives(site):
    def relatives(platform_id):
        page = site.get(f"platforms/{platform_id}/relatives")
        assert (page["has_data"], page["platform"]["devices"]) == (False, 0)
        return [(each["platform"]["id"], each["devices"]) for each in page["relatives"]]

    assert relatives("amd-ftpm-6-zen-4")[:2] == [
        ("amd-ftpm-6", 1),
        ("amd-ftpm-3-zen-3-inferred", 3),
    ]
    assert relatives("intel-ptt-csme-18")[0] == ("intel-ptt-csme-16", 8)
    assert relatives("aws-nitrotpm") == [("svsm-vtpm", 0), ("swtpm-vtpm", 0)]
    assert relatives("unknown-tpm-reporting-as-cros") == relatives("google-chromebook")
    assert site.fetch("platforms/no-such-thing/relatives").status_code == 404
