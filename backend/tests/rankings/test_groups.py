"""Boards and comparisons by generation and family."""

from tests.support.runs import AMD_CPU, measurement

ZEN_2 = {**AMD_CPU, "family": 23, "model": 113}


def summary(site, **query):
    rows = site.board(**query)["rows"]
    return [(r["platform"]["name"], r["value"], r["devices"]) for r in rows if r["rank"]]


def test_thin_generations_add_up_to_a_family_with_an_interval(site):
    site.fleet("amd", [4, 5], cpu=ZEN_2)
    site.fleet("amd", [6, 8, 9, 10])
    site.run("upgraded", 50)
    site.run("upgraded", 7, tpm={"firmware": "3.92.0.5"})
    assert summary(site, group="generation") == [
        ("AMD fTPM Zen 2", 4.5, 2),
        ("AMD fTPM Zen 3", 8, 5),
    ]
    [family] = site.board(group="family")["rows"]
    assert [family[name] for name in ("value", "low", "high", "devices")] == [7, 4, 10, 7]
    assert [each["id"] for each in family["members"]] == ["amd-ftpm-3-zen-3", "amd-ftpm-3-zen-2"]
    [series] = site.get("compare", subject=family["subject"])["series"]
    assert (series["values"][0]["value"], series["values"][0]["low"]) == (7, 4)


def test_a_family_keeps_to_one_class(site):
    verifying = [measurement("dcap.verify", [2])]
    site.run("metal", measurements=verifying)
    site.run("emulator", 1, chip="swtpm", measurements=[measurement(ms=[1]), *verifying])
    assert summary(site, group="family") == []
    assert summary(site, group="family", class_="software") == [("swtpm", 1, 1)]
    assert summary(site, metric="dcap.verify", group="family") == [("AMD processors", 2, 2)]


def test_one_sender_has_one_allowance_in_a_family(guarded):
    guarded.come_from("192.0.2.1")
    guarded.fleet("amd", [6] * 7, cpu=ZEN_2)
    guarded.forget_rates()
    guarded.fleet("amd", [6] * 7)
    assert summary(guarded, group="family") == [("AMD fTPM", 6, 12)]


def test_a_generation_says_what_is_inferred_and_the_preset_lists_it_once(site):
    site.load_references()

    def zen_3(**query):
        [(name, _, devices)] = summary(site, group="generation", q="Zen 3", **query)
        return name, devices

    site.run("unproven")
    assert zen_3() == ("AMD fTPM Zen 3 (inferred)", 3)
    assert zen_3(tier="community") == ("AMD fTPM Zen 3", 1)
    site.approve(site.run("proven"))
    assert zen_3() == ("AMD fTPM Zen 3 (partly inferred)", 4)
    family = site.board(group="family")
    assert family["rows"][0]["inferred"]
    assert "inferred" in family["headline"]

    [preset] = [p for p in site.get("compare/presets")["presets"] if p["id"] == "ryzen-psp"]
    assert [
        each["name"] for each in site.get("compare", subject=preset["subjects"])["subjects"]
    ] == [
        "AMD fTPM 3.x, Zen 2 (inferred)",
        "AMD fTPM Zen 3 (partly inferred)",
    ]
