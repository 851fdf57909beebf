"""The TPM score. Changing an operation or a baseline makes a new version, under a new name."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import geometric_mean

from trustbench.method.vocabulary import Setting
from trustbench.method.votes import Vote

NAME = "tpm.score-v1"
TITLE = "TPM score, version 1"
EXPLANATION = (
    "Speed across five everyday operations, where 100 is a common discrete chip "
    "and 200 is twice as fast."
)
BASELINE_POINTS = 100
# Operations that tpm2-algtest also times. The milliseconds are those of Infineon's SLB9670 in the
# TPMScan data set, rounded.
BASELINE_MS = {
    "tpm.random": 4.0,
    "tpm.hash.sha256?bytes=256": 5.8,
    "tpm.sign.ecdsa-p256": 71.0,
    "tpm.sign.rsa-2048": 188.0,
    "tpm.create.ecc-p256": 215.0,
}


def score_votes(newest_first: Iterable[Vote]) -> list[Vote]:
    """One device's scores: one for each setting in which it has every operation.

    A partial run on new firmware leaves the old score as the latest, until a whole one follows.
    """
    parts: dict[Setting, dict[str, Vote]] = defaultdict(dict)
    for vote in newest_first:
        if vote.setting.series in BASELINE_MS:
            parts[vote.setting._replace(series=NAME)][vote.setting.series] = vote

    scores: list[Vote] = []
    for setting, found in parts.items():
        provenances = {vote.provenance for vote in found.values()}
        if len(found) < len(BASELINE_MS) or len(provenances) > 1:
            continue
        speedup = geometric_mean(ms / found[series].value for series, ms in BASELINE_MS.items())
        scores.append(
            found["tpm.random"]._replace(
                setting=setting,
                latest=all(score.setting.pool != setting.pool for score in scores),
                value=BASELINE_POINTS * speedup,
                throughput=None,
                runs=min(vote.runs for vote in found.values()),
            )
        )
    return scores
