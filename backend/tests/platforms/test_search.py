import pytest
from hypothesis import given
from hypothesis import strategies as st

from trustbench.platforms import CpuFacts, classify_cpu
from trustbench.platforms.clouds import all_clouds
from trustbench.platforms.known import known_platforms, moved_to
from trustbench.platforms.products import all_products
from trustbench.platforms.search import find

# Model-labelled.
BEST_MATCHES = {
    "amd-ftpm-3-zen": ["Ryzen 7 2700X", "3400G", "Ryzen 5 1600", "Zen+", "Zen 1"],
    "amd-ftpm-3-zen-2": ["Ryzen 5 3600", "5700U", "Ryzen 5 7520U", "Threadripper 3970X", "Renoir"],
    "amd-ftpm-3-zen-3": [
        *("5800X", "Ryzen 7 5800X", "AMD Ryzen 7 5800X 8-Core Processor", "ryzen75800x", "5800 X"),
        *("R5 5600G", "Ryzen™ 7 PRO 5850U", "7730U", "7735HS", "Zen 3", "zen3", "Barceló"),
    ],
    "amd-ftpm-6-zen-4": ["7950X3D", "AMD Ryzen 7 7840U w/ Radeon 780M Graphics", "Ryzen 7000"],
    "amd-ftpm-6-zen-5": ["9800X3D", "AMD Ryzen AI 9 HX 370", "Ryzen AI Max+ 395"],
    "cpu-amd-zen-3": ["EPYC 7763", "AMD EPYC 7B13 64-Core Processor", "Milan"],
    "cpu-amd-zen-4": ["epyc 9654", "EPYC 9004"],
    "intel-ptt-me-11-8": ["Intel(R) Core(TM) i5-8250U CPU @ 1.60GHz", "i7-7700", "ME 11"],
    "intel-ptt-me-11-12": ["i9-7900X", "Skylake-X"],
    "intel-ptt-csme-12": ["i7-8565U", "i7 8700K"],
    "intel-ptt-csme-13": ["i7-1065G7"],
    "intel-ptt-csme-14": ["i5-10210U"],
    "intel-ptt-csme-15": ["i7-1165G7", "Tiger Lake"],
    "intel-ptt-csme-16": [
        *("i7-12700", "12th Gen Intel(R) Core(TM) i7-12700H", "i712700k", "i7-1355U", "14900K"),
        *("Core 7 150U", "N100", "Alder Lake", "alderlake", "13th generation", "ME 16.1.25.2020"),
    ],
    "intel-ptt-csme-18": ["Core Ultra 7 155H", "Meteor Lake"],
    "intel-ptt-csme-19": ["Intel(R) Core(TM) Ultra 9 285K", "Core Ultra 200S"],
    "intel-ptt-csme-20": ["ultra 7 258V"],
    "cpu-intel-sapphire-rapids": ["Xeon Platinum 8480+"],
    "infineon-slb9670": ["Infineon OPTIGA SLB 9670VQ2.0", "9670"],
    "nuvoton-npct75x": ["NPCT750"],
    "st-st33k": ["ST33KTPM2XSPI"],
    "google-chromebook": ["Chromebook", "Cr50"],
    "aws-nitrotpm": ["m7i.large", "c6a.4xlarge", "EC2"],
    "hyper-v-vtpm": ["Standard_D4s_v5", "DC2ads_v5", "Azure", "hyperv"],
    "google-cloud-vtpm": ["n2d-standard-4", "GCP"],
}


def ids(query, listed=()):
    return [platform.id for platform in find(query, dict.fromkeys(listed, ())).platforms]


@pytest.mark.parametrize(("best", "queries"), BEST_MATCHES.items())
def test_the_best_match_comes_first(best, queries):
    assert {query: ids(query)[:1] for query in queries} == {query: [best] for query in queries}


def test_a_name_that_fits_several_generations_gives_them_all():
    assert ids("Ryzen 7 5000 series") == ["amd-ftpm-3-zen-3", "amd-ftpm-3-zen-2"]
    assert ids("7700") == ["amd-ftpm-6-zen-4", "intel-ptt-me-11-8"]


@pytest.mark.parametrize("query", ["5800X", "Zen 3", "i7-12700"])
def test_a_processor_comes_with_both_caveats(query):
    notes = " ".join(find(query, {}).notes)
    assert "Retail numbers mislead" in notes
    assert "discrete chip" in notes


def test_an_instance_type_leads_its_clouds_vtpm_its_series_and_its_processor():
    types = ("c7g.large", "m7i.2xlarge", "m7i.large")
    listed = [classify_cpu(CpuFacts(guest=True, cloud="aws", instance_type=t)) for t in types]
    listed.append(known_platforms()["vm-intel-sapphire-rapids"])
    assert ids("m7i.large", listed) == [
        *("vm-aws-m7i-large", "aws-nitrotpm", "vm-aws-m7i-2xlarge", "vm-intel-sapphire-rapids")
    ]


def test_the_tables_name_only_what_the_others_have():
    assert all(product.bare_metal.generation for product in all_products())
    names = {p.name for p in all_products()} | {p.generation for p in known_platforms().values()}
    for cloud in all_clouds():
        assert cloud.vtpm in known_platforms()
        assert set(cloud.processors) <= names
    assert moved_to("vm-unlisted-hygongenuine-family-24-model-1") in known_platforms()


@given(st.text(max_size=200) | st.from_regex(r"((ryzen|me|ptt|i7|zen|[0-9.x]{1,9}) ?){1,6}"))
def test_any_text_gives_known_platforms_once_each(query):
    found = ids(query)
    assert len(found) == len(set(found))
    assert set(found) <= set(known_platforms())
