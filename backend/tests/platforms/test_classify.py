import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.shared_data import data_rows, needs_data
from trustbench.platforms import (
    MAX_ID_LENGTH,
    CpuFacts,
    TpmFacts,
    advisories_for,
    classify_cpu,
    classify_tpm,
    tpm_named_in,
)

VERMEER = CpuFacts("AuthenticAMD", 25, 33)
SWTPM = b"SW   TPM".hex()


def name_of(*facts, **more):
    return classify_tpm(TpmFacts(*facts, **more)).platform.name


@needs_data
def test_every_labelled_identity_gets_its_class_family_and_advisories():
    cases = data_rows("platform-cases.csv")
    assert len(cases) > 100
    for case in cases:
        facts = TpmFacts(
            case["manufacturer"],
            case["vendor_string_hex"] or case["vendor_string"].encode().hex(),
            case["firmware"],
            {"windows": "tbs"}.get(case["transport"], case["transport"]),
            {"yes": True, "no": False}.get(case["guest"]),
        )
        expected = set(case["advisories"].split())
        # The model-written label overlooks that TXE 3.0 is before the fix in 3.1.70.
        if case["family"] == "Intel PTT TXE 3":
            expected.add("CVE-2019-11090")
        classified = classify_tpm(facts)
        assert classified.platform.class_ == case["class"], case
        assert classified.platform.name.startswith(case["family"]), case
        assert classified.passthrough == ("passed through" in case["basis"]), case
        assert {a.id for a in advisories_for(facts) if a.verdict == "affected"} == expected, case


@pytest.mark.parametrize(
    ("cpu", "name"),
    [
        (VERMEER, "AMD fTPM 3.x, Zen 3"),
        (CpuFacts("AuthenticAMD", 23, 8), "AMD fTPM 3.x, Zen/Zen+"),
        # Sold as Ryzen 5000 too.
        (CpuFacts("AuthenticAMD", 23, 104), "AMD fTPM 3.x, Zen 2"),
        (CpuFacts("AuthenticAMD", 99, 1), "AMD fTPM 3.x (processor unknown)"),
        (CpuFacts("GenuineIntel", 6, 0x97), "AMD fTPM 3.x (processor unknown)"),
        (None, "AMD fTPM 3.x (processor unknown)"),
    ],
)
def test_amd_is_divided_by_zen_generation_and_never_guessed(cpu, name):
    assert name_of("AMD", firmware="3.87.0.5", cpu=cpu) == name


@pytest.mark.parametrize(
    ("firmware", "me_version", "name"),
    [
        ("302.12.0.0", "11.8.92.4222", "Intel PTT ME 11.0-11.8"),
        ("302.12.0.0", "11.12.90.1962", "Intel PTT ME 11.10-11.12"),
        ("700.99.1.1", "0:21.0.0.1", "Intel PTT CSME 21"),
        ("600.18.0.0", "101.4.0.0", "Intel PTT CSME 16"),
        ("500.99.0.0", None, "Intel PTT 500.99 (engine unknown)"),
    ],
)
def test_intel_is_divided_by_engine(firmware, me_version, name):
    assert name_of("INTC", firmware=firmware, me_version=me_version) == name


@pytest.mark.parametrize(
    ("firmware", "me_version"),
    [("303.12.0.0", "11.8.93.4323"), ("403.1.0.0", "12.0.90.2072"), ("600.18.0.0", "16.1.25.2020")],
)
def test_runs_with_and_without_an_me_version_share_a_platform(firmware, me_version):
    imported = classify_tpm(TpmFacts("INTC", firmware=firmware))
    assert classify_tpm(TpmFacts("INTC", firmware=firmware, me_version=me_version)) == imported


def test_skylake_x_without_an_me_version_stays_out_of_the_desktop_branch():
    name = name_of("INTC", firmware="302.12.0.0", cpu=CpuFacts("GenuineIntel", 6, 0x55))
    assert name == "Intel PTT 302.12 (engine unknown)"


@pytest.mark.parametrize(
    ("facts", "id_", "class_"),
    [
        (
            TpmFacts("AMD", transport="socket", cpu=VERMEER),
            "software-tpm-reporting-as-amd",
            "software",
        ),
        (TpmFacts("IBM", SWTPM, "8217.4131.22.13878", "socket", True), "swtpm", "software"),
        (TpmFacts("IBM", SWTPM, "8217.4131.22.13878", "device", True), "swtpm-vtpm", "virtual"),
        (TpmFacts("AMZN", guest=True), "aws-nitrotpm", "virtual"),
        (TpmFacts("VMW\0", guest=True), "vmware-vtpm", "virtual"),
        (TpmFacts("GOOG", guest=False), "unknown-tpm-reporting-as-goog", "unknown"),
        (TpmFacts("MSFT", b"New".hex(), guest=False), "unknown-tpm-reporting-as-msft", "unknown"),
        (TpmFacts("IFX", firmware="99.1.0.0"), "infineon-unknown", "discrete"),
        (TpmFacts("<b>", "zz", "1..2"), "unknown-tpm", "unknown"),
    ],
)
def test_emulators_guests_and_strangers(facts, id_, class_):
    platform = classify_tpm(facts).platform
    assert (platform.id, platform.class_) == (id_, class_)


def test_infineon_firmware_is_labelled_as_infineon_writes_it():
    assert classify_tpm(TpmFacts("IFX", firmware="7.63.13.6400")).firmware_label == "7.63.3353.0"
    assert classify_tpm(TpmFacts("NTC", firmware="7.2.1.0")).firmware_label == "7.2.1.0"


def test_a_text_names_a_chip_only_if_it_names_one():
    assert tpm_named_in("Pi 4, SLB 9672 (SPI)").id == "infineon-slb9672"
    assert tpm_named_in("slb9670 against npct750") is None
    assert tpm_named_in("bench") is None


@pytest.mark.parametrize(
    ("facts", "id_", "name", "class_"),
    [
        (VERMEER, "cpu-amd-zen-3", "AMD Zen 3", "unknown"),
        (
            CpuFacts("AuthenticAMD", 25, 1, True),
            "vm-amd-zen-3",
            "AMD Zen 3 (virtual machine)",
            "virtual",
        ),
        (
            CpuFacts("GenuineIntel", 6, 0x8F, True, "aws", "m7i.large"),
            "vm-aws-m7i-large",
            "AWS m7i.large",
            "virtual",
        ),
        (
            CpuFacts("GenuineIntel", 6, 0x8F, False, "aws", "<b>"),
            "cpu-intel-sapphire-rapids",
            "Intel Sapphire Rapids",
            "unknown",
        ),
        (CpuFacts("ARM", 0x41, 0xD0C), "cpu-arm-neoverse-n1", "Arm Neoverse N1", "unknown"),
        (CpuFacts("0xc0", 0xC0, 0xAC4), "cpu-ampere-ampereone", "Ampere AmpereOne", "unknown"),
        (
            CpuFacts("GenuineIntel", 19, 1),
            "cpu-intel-family-19-model-1",
            "Intel family 19 model 1",
            "unknown",
        ),
        (CpuFacts(), "cpu-unknown-processor", "Unknown processor", "unknown"),
    ],
)
def test_processors(facts, id_, name, class_):
    platform = classify_cpu(facts)
    assert (platform.id, platform.name, platform.class_) == (id_, name, class_)


def maybe(*usual):
    return st.none() | st.sampled_from(usual) | st.text()


versions = maybe("3.87.0.5", "11") | st.from_regex(r"\d{1,6}(\.\d{1,6}){0,4}", fullmatch=True)
guests = st.none() | st.booleans()
numbers = st.none() | st.integers() | st.integers(0, 255)
cpus = st.builds(
    CpuFacts,
    maybe("AuthenticAMD", "GenuineIntel"),
    numbers,
    numbers,
    guests,
    maybe("aws"),
    maybe("m7i"),
)
tpms = st.builds(
    TpmFacts,
    maybe("AMD", "INTC", "IFX", "STM ", "NTC", "MSFT", "IBM"),
    maybe(SWTPM) | st.binary().map(bytes.hex),
    versions,
    maybe("device", "socket"),
    guests,
    versions,
    st.none() | cpus,
)


@given(tpms, cpus)
def test_any_facts_give_a_safe_id_and_name(tpm, cpu):
    for platform in (classify_tpm(tpm).platform, classify_cpu(cpu)):
        assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", platform.id)
        assert len(platform.id) <= MAX_ID_LENGTH
        assert re.fullmatch(r"[A-Za-z0-9 .,()/+_-]{1,100}", platform.name)
    assert all(advisory.source_url.startswith("https://") for advisory in advisories_for(tpm))


@pytest.mark.parametrize(
    ("manufacturer", "vendor_string", "guest", "expected"),
    [
        ("MSFT", "IoT Software TPM", True, ("hyper-v-vtpm", "virtual", False)),
        ("IBM", "SW   TPM", True, ("swtpm-vtpm", "virtual", False)),
        ("VMW", "", True, ("vmware-vtpm", "virtual", False)),
        ("GOOG", "vTPM", True, ("google-cloud-vtpm", "virtual", False)),
        ("AMZN", "NitroTPM", True, ("aws-nitrotpm", "virtual", False)),
        ("IFX", "SLB9670", True, ("infineon-slb9670", "discrete", True)),
        ("MSFT", "Pluton.TPM.A", True, ("microsoft-pluton", "firmware", True)),
        # Windows with VBS, which the agent does not call a guest.
        ("MSFT", "Pluton.TPM.A", False, ("microsoft-pluton", "firmware", False)),
    ],
)
@pytest.mark.parametrize("transport", ["device", "tbs"])
def test_a_vtpm_is_told_from_a_passed_through_chip(
    manufacturer, vendor_string, guest, expected, transport
):
    tpm = classify_tpm(TpmFacts(manufacturer, vendor_string.encode().hex(), None, transport, guest))
    assert (tpm.platform.id, tpm.platform.class_, tpm.passthrough) == expected


def test_a_machines_name_counts_only_where_no_processor_is_reported():
    facts = {"manufacturer": "AMD", "firmware": "3.87.0.5", "machine": "LENOVO Legion 5 15ACH6H"}
    assert name_of(**facts) == "AMD fTPM 3.x, Zen 3 (inferred)"
    assert name_of(**facts, cpu=CpuFacts("AuthenticAMD", 23, 104)) == "AMD fTPM 3.x, Zen 2"
    assert name_of(**facts, cpu=CpuFacts("AuthenticAMD", 99, 1)).endswith("(processor unknown)")


@pytest.mark.parametrize(
    ("identity", "name"),
    [
        (("CROS", b"xCG fTPM".hex(), "0.0.0.0"), "Google Chromebook security chip"),
        (("NSG", "4e53333530000000", "30.30.9220.9488"), "NSING NS350"),
    ],
)
def test_chips_from_the_field_are_named_and_discrete(identity, name):
    platform = classify_tpm(TpmFacts(*identity, "device", guest=False)).platform
    assert (platform.name, platform.class_) == (name, "discrete")


def test_hygon_is_a_vendor():
    assert classify_cpu(CpuFacts("HygonGenuine", 24, 1)).name == "Hygon Dhyana"
    assert classify_cpu(CpuFacts("HygonGenuine", 24, 7)).name == "Hygon family 24 model 7"
