"""A made-up fleet that runs once a day, for tests and benchmarks of detection."""

import numpy as np

from trustbench.catalog import Series, Subject, metrics
from trustbench.fleets.detection.baselines import form
from trustbench.fleets.detection.detect import detect, explain
from trustbench.fleets.detection.findings import Change
from trustbench.fleets.detection.history import CPU, TPM, History, Troubles, value_type
from trustbench.fleets.detection.lapses import lapses_in
from trustbench.fleets.history.timeline import FACTS
from trustbench.fleets.vocabulary import Fact, Symptom

DAY = 86_400
PLATFORM_SHARES = (0.4, 0.3, 0.2, 0.1)
NOISE, SPIKES, DAILY_DRIFT, HOST_SPREAD = 0.02, 0.02, 0.01, 0.03


def standard_series():
    """Every ranked metric, with three levels of concurrency where it has any."""
    return [
        Series.of(name, params)
        for name, metric in metrics().items()
        if metric.ranked
        for params in (
            [{"concurrency": n} for n in (1, 4, 16)] if "concurrency" in metric.params else [{}]
        )
    ]


class SimulatedFleet:
    """Arrays are hosts x days x series or facts. A fact's value counts its updates."""

    def __init__(self, seed, hosts, days, series=None):
        self.random = random = np.random.default_rng(seed)
        self.series = series or standard_series()
        self.subject = np.array([TPM if s.subject is Subject.TPM else CPU for s in self.series])
        self.platform = random.choice(len(PLATFORM_SHARES), hosts, p=PLATFORM_SHARES)
        self.time = (np.arange(days) + random.random((hosts, 1))) * DAY
        self.time += random.uniform(-0.05, 0.05, (hosts, days)) * DAY
        self.facts = np.zeros((hosts, days, len(FACTS)), dtype=np.int32)

        width, platforms = len(self.series), len(PLATFORM_SHARES)
        # Real chips take from about 2 ms for random numbers to hundreds for RSA.
        fastest, slowest = np.where(self.subject == TPM, [[2], [300]], [[0.3], [30]])
        self.usual_ms = np.exp(random.uniform(np.log(fastest), np.log(slowest), (platforms, width)))
        drift = random.normal(0, DAILY_DRIFT, (platforms, days, width)).cumsum(axis=1)
        self.logs = (np.log(self.usual_ms)[:, None] + drift).astype(np.float32)[self.platform]
        self.logs += random.normal(0, HOST_SPREAD, (hosts, 1, width))
        self.logs += NOISE * random.standard_normal(self.logs.shape, dtype=np.float32)
        self.logs[random.random(self.logs.shape, dtype=np.float32) < SPIKES] += np.log(2)

    def pick(self, count, platform=None):
        hosts = np.arange(len(self.platform))
        among = hosts if platform is None else hosts[self.platform == platform]
        return self.random.choice(among, count, replace=False)

    def change(self, fact, hosts, day):
        """`day` is one for all the hosts, or one for each."""
        self.facts[hosts, :, FACTS.index(fact)] += self._from(hosts, day)
        return Change(FACTS.index(fact), int(self.facts[hosts, -1, FACTS.index(fact)].max()))

    def slow(self, hosts, day, columns, factor):
        step = np.zeros(len(self.series), dtype=np.float32)
        step[columns] = np.log(factor)
        self.logs[hosts] += self._from(hosts, day)[..., None] * step

    def harmless_roll_outs(self):
        """Overlapping waves and canaries, up to the last day."""
        hosts, days = self.time.shape
        for start in range(days - 4, 0, -10):
            for fact, share, length in ((Fact.AGENT, 1, 7), (Fact.KERNEL, 0.5, 4)):
                wave = self.pick(int(hosts * share))
                self.change(fact, wave, start + self.random.integers(length, size=len(wave)))
        for day in range(days - 1, 0, -3):
            size = int(self.random.choice([2, 5, 20, 50]))
            self.change(Fact.MICROCODE, self.pick(min(size, hosts)), day)

    def milliseconds(self):
        times = np.exp(self.logs)
        return np.where(self.subject == TPM, np.maximum(np.rint(times), 1), times)

    def history(self, days=None):
        """As it stands after so many days."""
        hosts, days = len(self.platform), days or self.time.shape[1]
        host = np.repeat(np.arange(hosts), days)
        logs = np.log(self.milliseconds()[:, :days])
        origins = np.nan_to_num(logs[:, 0]).astype(np.float32)
        values = (logs - origins[:, None]).reshape(hosts * days, -1)
        return History(
            track=host,
            host=host,
            time=self.time[:, :days].ravel(),
            peers=np.column_stack([self.platform[host]] * 2),
            facts=self.facts[:, :days].reshape(hosts * days, -1),
            values=values.astype(value_type(*values.shape)),
            origins=origins,
            subject=self.subject,
            troubles=Troubles.none_yet(host, len(self.series)),
        )

    def _from(self, hosts, day):
        return np.arange(self.time.shape[1]) >= np.broadcast_to(day, len(hosts))[:, None]


def findings_in(history):
    """All that the worker would find at its first look: steps, and then lapses."""
    detection = detect(history)
    levels = form(history, history.current).levels
    usual = levels[Symptom.SLOWER].copy()
    for finding in detection.findings:
        # As in the worker, the hosts of an incident are held to the level that it reports.
        columns = np.array([effect.column for effect in finding.effects])
        cells = np.ix_(history.host[finding.rows], columns)
        after = history.levels_around(finding.rows, columns)[1]
        levels[Symptom.SLOWER][cells] = np.fmax(usual[cells], after)
    return detection.findings + explain(history, detection, lapses_in(history, levels, usual))
