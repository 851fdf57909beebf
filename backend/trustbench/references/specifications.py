"""What a source of cited figures says of its devices' specifications."""

from trustbench.references.citations import SISOFTWARE
from trustbench.runs.facts import TpmCapabilities

_EVERY_MODE = ["ctr", "ofb", "cbc", "cfb", "ecb"]
_OF_2018 = TpmCapabilities(revision="1.38", year=2018, cipher_modes=_EVERY_MODE)

PUBLISHED_SPECIFICATIONS = {
    # The article has one column for Intel, whose firmware is that of CSME 12, and one for AMD.
    (SISOFTWARE.id, "intel-ptt-csme-12"): _OF_2018.model_copy(update={"counters": 128}),
    (SISOFTWARE.id, "amd-ftpm-3-ryzen-2000"): _OF_2018,
    (SISOFTWARE.id, "amd-ftpm-3-ryzen-5000"): _OF_2018,
    (SISOFTWARE.id, "st-st33tphf20"): _OF_2018.model_copy(update={"counters": 16}),
    (SISOFTWARE.id, "infineon-slb9665"): TpmCapabilities(
        revision="1.16", year=2016, cipher_modes=["cfb"], counters=8
    ),
}
"""By source and platform."""
