"""How much memory a process has needed."""

import re
from pathlib import Path

CAP_BYTES = 250 * 10**6
"""What any of the service's processes may use, whatever it is sent."""


def peak_bytes(pid):
    """The most that was ever resident."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+) kB", status)[1]) * 1024
