"""What detection finds in simulated fleets of 5,000 hosts, and what it imagines.

From `backend/`: ../.venv/bin/python -m benchmarks.fleet_detection
"""

import argparse
import time
from collections import defaultdict

import numpy as np

from tests.support.simulated_fleet import PLATFORM_SHARES, SimulatedFleet, findings_in
from trustbench.fleets.detection.history import CPU, TPM
from trustbench.fleets.vocabulary import Fact

HOSTS, CHANGED, STEP = 5000, 50, 1.10
TRIAL_DAYS, QUIET_DAYS = 8, 30


def trial(seed: int, *, whole_tpm: bool) -> tuple[str, bool, bool | None]:
    """The kind of series, whether the step was found, and whether its interval held the truth."""
    fleet = SimulatedFleet(seed, HOSTS, TRIAL_DAYS)
    fleet.harmless_roll_outs()
    platform, last = fleet.random.integers(len(PLATFORM_SHARES)), TRIAL_DAYS - 1
    hosts = fleet.pick(CHANGED, platform)
    cause = fleet.change(Fact.BIOS, hosts, last)
    # Most of them take another change in the same reboot, as do hosts that keep their BIOS.
    fleet.change(Fact.ME, np.union1d(hosts[: CHANGED * 3 // 5], fleet.pick(20, platform)), last)
    column = fleet.random.integers(len(fleet.series))
    fleet.slow(hosts, last, fleet.subject == TPM if whole_tpm else column, STEP)

    findings = findings_in(fleet.history())
    found = [finding.causes for finding in findings] == [[cause]]
    usual = fleet.usual_ms[platform, column]
    kind = "TPM, under 5 ms" if usual < 5 else "TPM, 5 to 10 ms" if usual < 10 else "TPM, slower"
    kind = "processor" if fleet.subject[column] == CPU else kind
    if whole_tpm or not found:
        return kind, found, None
    effect = findings[0].effects[0]
    return kind, found, abs(effect.step - np.log(STEP)) <= effect.margin


def false_incidents(seed: int) -> tuple[int, float]:
    """Over a month of daily looks, and the seconds that the last look took."""
    fleet = SimulatedFleet(seed, HOSTS, QUIET_DAYS)
    fleet.harmless_roll_outs()
    incidents: set[object] = set()
    for days in range(2, QUIET_DAYS + 1):
        history, start = fleet.history(days), time.process_time()
        for finding in findings_in(history):
            incidents.add(finding.causes[0] if finding.causes else history.host[finding.rows[0]])
    return len(incidents), time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=100_000, help="the first of a range")
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--quiet-fleets", type=int, default=4)
    options = parser.parse_args()
    seeds = iter(range(options.seed, 2**32))

    outcomes: dict[str, list[bool]] = defaultdict(list)
    for _ in range(options.trials):
        kind, found, covered = trial(next(seeds), whole_tpm=False)
        outcomes["Found, step in one series drawn from all"].append(found)
        outcomes[f"  of these: {kind}"].append(found)
        if covered is not None:
            outcomes["Interval holds the true step"].append(covered)
    for _ in range(options.trials // 5):
        outcomes["Found, step in every TPM series"].append(trial(next(seeds), whole_tpm=True)[1])
    width = len(SimulatedFleet(0, 1, 1).series)
    print(f"{HOSTS:,} hosts, {width} series; +{STEP - 1:.0%} on {CHANGED} hosts, first run after")
    for name, hits in sorted(outcomes.items(), key=lambda each: (each[0][0] == " ", each[0])):
        print(f"{name:<44}{np.mean(hits):>7.1%}  {sum(hits)} of {len(hits)}", flush=True)

    quiet = [false_incidents(next(seeds)) for _ in range(options.quiet_fleets)]
    if quiet:
        counts, seconds = zip(*quiet, strict=True)
        print(f"False incidents in {QUIET_DAYS} days, by fleet: {' '.join(map(str, counts))}")
        print(f"One look at {QUIET_DAYS} days: {np.median(seconds):.2f} s of processor time")


if __name__ == "__main__":
    main()
