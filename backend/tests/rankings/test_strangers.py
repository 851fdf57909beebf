"""What someone with free keys can do to the public pages, and what they cannot."""

import random

from tests.support.runs import AMD_CPU, measurement, payload, sign
from tests.support.site import TPMS, dumped_runs
from trustbench.catalog import Series, metrics

SIGN = "tpm.sign.ecdsa-p256"
CLASSES = ["class:discrete", "class:firmware", "class:virtual"]
HYPER_V = {
    "manufacturer": "MSFT",
    "vendor_string_hex": b"IoT Software TPM".hex(),
    "firmware": "1.0",
}
RANKED = [name for name, metric in metrics().items() if metric.ranked]
BOARDS = (SIGN, "tpm.hash.sha256", "tpm.ecdh.p256", "tpm.score-v1", "dcap.verify")
SMALL = 20_000
"""Bytes. An answer of two or three trusted rows still has room for ten unproven ones."""
PLATFORMS = ("infineon-slb9670", "intel-ptt-csme-16", "amd-ftpm-3-zen-3", "cpu-amd-zen-3")


def post(site, name, measurements, *, host=None, **fields):
    content = payload(measurements, host=name, **fields)
    content["host"] |= host or {}
    response = site.client.post("/api/v1/runs", json=sign(content, name))
    assert response.status_code == 201, response.text
    return response.json()


def test_one_run_in_another_pool_changes_no_comparison(site):
    site.load_references()

    def trusted():
        series = site.get("compare", subject=CLASSES)["series"]
        return [each["values"][:2] for each in series]

    def without_labels(cells):
        return [[cell and {**cell, "label": None} for cell in row] for row in cells]

    before = trusted()
    tpm = {**HYPER_V, "transport": "resource-manager"}
    runs = [measurement(name, [0.5]) for name in (SIGN, "tpm.hash.sha256", "tpm.random")]
    assert post(site, "vm", runs, tpm=tpm, host={"guest": True})["status"] == "accepted"
    assert without_labels(trusted()) == without_labels(before)
    [series] = site.get("compare", subject=CLASSES[::-1], metric=SIGN)["series"]
    assert [(cell["view"], cell["pool"]["transport"]) for cell in series["values"]] == [
        ("all", "resource-manager"),
        ("trusted", "device"),
        ("trusted", "device"),
    ]


def test_a_trusted_figure_leads_every_page_although_its_pool_is_the_worse(site):
    site.approve(site.run("proven", 20, tpm={"transport": "tbs"}))
    site.run("stranger", measurements=[measurement(ms=[1]), measurement("tpm.random")])
    platform = "amd-ftpm-3-zen-3"
    assert site.rows("rank", "value") == [("AMD", 1, 20)]
    assert site.get(f"platforms/{platform}")["results"][0]["value"] == 20
    assert site.get(f"capacity/{SIGN}")["curves"][0]["points"][0]["p50_ms"] == 20
    assert "20.0 ms" in site.fetch(f"platforms/{platform}/badge.svg").text
    [series] = site.get("compare", subject=f"platform:{platform}", metric=SIGN)["series"]
    assert series["values"][0]["value"] == 20


def test_a_series_that_no_profile_measures_stays_on_its_run(site):
    odd = [measurement("tpm.hash.sha256", params={"bytes": size}) for size in (255, 256)]
    mixed = measurement("tls.single", params={"bytes": 65536, "concurrency": 4})
    run_id = site.run("one", measurements=[*odd, mixed])
    assert [r["params"] for r in site.get("platforms/amd-ftpm-3-zen-3")["results"]] == [
        {"bytes": 256}
    ]
    assert site.get("platforms/cpu-amd-zen-3")["results"] == []
    assert len(site.get(f"runs/{run_id}")["measurements"]) == 3
    assert len(site.get("compare", subject=f"run:{run_id}")["series"]) == 3
    assert len(dumped_runs(site)[0]["measurements"]) == 3


def test_unknown_makers_share_a_row_until_one_is_approved(site):
    runs = [
        site.run(maker, ms, tpm={"manufacturer": maker})
        for maker, ms in zip("XYZ", (4, 6, 9), strict=True)
    ]

    def rows():
        return [(row["platform"]["id"], row["devices"]) for row in site.board()["rows"]]

    assert rows() == [("unknown-tpm", 3)]
    assert [each["id"] for each in site.get("platforms", kind="tpm")["platforms"]] == [
        "unknown-tpm"
    ]
    own = site.get(f"runs/{runs[0]}")["platform"]
    assert own["name"] == site.get(f"platforms/{own['id']}")["name"] == "Unknown TPM reporting as X"
    assert site.fetch(f"runs/{runs[0]}/standing").status_code == 200

    site.approve(runs[0])
    assert rows() == [("unknown-tpm-reporting-as-x", 1), ("unknown-tpm", 2)]


def test_results_without_room_are_counted_and_can_be_asked_for(site):
    site.approve(site.run("proven"))
    for minor in range(100, 110):
        site.run(f"host-{minor}", tpm={"firmware": f"3.{minor}.0.5"})
    page = "platforms/amd-ftpm-3-zen-3"
    assert (len(site.get(page)["by_firmware"]), site.get(page)["omitted"]) == (5, 6)
    assert site.get(page, firmware="3.109.0.5")["by_firmware"][-1]["firmware"] == "3.109.0.5"
    everything = site.get(page, everything=True)
    assert (len(everything["by_firmware"]), everything["omitted"]) == (11, 0)


def invent(site, chance, number):
    """A run of any pool, firmware, maker and series, with times that are not doubted."""
    tpm = dict(chance.choice([*TPMS.values(), HYPER_V]))
    if chance.random() < 0.3:
        tpm["manufacturer"] = f"Z{chance.randrange(999)}"
    if chance.random() < 0.7:
        major = tpm["firmware"].split(".")[0] if chance.random() < 0.6 else chance.randrange(999)
        tpm["firmware"] = f"{major}.{chance.choice([18, chance.randrange(999)])}.{number}.0"
    tpm.setdefault("transport", chance.choice(["device", "resource-manager", "tbs"]))
    cpu = chance.choice(
        [AMD_CPU, {**AMD_CPU, "vendor": f"Maker {number}"}, {**AMD_CPU, "family": number}]
    )
    series = {
        Series.of(name) for name in (SIGN, *chance.sample(RANKED, chance.randrange(len(RANKED))))
    }
    series |= {Series.of("tpm.hash.sha256", {"bytes": chance.randrange(1, 999)}) for _ in range(20)}
    return post(
        site,
        f"stranger-{number}",
        [
            measurement(s.name, [chance.uniform(15, 40)], s.params)
            for s in sorted(series, key=lambda s: s.key)
        ],
        tpm=tpm,
        cpu=cpu,
        profile=chance.choice(["standard", "quick"]),
        host={"guest": chance.random() < 0.3, "os": f"os{number}"},
    )


def trusted_parts(answer):
    """Every trusted or cited figure of an answer, in order, less the community's beside it."""
    if isinstance(answer, list):
        return [part for each in answer for part in trusted_parts(each)]
    if not isinstance(answer, dict):
        return []
    is_figure = "value" in answer or "points" in answer
    if is_figure and (answer.get("view") == "trusted" or answer.get("citation")):
        return [{name: v for name, v in answer.items() if name not in ("community", "label")}]
    return trusted_parts(list(answer.values()))


def headline(path, response):
    if path.endswith(".svg"):
        return response.text
    answer = response.json()
    if "firmware_advice" in answer:
        return answer["firmware_advice"], trusted_parts(answer["results"][0])
    if "headline" in answer and "lines" in answer:
        return answer["headline"], [
            line for line in answer["lines"] if line["topic"] != "Processor"
        ]
    if "leaders" in answer:
        return [
            (each["headline"], each["pool"], each["view"], trusted_parts(each["rows"][:1]))
            for each in answer["leaders"]
        ]
    if "rows" in answer:
        return answer["headline"], answer["applied"], trusted_parts(answer["rows"][0])
    return answer["curves"][0] if "curves" in answer else answer.get("presets")


def test_unproven_runs_move_nothing_trusted_and_double_no_sizeable_answer(site):
    site.load_references()
    chance = random.Random(1)
    # Every metric gets trusted figures: the first row of an empty page is no growth to prevent.
    proven = []
    for number, chip in enumerate(["amd", "amd", "intel", "infineon"]):
        cpu = (
            AMD_CPU
            if chip == "amd"
            else {**AMD_CPU, "vendor": "GenuineIntel", "family": 6, "model": 106}
        )
        runs = [measurement(name, [chance.uniform(15, 40)]) for name in RANKED]
        proven.append(site.run(f"proven-{number}", chip=chip, cpu=cpu, measurements=runs))
        site.approve(proven[-1])

    subjects = "&".join(f"subject=platform:{platform}" for platform in PLATFORMS[:3])
    paths = [
        *(f"leaderboards/{metric}" for metric in BOARDS),
        *(f"leaderboards/{SIGN}?group={by}" for by in ("firmware", "generation", "family")),
        f"leaderboards/{SIGN}/export.json?measure=throughput",
        *(f"platforms/{platform}{page}" for platform in PLATFORMS for page in ("", "/badge.svg")),
        *(f"runs/{run}/conclusion" for run in proven),
        f"compare?{subjects}",
        f"compare?{'&'.join(f'subject={subject}' for subject in CLASSES)}",
        *("compare/presets", "overview", "platforms", f"capacity/{SIGN}", "capacity/dcap.verify"),
    ]

    def answers():
        site.drain()
        return {path: site.client.get(f"/api/v1/{path}").raise_for_status() for path in paths}

    before = answers()
    outcomes = [invent(site, chance, number)["status"] for number in range(150)]
    assert outcomes.count("accepted") > 100
    after = answers()

    sizes = {path: (len(before[path].content), len(after[path].content)) for path in paths}
    assert {p: (old, new) for p, (old, new) in sizes.items() if new >= max(2 * old, SMALL)} == {}
    for path, old in before.items():
        assert headline(path, after[path]) == headline(path, old), path
        if not path.endswith(".svg"):
            assert trusted_parts(after[path].json()) == trusted_parts(old.json()), path
