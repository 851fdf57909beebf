"""What a page says first is what its table shows. Each test works that out again from the rows."""

import csv
import io
import math
import re
from datetime import UTC, datetime
from statistics import geometric_mean

import pytest

from tests.support.runs import measurement

SIGN, QUOTE = "tpm.sign.ecdsa-p256", "tpm.quote.rsa-2048"
AMD, INFINEON = "platform:amd-ftpm-3-zen-3", "platform:infineon-slb9670"
SVSM = "cited:svsm-vtpm@svsm-vtpm-2022"
UNITS = {"µs": 1e-3, "ms": 1, "s": 1e3, "points": 1, "ops/s": 1, "kB/s": 1, "MiB/s": 1}


@pytest.fixture
def references(site):
    site.load_references()


def figures_in(text):
    found = re.findall(rf"(?<![\w.-])([\d,.]+) ({'|'.join(UNITS)})\b", text)
    return [float(number.replace(",", "")) * UNITS[unit] for number, unit in found]


def multiple_in(text):
    return float(re.search(r"([\d,.]+)\N{MULTIPLICATION SIGN}", text)[1].replace(",", ""))


def quotes(text, value):
    return any(said == pytest.approx(value, rel=0.006) for said in figures_in(text))


def has_its_caveat(text, citation):
    return citation["method"][1:30] in text and (not citation["historical"] or "historical" in text)


def check_board(board):
    said, ranked = board["headline"], [row for row in board["rows"] if row["rank"]]
    if ranked:
        first, last = ranked[0], ranked[-1]
        leaders = [row for row in ranked if row["rank"] == first["rank"]]
        assert all(row["platform"]["name"] in said for row in leaders[:3])
        assert quotes(said, first["value"])
        assert ("tie for" in said) == (len(leaders) > 1)
        assert ("provisional" in said) == first["provisional"]
        if last["rank"] != first["rank"]:
            gap = max(first["value"] / last["value"], last["value"] / first["value"])
            assert multiple_in(said) == pytest.approx(gap, rel=0.03)
        assert ("geometric mean" in said) == (board["measure"] == "score")
    elif board["rows"]:
        named = [row for row in board["rows"] if row["platform"]["name"] in said]
        quoted = [row for row in named if quotes(said, row["value"])]
        assert any(not r["citation"] or has_its_caveat(said, r["citation"]) for r in quoted), said
    else:
        assert not figures_in(said)


def check_comparison(table):
    base = [each["key"] for each in table["subjects"]].index(table["baseline"])
    findings = [each["finding"] for each in table["subjects"] if each["finding"]]
    for index, subject in enumerate(table["subjects"]):
        cells = [
            (series, cell)
            for series in table["series"]
            if (cell := series["values"][index]) and cell["ratio"] and series["measure"] != "score"
        ]
        cells = [each for each in cells if each[1]["like"]] or cells
        cells = [each for each in cells if each[0]["metric"] != "tpm.create.rsa-2048"] or cells
        said = subject["finding"]
        if not cells:
            assert index == base or "No operation" in said
            continue
        assert any(finding in table["headline"] for finding in findings)
        series, widest = max(cells, key=lambda each: abs(math.log(each[1]["ratio"]["speedup"])))
        assert series["title"] in said
        assert quotes(said, widest["value"])
        assert quotes(said, series["values"][base]["value"])
        assert ("rough guide" in said) == (not widest["like"])
        assert not widest["citation"] or has_its_caveat(said, widest["citation"])
        if re.search(r" ties? with | tie: ", said):
            assert sum(cell["tied"] for _, cell in cells) >= 2 / 3 * len(cells)
        else:
            mean = geometric_mean(cell["ratio"]["speedup"] for _, cell in cells)
            assert multiple_in(said) == pytest.approx(mean, rel=0.05)
            assert (f"geometric mean of {len(cells)} " in said) == (len(cells) > 1)
        outcomes = [cell["ratio"]["significance"] for _, cell in cells]
        if len(cells) > 1 and set(outcomes) != {"unknown"}:
            for outcome, words in ("significant", "significant"), ("unknown", "untested"):
                number = re.search(rf"(\d+) (?:is|are) {words}", said)
                assert int(number[1] if number else 0) == outcomes.count(outcome)


def test_every_board_agrees_with_its_rows_or_leads_to_one_with_data(site, references):
    listed = site.get("leaderboards")["boards"]
    assert len(listed) > 35
    for entry in listed:
        board = site.board(entry["metric"])
        check_board(board)
        assert any(row["rank"] for row in board["rows"]) == (entry["platforms"] > 0)
        assert bool(board["elsewhere"]) == (entry["platforms"] == 0)
        for other in board["elsewhere"]:
            assert site.board(other["metric"], **other["query"])["rows"]
    for query in (
        *({"group": group} for group in ("firmware", "generation", "family")),
        *({"q": "nuvoton"}, {"q": "attpm"}, {"q": "pluton"}, {"measure": "throughput"}),
    ):
        check_board(site.board(**query))

    signing = site.board()["headline"]
    assert re.search(r"Zen 2 .*Zen 3 .* tie for fastest", signing)
    assert site.get("overview")["headline"].endswith(signing)
    assert "of 2010 is historical" in site.board("tpm.seal")["headline"]
    assert re.search(r"10\.8 ms.* a whole tpm2_quote process", site.board(QUOTE)["headline"])
    assert "“RSA-2048 signature” differs most" in site.board("tpm.score-v1")["headline"]
    for query in {"class_": "virtual"}, {"tier": "community"}, {"q": "zzz", "os": "plan9"}:
        empty = site.board(**query)
        assert empty["headline"].startswith("No ")
        assert site.board(empty["elsewhere"][0]["metric"], **empty["elsewhere"][0]["query"])["rows"]
    assert site.board(class_="virtual")["elsewhere"][0]["metric"] == QUOTE


def test_every_preset_and_platform_agrees_with_its_table(site, references):
    presets = {each["id"]: each for each in site.get("compare/presets")["presets"]}
    said = {}
    for id_, preset in presets.items():
        for measure in "throughput", "latency":
            query = {"subject": preset["subjects"], "baseline": preset["baseline"]}
            comparison = site.get("compare", measure=measure, **query)
            check_comparison(comparison)
            said[id_] = comparison["headline"]
    assert re.search(r"Zen 3 .* and .*Zen 2 .* tie: .* 9 of 12 shared", said["ryzen-psp"])
    assert "11 are untested" in said["intel-me"]
    assert len(presets["intel-me"]["subjects"]) == 8

    for platform in site.get("platforms")["platforms"]:
        page = site.get(f"platforms/{platform['id']}")
        if advice := page["firmware_advice"]:
            assert page["headline"] == advice["summary"]
        else:
            quoted = [each for each in page["cited"] if quotes(page["headline"], each["value"])]
            assert any(has_its_caveat(page["headline"], each["citation"]) for each in quoted)
        comparison = site.get("compare", subject=[INFINEON, *platform["compare"]])
        for table in filter(None, (comparison, comparison["nearest"])):
            check_comparison(table)
    intel = site.get("platforms/intel-ptt-csme-12")["headline"]
    assert re.search(r"402\.1\.0\.0 to 403\.1\.0\.0.* from 107 ms to 43\.4 ms", intel)
    assert "to a version numbered 3.*.2.*" in site.get("platforms/amd-ftpm-3")["headline"]


def test_a_search_governs_headline_rows_and_exports(site, references):
    board = site.board(q="intel")
    assert {row["platform"]["vendor"] for row in board["rows"]} == {"Intel"}
    assert "AMD" not in board["headline"]
    assert "rank 4 of 17" in board["headline"]
    assert site.get(f"leaderboards/{SIGN}/export.json", q="intel") == board
    text = site.fetch(f"leaderboards/{SIGN}/export.csv", q="intel").text
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [float(row["value"]) for row in rows] == [row["value"] for row in board["rows"]]
    for row in rows:
        assert (row["title"], row["unit"]) == ("ECDSA P-256 signature, selected platforms", "ms")
        assert row["date"] == board["imprint"]["date"] == str(datetime.now(UTC).date())
        assert re.search("TPMScan.*JCAlgTest", row["credit"])
    assert [row["platform"]["generation"] for row in site.board(q="5800X")["rows"]] == ["Zen 3"]
    assert site.rows("firmware", q="7.85", group="firmware") == [("Infineon", "7.85.4555.0")]


def test_a_virtual_tpm_gets_the_nearest_comparison(site, references):
    intel = "platform:intel-ptt-csme-15"
    for virtual in "class:virtual", "platform:svsm-vtpm", SVSM:
        comparison = site.get("compare", subject=[intel, virtual])
        nearest = comparison["nearest"]
        assert comparison["headline"].startswith("No operation has a figure for both")
        assert re.search(r"10\.8 ms against 196 ms.*rough guide.*whole", comparison["headline"])
        assert nearest["baseline"] == "cited:intel-ptt-csme-16@cra-tamarin-2026"
        assert "CSME 16 stands in for Intel PTT CSME 15 (only their family" in nearest["reason"]
    assert site.get("compare", subject="class:virtual")["nearest"]["series"]
    assert site.get("compare", subject=[intel, INFINEON])["nearest"] is None

    mine = site.run("mine", measurements=[measurement(QUOTE, [40])])
    nearest = site.get("compare", subject=[f"run:{mine}", "class:virtual"])["nearest"]
    assert nearest["baseline"] == f"run:{mine}"
    check_comparison(nearest)


def test_cited_subjects_have_what_is_known_of_their_specification(site, references):
    subjects = ["cited:infineon-slb9665@sisoftware-2021", "cited:infineon-slb9670@wolftpm-readme"]
    published, borrowed, none = (
        each["specification"] for each in site.get("compare", subject=[*subjects, SVSM])["subjects"]
    )
    assert (published["capabilities"]["revision"], published["basis"]) == ("1.16", "SiSoftware")
    assert borrowed["basis"].startswith("Not the cited device")
    assert none is None


def test_many_ties_do_not_hide_one_wide_difference(site):
    cheap = [measurement(name, [3]) for name in ("tpm.random", "tpm.load", "tpm.pcr-read")]
    site.run("a", measurements=[measurement(ms=[43]), *cheap])
    site.run("b", chip="infineon", measurements=[measurement(ms=[107]), *cheap])
    said = site.get("compare", subject=[AMD, INFINEON])["headline"]
    assert " tie" not in said
    assert "“ECDSA P-256 signature” differs most, at 107 ms against 43.0 ms" in said
    assert "unproven" in said


def test_a_figure_from_an_unusual_pool_is_labelled_even_alone_in_its_row(site):
    site.run("a", measurements=[measurement(), measurement("tpm.load")])
    site.run(
        "b", chip="infineon", tpm={"transport": "tbs"}, measurements=[measurement("tpm.random")]
    )
    series = site.get("compare", subject=[AMD, INFINEON])["series"]
    labels = [cell["label"] for each in series for cell in each["values"] if cell]
    assert labels == ["standard profile, Windows TBS", None, None]


def test_an_unproven_figure_makes_the_headline_only_for_want_of_a_trusted_one(site):
    runs = [site.run("a", 60), site.run("b", 30, chip="infineon")]
    site.run("c", 2, chip="intel")
    subjects = [AMD, INFINEON, "platform:intel-ptt-csme-16"]
    assert site.get("compare", subject=subjects)["headline"].startswith("The speed of Intel")
    for run_id in runs:
        site.approve(run_id)
    assert site.get("compare", subject=subjects)["headline"].startswith("The speed of Infineon")
