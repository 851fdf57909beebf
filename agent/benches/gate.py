#!/usr/bin/env python3
"""How often `compare --fail-on slower` is right, with three real runs a side.

    agent/benches/gate.py tpm|tls [--trials 20] [--delay-ms 200] [--jobs N] [--busy N] [--run FLAGS]

`tpm` runs the TPM suite on swtpm behind the delay proxy, where one series is delayed and
the others are as fast and as noisy as swtpm. `tls` runs the TLS suite, and changes nothing.
Needs `make agent tpm-proxy`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

TARGET = Path(__file__).resolve().parents[1] / "target"
AGENT = os.environ.get("TRUSTBENCH_AGENT", str(TARGET / "release" / "trustbench-agent"))
TPM_PROXY = os.environ.get("TRUSTBENCH_TPM_PROXY", str(TARGET / "debug" / "tpm-proxy"))

SLOWDOWN = 1.25
GATE_FAILED = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=["tpm", "tls"])
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--delay-ms", type=float, default=200, help="added to each signature")
    parser.add_argument("--run", default="--profile quick", help="flags for each run")
    parser.add_argument("--jobs", type=int, default=1, help="trials at a time")
    parser.add_argument("--busy", type=int, default=0, help="processes that spin meanwhile")
    args = parser.parse_args()

    failed: Counter[str] = Counter()
    loads = []
    with ExitStack() as stack:
        for _ in range(args.busy):
            spinner = subprocess.Popen([sys.executable, "-c", "while True: pass"])
            stack.enter_context(spinner)
            stack.callback(spinner.kill)
        pool = stack.enter_context(ThreadPoolExecutor(args.jobs))
        for outcome in pool.map(trial, [args] * args.trials):
            failed.update(outcome)
            loads.append(os.getloadavg()[0])
    print(f"{args.suite}, at a load average of {min(loads):.0f} to {max(loads):.0f}:")
    for case, count in failed.items():
        print(f"  {case:<44} failed the gate in {count} of {args.trials}")


def trial(args: argparse.Namespace) -> dict[str, int]:
    """Whether the gate failed, for each way to make two sides of one sitting's runs."""
    with tempfile.TemporaryDirectory() as folder:
        same = [run(args, Path(folder, f"same-{number}"), 1) for number in range(6)]
        sides = {
            "no change, one side after the other": (same[:3], same[3:]),
            "no change, the sides in turn": (same[::2], same[1::2]),
            "no change, one run a side": (same[:1], same[1:2]),
        }
        if args.suite == "tpm":
            slower = [run(args, Path(folder, f"slower-{number}"), SLOWDOWN) for number in range(3)]
            sides["25% more delay, one side after the other"] = (same[3:], slower)
        return {case: int(fails_gate(*both)) for case, both in sides.items()}


def run(args: argparse.Namespace, out: Path, slowdown: float) -> Path:
    command = [AGENT, "run", *args.run.split(), "--suite", args.suite, "--out", str(out)]
    with ExitStack() as stack:
        if args.suite == "tpm":
            command += ["--tpm", stack.enter_context(delayed_tpm(args.delay_ms * slowdown))]
        subprocess.run([*command, "--state", out.parent / "state"], check=True, capture_output=True)
    return out


@contextmanager
def delayed_tpm(sign_delay_ms: float) -> Iterator[str]:
    command = [TPM_PROXY, "--delay", f"Sign={sign_delay_ms}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as proxy:
        assert proxy.stdout
        # Leaving the block closes its standard input, which stops it.
        yield json.loads(proxy.stdout.readline())["address"]


def fails_gate(before: Sequence[Path], after: Sequence[Path]) -> bool:
    files = ["--before", *map(str, before), "--after", *map(str, after)]
    command = [AGENT, "compare", *files, "--fail-on", "slower"]
    gate = subprocess.run(command, capture_output=True, check=False)
    if gate.returncode != GATE_FAILED:
        gate.check_returncode()
    return gate.returncode == GATE_FAILED


if __name__ == "__main__":
    main()
