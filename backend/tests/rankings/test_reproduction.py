"""Follows "Reproducing a board" in docs/ranking.md, step by step, with the standard library alone.

Nothing here may use trustbench.method or trustbench.rankings: the document must be enough.
"""

import base64
import json
import math
import random
from collections import defaultdict
from itertools import pairwise
from statistics import median

import pytest

from tests.support.runs import AMD_CPU, measurement
from tests.support.site import dumped_runs
from trustbench.runs.vocabulary import RunStatus, Tier

TIERS = ["reference", "signed", "bound", "verified"]
METRICS = ("tpm.sign.ecdsa-p256", "tpm.quote.ecdsa-p256", "tls.handshake")
SHARED_PLATFORMS = {
    ("tpm", "unknown"): "unknown-tpm",
    ("tpm", "software"): "software-tpm",
    ("cpu", "unknown"): "cpu-unknown-processor",
    ("cpu", "virtual"): "vm-unknown-processor",
}


def figure_from_samples(run, series):
    """Where the dump has the signed samples, its own medians are not taken on trust."""
    payload = json.loads(base64.b64decode(run["envelope"]["payload"]))
    [found] = [m for m in payload["measurements"] if m["metric"] == series.partition("?")[0]]
    return median(found["samples_ns"]) / 1e6


def step_1_and_2_entries(runs, series):
    for run in runs:
        for found in (m for m in run["measurements"] if m["series"] == series):
            subject = found["subject"]
            direct = run["transport"] == "device" and not run["passthrough"]
            if run["profile"] == "quick" or (subject == "tpm" and not direct):
                continue
            tier = run[f"{subject}_tier"]
            trusted = run["approved"] or tier in ("reference", "verified")
            platform, firmware = run[f"{subject}_platform"], subject == "tpm" and run["firmware"]
            if platform["vendor"].split()[0] in ("Unknown", "Unlisted") and not trusted:
                shared = SHARED_PLATFORMS[subject, platform["class"]]
                platform, firmware = {**platform, "id": shared}, None
            yield {
                "device": run["device"],
                "time": (run["finished_at"] or "", run["id"]),
                "platform": platform,
                "firmware": firmware,
                "proof": (trusted, TIERS.index(tier)),
                "os": run["os"],
                "cap": run[f"{subject}_cap"],
                "ms": figure_from_samples(run, series) if run["envelope"] else found["median_ms"],
            }


def step_3_vote(entries):
    kept = sorted(entries, key=lambda entry: entry["time"], reverse=True)
    kept = [e for e in kept if all(e[k] == kept[0][k] for k in ("platform", "firmware"))]
    kept = [e for e in kept if e["proof"] == max(other["proof"] for other in kept)]
    kept = [e for e in kept if e["os"] == kept[0]["os"]][:5]
    return {**kept[0], "ms": median(entry["ms"] for entry in kept), "trusted": kept[0]["proof"][0]}


def step_4_view(votes):
    votes = [vote for vote in votes if vote["platform"]["class"] != "software"]
    trusted = [vote for vote in votes if vote["trusted"]]
    proven = {vote["platform"]["id"] for vote in trusted}
    if len(proven) >= 2:
        return trusted
    return [vote for vote in votes if vote["trusted"] or vote["platform"]["id"] not in proven]


def step_5_cap(votes):
    for sharing in grouped(votes, lambda vote: vote["cap"] and vote["cap"]["group"]):
        sharing.sort(key=lambda vote: vote["ms"])
        n, cap = len(sharing), sharing[0]["cap"]
        k = min(n, cap["votes"]) if cap else n
        yield from (sharing[(2 * i + 1) * n // (2 * k)] for i in range(k))


def step_6_row(votes):
    values = sorted(vote["ms"] for vote in votes)
    n, value = len(values), median(values)
    k = max(k for k in range(n) if sum(math.comb(n, i) for i in range(k)) / 2**n <= 0.025)
    low, high = (values[k - 1], values[-k]) if k else (None, None)
    return {
        "id": votes[0]["platform"]["id"],
        "hardware": votes[0]["platform"]["class"] in ("discrete", "firmware"),
        "value": value,
        "low": low,
        "high": high,
        "devices": n,
        "from": low or min(max(values[0], value / 1.5), value / 1.1),
        "to": high or max(min(values[-1], value * 1.5), value * 1.1),
    }


def alike(fast, slow):
    if fast["hardware"] and slow["hardware"] and slow["value"] - fast["value"] < 1.05:
        return True
    margin = math.hypot(
        math.log(fast["to"] / fast["value"]), math.log(slow["value"] / slow["from"])
    )
    return math.log(slow["value"] / fast["value"]) <= margin + 1e-12


def step_7_ranks(rows):
    rows = sorted(rows, key=lambda row: (row["value"], row["id"]))
    for position, row in enumerate(rows, 1):
        row["rank"] = position
    for above, below in sorted(pairwise(rows), key=lambda two: two[1]["value"] / two[0]["value"]):
        upper, lower = ([r for r in rows if r["rank"] == row["rank"]] for row in (above, below))
        if all(alike(fast, slow) for fast in upper for slow in lower):
            for row in lower:
                row["rank"] = above["rank"]
    return rows


def grouped(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups.values()


def reproduce(runs, series):
    entries = step_1_and_2_entries(runs, series)
    votes = step_4_view(map(step_3_vote, grouped(entries, lambda entry: entry["device"])))
    platforms = grouped(votes, lambda vote: vote["platform"]["id"])
    return step_7_ranks(step_6_row(list(step_5_cap(own))) for own in platforms)


def submit_a_mixed_crowd(site):
    chance = random.Random(1)
    intel = {**AMD_CPU, "vendor": "GenuineIntel", "family": 6, "model": 106}
    for number in range(120):
        # The last thirty are as many devices, nearly all of one platform and one sender.
        host = chance.randrange(16) if number < 90 else 4 * number + 1
        site.come_from(f"192.0.2.{chance.choice([1] * 7 + [2])}")
        run_id = site.run(
            host,
            chip=["amd", "amd", "intel", "swtpm"][host % 4],
            cpu=intel if host % 4 == 2 else AMD_CPU,
            minute=chance.randrange(6),
            profile=chance.choice(["standard", "standard", "full", "quick"]),
            tpm={"firmware": "3.92.0.5"} if host % 4 == 0 and chance.random() < 0.4 else {},
            measurements=[
                measurement(metric, [chance.uniform(4, 14) for _ in range(4)]) for metric in METRICS
            ],
        )
        if host in (0, 1):
            site.approve(run_id)
        elif host in (4, 5) and chance.random() < 0.5:
            site.change(run_id, tpm_tier=Tier.VERIFIED)
        elif chance.random() < 0.1:
            site.change(run_id, status=RunStatus.HIDDEN)
    for number in range(14):
        site.run(
            f"odd-{number}",
            tpm={"manufacturer": f"X{number}"},
            cpu={**AMD_CPU, "vendor": f"Maker {number}"},
            measurements=[measurement(metric, [20 + number]) for metric in METRICS],
        )


def test_the_documented_steps_reproduce_boards_from_the_dump(guarded):
    site = guarded
    site.load_references()
    submit_a_mixed_crowd(site)
    runs = dumped_runs(site)
    assert any(run["tpm_cap"] and run["cpu_cap"] for run in runs)

    columns = ("rank", "value", "low", "high", "devices")
    for series in (
        "tpm.sign.ecdsa-p256",
        "tpm.random",
        "tpm.create.rsa-2048",
        "tpm.quote.ecdsa-p256",
        "tls.handshake?concurrency=1",
    ):
        served = [row for row in site.board(series.partition("?")[0])["rows"] if row["rank"]]
        reproduced = reproduce(runs, series)
        assert len(served) >= 2
        assert [row["id"] for row in reproduced] == [row["platform"]["id"] for row in served]
        for ours, theirs in zip(reproduced, served, strict=True):
            assert [ours[c] for c in columns] == pytest.approx([theirs[c] for c in columns])
