"""Published timings of quotes and vTPMs, from `attestation-figures.csv`, on our platforms.

Each figure says what was timed. Most include starting a process, which is why none is ranked.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import TypeAdapter

from trustbench.catalog import Series
from trustbench.platforms import Platform, TpmFacts, classify_tpm
from trustbench.references import citations
from trustbench.references.readers.table import Record, records
from trustbench.references.readers.text import count, positive
from trustbench.references.values import Citation, CitedFigure, Statistic, content_id


def _tdx_guest(id_: str, name: str, vendor: str) -> Platform:
    return Platform(id_, name, "cpu", "virtual", vendor, vendor)


GOOGLE_TDX = _tdx_guest("vm-google-cloud-tdx", "Google Cloud TDX guest", "Google Cloud")
# These sources name no processor, and the kernel's polling decides their figures.
_STOCK_TDX = _tdx_guest("vm-tdx-stock-kernel", "TDX guest, kernel polling each second", "Intel")
_PATCHED_TDX = _tdx_guest("vm-tdx-fast-polling", "TDX guest, kernel polling each 10 ms", "Intel")
_SVSM = Platform("svsm-vtpm", "SVSM vTPM (SEV-SNP)", "tpm", "virtual", "SVSM", "SVSM vTPM")


@dataclass(frozen=True)
class _Setup:
    source_id: str
    # Tells it from the source's other set-ups, in the `platform` or `parameters` column.
    told_by: str
    citation: Citation
    hardware: Platform | TpmFacts
    label: str
    # What was timed, for each metric that is cited.
    methods: dict[str, str]


_LOOP = "A whole {} process in a shell loop, with its start-up and several TPM commands."
# The source also times tpm2_pcrread, but of every PCR, which is no metric of ours.
_TOOLS = {
    "tpm.pcr-extend": _LOOP.format("tpm2_pcrextend"),
    "tpm.quote.rsa-2048": f"{_LOOP.format('tpm2_quote')} It quotes three PCRs in two banks.",
    "tpm.create-primary.ecc-p256": _LOOP.format("tpm2_createprimary"),
}
_BOOT = "The attestation step of a boot, with no count of samples."
_SETUPS = (
    _Setup(
        "svsm-vtpm",
        "SVSM vTPM",
        citations.SVSM,
        _SVSM,
        "SVSM vTPM, a research prototype in an SEV-SNP guest",
        _TOOLS,
    ),
    _Setup(
        "svsm-vtpm",
        "swtpm",
        citations.SVSM,
        TpmFacts("IBM", b"SW   TPM".hex(), guest=True),
        "swtpm over a socket, as the vTPM of an SEV-SNP guest",
        _TOOLS,
    ),
    _Setup(
        "cra-tamarin",
        "Intel PTT",
        citations.CRA_TAMARIN,
        TpmFacts("INTC", firmware="600.18.27.2225"),
        "Intel PTT of a Core i7-13700H",
        {
            "tpm.quote.rsa-2048": "A whole tpm2_quote process through the resource manager, with "
            "its start-up and several TPM commands. The set-up is that stated for a later rerun."
        },
    ),
    _Setup(
        "crisp",
        "Nuvoton",
        citations.CRISP,
        TpmFacts("NTC", firmware="7.2.3.1"),
        "Nuvoton TPM of a Windows 11 laptop",
        {"tpm.quote.ecdsa-p256": "One TPM2_Quote of three PCRs, through Windows TBS."},
    ),
    _Setup(
        "attestation-rs",
        "configfs-tsm",
        citations.ATTESTATION_RS,
        _STOCK_TDX,
        "TDX guest on an unnamed host",
        {"dcap.generate": "One quote through configfs-tsm, roughly. Nearly all is waiting."},
    ),
    _Setup(
        "tinfoil",
        "stock kernel",
        citations.TINFOIL,
        _STOCK_TDX,
        "Tinfoil's TDX guest with the stock kernel",
        {"dcap.generate": f"{_BOOT} Nearly all is waiting."},
    ),
    _Setup(
        "tinfoil",
        "polling patch",
        citations.TINFOIL,
        _PATCHED_TDX,
        "Tinfoil's TDX guest with a patched kernel",
        {"dcap.generate": _BOOT},
    ),
    _Setup(
        "n7koirala",
        "configfs-tsm",
        citations.N7KOIRALA,
        GOOGLE_TDX,
        "Google Cloud, kernel 6.14",
        {"dcap.generate": "A single quote through configfs-tsm, timed in Python."},
    ),
)
_COLUMNS = ("source id", "platform", "operation", "parameters", "statistic", "value", "n")
_STATISTIC: TypeAdapter[Statistic] = TypeAdapter(Statistic)


def read_attestation_figures(source: str, text: str) -> Iterator[CitedFigure]:
    for record in records(text, _COLUMNS):
        cells = record.cells
        for setup in _SETUPS:
            if (
                cells["source id"] == setup.source_id
                and setup.told_by in f"{cells['platform']} {cells['parameters']}"
                and cells["operation"] in setup.methods
            ):
                yield _figure(source, record, setup)


def _figure(source: str, record: Record, setup: _Setup) -> CitedFigure:
    hardware, metric = setup.hardware, record.cells["operation"]
    value = record.read("value", positive)
    statistic = _STATISTIC.validate_python(record.cells["statistic"])
    return CitedFigure(
        id=content_id(setup.citation.id, setup.told_by, metric),
        source=source,
        citation=setup.citation,
        platform=hardware if isinstance(hardware, Platform) else classify_tpm(hardware).platform,
        label=setup.label,
        firmware=None if isinstance(hardware, Platform) else hardware.firmware,
        metric=metric,
        params=Series.of(metric, {}).params,
        value=value,
        unit="ms",
        statistic=statistic,
        method=setup.methods[metric],
        n=record.read("n", count) if record.cells["n"] else None,
        mean_ms=value if statistic == "mean" else None,
        median_ms=value if statistic == "median" else None,
    )
