"""The stored forms of levels, which name their series by its place in the team's list."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from trustbench.fleets.detection.history import UNKNOWN
from trustbench.fleets.detection.robust import Ints
from trustbench.fleets.history.timeline import Timeline
from trustbench.fleets.models import Analysis
from trustbench.fleets.vocabulary import Symptom

LEVEL = np.dtype([("series", "<i4"), *((symptom.value, "<f4") for symptom in Symptom)])
STEP = np.dtype([("series", "<i4"), ("before", "<f4"), ("after", "<f4")])

Records = NDArray[np.void]


class Ledger:
    """Translates between stored series and a timeline's columns, and lists any that are new."""

    def __init__(self, analysis: Analysis, timeline: Timeline) -> None:
        known = set(analysis.series)
        if added := [key for key in timeline.columns if key not in known]:
            analysis.series = [*analysis.series, *added]
        self.keys = analysis.series
        self.columns: Ints = np.array([timeline.columns.get(k, UNKNOWN) for k in self.keys], int)
        """For each stored series."""
        places = {key: number for number, key in enumerate(self.keys)}
        self.numbers: Ints = np.array([places[key] for key in timeline.columns], dtype=int)
        """For each column."""

    def read(self, packed: Sequence[bytes], form: np.dtype[np.void]) -> tuple[Ints, Ints, Records]:
        """For each record that has a column: its place in `packed`, that column, and itself."""
        records = np.frombuffer(b"".join(packed), dtype=form)
        owners = np.repeat(np.arange(len(packed)), [len(each) // form.itemsize for each in packed])
        columns = self.columns[records["series"]]
        known = columns != UNKNOWN
        return owners[known], columns[known], records[known]
