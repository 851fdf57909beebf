"""Result files of the size that the targets name, from machines that do not exist."""

from typing import Any

import numpy as np

from tests.support.runs import measurement, payload
from trustbench.catalog import metrics

SERIES, SAMPLES = 60, 200

_NAMED: list[tuple[str, dict[str, int]]] = [(name, {}) for name in metrics()]
_SWEPT = [
    (name, {"concurrency": callers})
    for name in ("dcap.verify", "dcap.verify-cached", "dcap.verify-fetch")
    for callers in (2, 4, 8, 16, 32, 64, 128)
]
_SERIES = (_NAMED + _SWEPT)[:SERIES]
_TPMS = [
    ("AMD", b"AMD", ("3.87.0.5", "3.92.0.5", "3.94.2.5")),
    ("INTC", b"ADL", ("600.18.25.2027", "600.18.27.2176", "600.18.30.2307")),
    ("IFX", b"SLB9670", ("7.63.13.6400", "7.85.17.51968")),
    ("NTC", b"NPCT75x", ("7.2.1.0", "7.2.2.0", "7.2.3.1")),
    ("AMD", b"AMD", ("6.24.0.6", "6.31.0.6")),
    ("INTC", b"TGL", ("500.14.0.0", "500.16.0.0")),
    ("IFX", b"SLB9672", ("15.22.16832.0", "15.23.17664.0")),
    ("STM", b"", ("1.258.0.0", "1.512.0.0")),
    ("INTC", b"Intel", ("403.1.0.0",)),
    ("IFX", b"SLB9665", ("5.63.13.6400",)),
]
_CPUS = [
    ("AuthenticAMD", 25, 33),
    ("GenuineIntel", 6, 151),
    ("GenuineIntel", 6, 106),
    ("GenuineIntel", 6, 143),
    ("AuthenticAMD", 25, 97),
    ("GenuineIntel", 6, 140),
]
MACHINES = [
    (rank, manufacturer, vendor_string, firmware)
    for rank, (manufacturer, vendor_string, versions) in enumerate(_TPMS)
    for firmware in versions
]


def draw_machines(count: int) -> list[int]:
    """Positions in `MACHINES`. The n-th commonest TPM has 1/n of the commonest one's hosts."""
    weights = np.array([1 / (rank + 1) / len(_TPMS[rank][2]) for rank, *_ in MACHINES])
    random = np.random.default_rng(1)
    drawn: list[int] = random.choice(len(MACHINES), count, p=weights / weights.sum()).tolist()
    return drawn


def host_name(number: int) -> str:
    """Its key follows from this."""
    return f"synthetic-{number}"


def synthetic_payload(host: str, machine: int, seed: int) -> dict[str, Any]:
    rank, manufacturer, vendor_string, firmware = MACHINES[machine]
    vendor, family, model = _CPUS[rank % len(_CPUS)]
    noise = np.random.default_rng(seed)

    def samples(median_ms: float) -> list[int]:
        unit = 10 ** int(np.log10(median_ms * 1e6) - 3)
        values = noise.lognormal(np.log(median_ms * 1e6), 0.05, SAMPLES).astype(int)
        four_digits: list[int] = (values // unit * unit).tolist()
        return four_digits

    content: dict[str, Any] = payload(
        [
            measurement(name, params=params, samples_ns=samples((1.5 + rank / 8) * 1.08**position))
            for position, (name, params) in enumerate(_SERIES)
        ],
        host=host,
        cpu={"vendor": vendor, "family": family, "model": model, "brand": "Synthetic"},
        tpm={
            "manufacturer": manufacturer,
            "vendor_string_hex": vendor_string.hex(),
            "firmware": firmware,
            "transport": "device",
        },
        finished_at="2026-01-31T12:20:00Z",
    )
    content["host"] |= {"os": "linux", "board": {"vendor": "Synthetic"}}
    return content
