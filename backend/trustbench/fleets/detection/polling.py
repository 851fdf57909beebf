"""What a TPM's driver, which polls, lets a run's figure tell."""

import numpy as np

from trustbench.fleets.detection.history import TPM, History
from trustbench.fleets.detection.robust import Floats, Ints
from trustbench.method.ties import polling_gap_ms

_GAP_MS = polling_gap_ms(of_single_runs=True)


def least_step(history: History, columns: Ints, level: Floats) -> Floats:
    """The smallest step up from a level that polling cannot explain."""
    polled = history.subject[columns] == TPM
    step: Floats = np.log1p(_GAP_MS * np.exp(-level)) * polled
    return step
