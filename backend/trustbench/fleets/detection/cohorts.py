"""Tests whether the hosts that share a change slowed, and decides which change is to blame."""

from dataclasses import dataclass

import numpy as np

from trustbench.fleets.detection.contrasts import SLOWER, Contrasts, levels_allowing
from trustbench.fleets.detection.findings import Change, Effect, Finding, effect_of, with_rounding
from trustbench.fleets.detection.history import CPU, ROWS_AT_ONCE, TPM, History, groups
from trustbench.fleets.detection.robust import Floats, Ints, Mask, count

FALSE_INCIDENTS = 0.1
"""The number that chance may cause among all the changes in one history."""
MIN_STEP = SLOWER
MIN_STEP_WITHOUT_CONTROLS = float(np.log(1.075))
# An error in the drift is shared by a whole cohort, so no number of hosts averages it out.
_DRIFT_ERRORS = 4
_DECISIVE = np.log(100)
_MIN_HOSTS_APART = 3
# Or a fleet with few changes and few series would be alerted by two spikes.
_MIN_TESTS = 100
# The alternatives tested: the share of hosts that a change slows, beyond those slow by chance.
_SHARES = np.array([0.1, 0.25, 0.5, 0.75, 0.97])[:, None]


@dataclass(frozen=True, eq=False)
class Cohort:
    """Hosts that took one change: all, or those of one platform, or those from one version."""

    change: Change
    members: Ints
    """Rows of the contrasts."""

    def among(self, allowed: Mask) -> Ints:
        return self.members[allowed[self.members]]


def cohorts_in(history: History, contrasts: Contrasts) -> list[Cohort]:
    rows, found = contrasts.rows, []
    for fact in range(history.facts.shape[1]):
        moved = np.flatnonzero(history.changed[rows, fact])
        for arrived in groups(history.facts[rows[moved], fact]):
            whole = moved[arrived]
            left = rows[whole] - 1
            divisions = (
                history.peers[left, TPM],
                history.peers[left, CPU],
                history.facts[left, fact],
            )
            parts = [whole, *(whole[part] for keys in divisions for part in groups(keys))]
            change = Change(fact, int(history.facts[rows[whole[0]], fact]))
            found += [Cohort(change, part) for part in {p.tobytes(): p for p in parts}.values()]
    return found


def blame(
    history: History, contrasts: Contrasts, cohorts: list[Cohort], open_to_blame: Mask
) -> list[Finding]:
    """The best supported cohort takes its hosts, and the others are tried again without them."""
    series = len(history.subject)
    threshold = np.log(max(len(cohorts) * series, _MIN_TESTS) / FALSE_INCIDENTS)
    free = open_to_blame.copy()
    verdicts: list[tuple[list[Change], Ints, Cohort]] = []
    while True:
        tried = [
            (strength, effect.column, cohort)
            for cohort in cohorts
            for strength, effect in slowdowns(history, contrasts, cohort.among(free), threshold)[:1]
        ]
        if not tried:
            break
        _, column, best = max(tried, key=lambda each: each[0])
        verdicts.append((_suspects(contrasts, cohorts, free, best, column), best.among(free), best))
        free[best.members] = False

    findings = []
    # Once a cause stands, only its own series remain to be tested.
    threshold = np.log(max(series, 1) / FALSE_INCIDENTS)
    for causes, members, cohort in verdicts:
        others = [other.members for *_, other in verdicts if other.change not in causes]
        apart = members[~np.isin(members, np.concatenate(others))] if others else members
        if len(apart) < _MIN_HOSTS_APART:
            apart = members
        found = slowdowns(history, contrasts, apart, threshold) or slowdowns(
            history, contrasts, members, threshold
        )
        effects = [
            with_rounding(each) if history.subject[each.column] == TPM else each
            for _, each in found
        ]
        rows = contrasts.rows[cohort.among(open_to_blame)]
        findings.append(Finding.of(causes, rows, effects))
    return findings


def slowdowns(
    history: History, contrasts: Contrasts, members: Ints, threshold: float
) -> list[tuple[float, Effect]]:
    """The series that pass the threshold and slowed enough to matter, the strongest first."""
    strengths, found = evidence(contrasts, members), []
    for column in np.flatnonzero(strengths > threshold).tolist():
        batches, sizes = np.unique(
            contrasts.batch[members, history.subject[column]], return_counts=True
        )
        variances = np.nan_to_num(contrasts.controls.variance[batches, column])
        variance = float(variances @ (sizes / len(members)) ** 2)
        rows, drift = contrasts.rows[members], contrasts.drift(members, column)
        before, after = levels_allowing(history, rows, np.array([column]), contrasts.allowances)
        effect = effect_of(column, before[:, 0], after[:, 0], drift, variance)
        least = MIN_STEP_WITHOUT_CONTROLS if np.isnan(effect.drift) else MIN_STEP
        if effect.step >= max(least, _DRIFT_ERRORS * variance**0.5, np.nan_to_num(effect.margin)):
            found.append((float(strengths[column]), effect))
    return sorted(found, key=lambda each: -each[0])


def evidence(contrasts: Contrasts, members: Ints) -> Floats:
    """For each series, the log of a likelihood ratio for "more hosts slowed than chance allows".

    Counting hosts makes spikes and coarse clocks harmless: they raise the controls' count too. By
    Ville's inequality, chance takes such a ratio past x at most one time in x, however often it
    is looked at while hosts are added.
    """
    columns = np.arange(len(contrasts.subject))
    n, slower, expected = np.zeros((3, len(columns)))
    for start in range(0, len(members), ROWS_AT_ONCE):
        some = members[start : start + ROWS_AT_ONCE]
        excess = contrasts.excess[some]
        n += count(excess)
        slower += (excess > SLOWER).sum(axis=0)
        expected += (contrasts.chance(some[:, None], columns) * ~np.isnan(excess)).sum(axis=0)
    chance = np.where(n > 0, expected / np.maximum(n, 1), 0.5)
    ratios = slower * np.log1p(_SHARES * (1 - chance) / chance) + (n - slower) * np.log1p(-_SHARES)
    strength: Floats = np.logaddexp.reduce(ratios, axis=0) - np.log(len(_SHARES))
    return strength


def _suspects(
    contrasts: Contrasts, cohorts: list[Cohort], free: Mask, best: Cohort, column: int
) -> list[Change]:
    """The best cohort's change, and any other that explains the same hosts nearly as well."""
    members = best.among(free)
    excess, chance = contrasts.excess[:, column], contrasts.chance(np.arange(len(free)), column)
    slower = excess > SLOWER
    rate = (slower[members].sum() + 1) / (count(excess[members]) + 2)
    # What each host says for being under the cause, were it as strong as in the best cohort.
    says = np.log(np.where(slower, rate / chance, (1 - rate) / (1 - chance)))
    says[np.isnan(excess)] = 0
    slowed = members[slower[members]]
    rivals = (
        cohort.change
        for cohort in cohorts
        if 2 * np.isin(slowed, cohort.members).sum() > len(slowed)
        and says[cohort.among(free)].sum() > says[members].sum() - _DECISIVE
    )
    return list(dict.fromkeys([best.change, *rivals]))
