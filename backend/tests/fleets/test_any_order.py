"""Plays a fleet's life in a seeded random order, beside a model that knows the truth.

Set TRUSTBENCH_TEST_PLAYS to try more seeds.
"""

import os
import random
from dataclasses import dataclass

import pytest

from tests.support.fleets import failing, stalling, without_tpm
from tests.support.runs import AMD_TPM
from tests.support.site import TPMS

PLAYS = int(os.environ.get("TRUSTBENCH_TEST_PLAYS", "6"))
MOVES = 14
PLATFORMS = {"amd": AMD_TPM, "infineon": TPMS["infineon"] | {"transport": "device"}}
RACKS = {"r1": "amd", "r2": "amd", "r3": "infineon"}
HOSTS_IN_RACK = 3
KINDS = {None: None, "fails": "failing", "gone": "failing", "stalls": "stalling"}
MATERIAL = 1.3
DAYS_TO_MISS = 3
DAYS_TO_CLEAR = 3


@dataclass
class Rack:
    """Hosts that share a fate."""

    name: str
    bios: int = 0
    wear: float = 1
    fault: str | None = None
    offline: bool = False
    clock_days: int = 0
    """How far its clock is behind."""
    cloned: bool = False
    retired: bool = False

    seen: tuple[float, str | None] = (1, None)
    """The slowdown and the fault in its last run."""
    seen_bios: int = 0
    days_unseen: int = 0
    days_well: int = 0

    @property
    def hosts(self):
        return [f"{self.name}-{n}" for n in range(HOSTS_IN_RACK)]

    @property
    def platform(self):
        return RACKS[self.name]


class Play:
    def __init__(self, fleet, seed):
        self.fleet, self.random, self.log = fleet, random.Random(seed), []
        self.racks = [Rack(name) for name in RACKS]
        # What each BIOS does to each platform: a slowdown and a fault.
        self.releases = [dict.fromkeys(PLATFORMS, (1, None))]
        self.accepted = {}
        for rack in self.racks:
            fleet.enrol(*rack.hosts, rack=rack.name)
        self.days(4)

    def truth(self, rack):
        slowdown, fault = self.releases[rack.bios][rack.platform]
        return slowdown * rack.wear, rack.fault or fault

    def days(self, count):
        for _ in range(count):
            self.fleet.days(**{h: self.run_of(rack) for rack in self.racks for h in rack.hosts})
            for rack in self.racks:
                late = rack.offline or rack.clock_days > 0
                rack.days_unseen = rack.days_unseen + 1 if late else 0
                if not rack.offline:
                    rack.seen, rack.seen_bios = self.truth(rack), rack.bios
                    self.inherit_acceptance(rack)
                is_well = self.truth(rack) == (1, None) and not late
                rack.days_well = rack.days_well + 1 if is_well else 0
            self.check()

    def run_of(self, rack):
        if rack.offline:
            return None
        slowdown, fault = self.truth(rack)
        quote = 100 * slowdown * self.random.gauss(1, 0.01)
        faults = {None: {}, "fails": failing(), "gone": without_tpm(), "stalls": stalling(quote)}
        usual = {"quote": quote, "bios": str(rack.bios), "tpm": PLATFORMS[rack.platform]}
        return usual | {"days_ago": rack.clock_days} | faults[fault]

    def inherit_acceptance(self, rack):
        """A change that was accepted on a platform is accepted for its other hosts."""
        for bios, racks in self.accepted.values():
            if bios == str(rack.seen_bios):
                for other, (slowdown, fault) in list(racks.items()):
                    if RACKS[other] == rack.platform:
                        racks.setdefault(rack.name, (slowdown * self.limit(rack), fault))

    def allowed(self, rack):
        return [racks[rack.name] for _, racks in self.accepted.values() if rack.name in racks]

    def limit(self, rack):
        return max([1, *(slowdown for slowdown, _ in self.allowed(rack))])

    def is_bad(self, rack):
        slowdown, fault = rack.seen
        faults = {KINDS[each] for _, each in self.allowed(rack)}
        if rack.cloned or rack.days_unseen >= DAYS_TO_MISS:
            return True
        if fault and KINDS[fault] not in faults:
            return True
        return KINDS[fault] != "failing" and slowdown >= MATERIAL * self.limit(rack)

    def check(self):
        active = [rack for rack in self.racks if not rack.retired]
        rack = self.random.choice(self.racks)
        on_it = [each for each in active if each.seen_bios == rack.seen_bios]
        questions = [
            ({}, active),
            ({"label": f"rack={rack.name}"}, [each for each in active if each is rack]),
            ({"change": "bios", "to": str(rack.seen_bios)}, on_it),
        ]
        for query, racks in questions:
            answer = self.fleet.get("gate", **query)
            story = f"{query}: {answer['reason']}\n{self.log}\n{self.releases}\n{racks}"
            if not racks or any(map(self.is_bad, racks)):
                assert answer["verdict"] != "pass", story
            elif "change" not in query and all(map(self.is_clear, racks)):
                assert answer["verdict"] == "pass", f"{story}\n{answer['incidents']}"

    def is_clear(self, rack):
        return rack.days_well >= DAYS_TO_CLEAR

    def move(self):
        moves = [self.roll_out, self.roll_out, self.roll_back, self.wear_out, self.break_down]
        moves += [self.mend, self.accept, self.accept, self.undo, self.retire, self.clone]
        moves += [self.go_offline, self.set_clock]
        move, rack = self.random.choice(moves), self.random.choice(self.racks)
        days = self.random.choice([0, 1, 1, 3])
        self.log.append(f"{move.__name__} {rack.name} +{days}d")
        move(rack)
        self.fleet.analyse()
        self.check()
        self.days(days)

    def roll_out(self, rack):
        if rack.bios == len(self.releases) - 1 or self.random.random() < 0.3:
            effects = [(1, None), (1, None), (1.5, None), (4, None), (1, "fails"), (1, "stalls")]
            self.releases.append({each: self.random.choice(effects) for each in PLATFORMS})
        rack.bios = len(self.releases) - 1

    def roll_back(self, rack):
        rack.bios = 0

    def wear_out(self, rack):
        rack.wear *= self.random.choice([1.4, 2])

    def break_down(self, rack):
        rack.fault = self.random.choice(["fails", "gone", "stalls"])

    def mend(self, rack):
        rack.wear, rack.fault, rack.offline, rack.clock_days = 1, None, False, 0

    def go_offline(self, rack):
        rack.offline = not rack.offline

    def set_clock(self, rack):
        rack.clock_days = self.random.choice([-400, 2, 90])

    def retire(self, rack):
        rack.retired = not rack.retired
        for host in rack.hosts:
            self.fleet.update(host, state="retired" if rack.retired else "active")

    def clone(self, rack):
        rack.cloned, rack.days_well = not rack.cloned, 0
        twin = {"bios": "0", "tpm": PLATFORMS[rack.platform]}
        for host in rack.hosts:
            if rack.cloned:
                # A repeated sequence number gives a twin away.
                for _ in range(2):
                    self.fleet.run(host, header="sequence=1", days_ago=1000, **twin)
            else:
                self.fleet.update(host, cloned=False)

    def accept(self, _):
        if incidents := self.fleet.incidents(status="open"):
            id = self.random.choice(incidents)["id"]
            incident = self.fleet.post(f"incidents/{id}/accept")
            # The model takes what the page showed as what was accepted.
            racks = {}
            for host in incident["affected"]:
                slowdown = host["after_ms"] / 100 if incident["symptom"] == "slower" else 1
                fault = {"failing": "fails", "stalling": "stalls"}.get(incident["symptom"])
                racks[host["labels"]["rack"]] = slowdown, fault
            causes = [each["after"] for each in incident["causes"]]
            self.accepted[id] = causes[0] if causes else None, racks
            self.log.append(incident["headline"])

    def undo(self, _):
        if self.accepted:
            id = self.random.choice(list(self.accepted))
            self.fleet.post(f"incidents/{id}/undo-accept")
            del self.accepted[id]

    def put_right(self):
        self.log.append("put right")
        for rack in self.racks:
            self.mend(rack)
            self.roll_back(rack)
            if rack.retired:
                self.retire(rack)
            if rack.cloned:
                self.clone(rack)
        self.days(DAYS_TO_CLEAR)


@pytest.mark.parametrize("seed", range(PLAYS))
def test_the_gate_passes_only_when_all_is_well_and_then_it_does(fleet, seed):
    play = Play(fleet, seed)
    for _ in range(MOVES):
        play.move()
    play.put_right()
    assert fleet.gate() == "pass"
    assert fleet.incidents(status="open") == []
