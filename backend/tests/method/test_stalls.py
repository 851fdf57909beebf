"""The stall rule against TPMScan's raw samples (CRoCS, Masaryk University)."""

from tests.support.other_tools import only
from tests.support.shared_data import DATA, needs_data
from trustbench.catalog import Series
from trustbench.method.stalls import find_stalls
from trustbench.references.readers import read_path
from trustbench.references.values import ImportedRun


@needs_data
def test_seven_of_tpmscans_runs_have_stalls():
    runs = only(ImportedRun, read_path(DATA / "tpmscan" / "all-runs.tar.gz"))
    stalled = {}
    for run in runs:
        samples = {Series.of(each.metric, each.params): each.samples_ns for each in run.series}
        stalls = find_stalls(samples)
        if stalls.count:
            vendor_and_firmware = "/".join(run.source.split("/")[-3:-1])
            stalled[vendor_and_firmware] = (stalls.count, round(stalls.longest_ms))
    assert len(runs) == 135
    assert stalled == {
        "AMD/3.55.0.5": (1, 1328),
        "AMD/3.57.0.5": (1, 823),
        "AMD/3.58.0.5": (1, 778),
        "AMD/3.84.0.5": (1, 1109),
        "AMD/6.24.0.6": (2, 935),
        "INTC/2.0.2.2092": (1, 297),
        "INTC/600.18.25.1917": (2, 1137),
    }
