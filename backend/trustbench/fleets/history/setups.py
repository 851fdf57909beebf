"""What fleets keep of a run: its setup, and one figure for each series."""

import hashlib
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.orm import Session

from trustbench.catalog import Subject
from trustbench.fleets.detection.history import ALL_FAILED, TAIL_STEPS
from trustbench.fleets.detection.robust import Floats
from trustbench.fleets.models import SetupRow
from trustbench.fleets.vocabulary import Fact
from trustbench.method.pool import Pool
from trustbench.runs.facts import RunFacts
from trustbench.runs.vocabulary import Profile, Transport
from trustbench.web.schema import Schema

_FIGURE = np.dtype("<f4")
TROUBLE = np.dtype([("tail", "u1"), ("failures", "u1")])
"""A stored format, in the units of `history.Troubles`."""


class Trouble(NamedTuple):
    tail: float
    """The 95th percentile over the ranked figure."""
    failed: float
    """The share of attempts."""


class Setup(Schema):
    """All about a run that stays the same from one to the next."""

    profile: Profile
    transport: Transport | None
    passthrough: bool
    tpm_platform: str | None
    cpu_platform: str | None
    facts: dict[Fact, str]
    series: list[str]
    failed: list[str] = Field(default_factory=list)
    """Series of which every attempt failed."""
    skipped: list[str] = Field(default_factory=list)
    """Series that the agent was asked for and found no way to try."""

    @property
    def platform(self) -> str | None:
        return self.tpm_platform or self.cpu_platform

    def platform_of(self, subject: Subject) -> str | None:
        return self.tpm_platform if subject is Subject.TPM else self.cpu_platform

    def pool_of(self, subject: Subject) -> Pool:
        return Pool.of(subject, self.profile, self.transport, self.passthrough)

    @cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(self.model_dump_json().encode()).digest()


def facts_of(run: RunFacts, firmware: str | None) -> dict[Fact, str]:
    host = run.host
    facts = {
        Fact.FIRMWARE: firmware,
        Fact.BIOS: host.board and host.board.bios_version,
        Fact.KERNEL: host.kernel,
        Fact.MICROCODE: host.cpu and host.cpu.microcode,
        Fact.ME: host.me_version,
        Fact.PSP: host.psp_version,
        Fact.GOVERNOR: host.cpu and host.cpu.governor,
        Fact.DRIVER: run.tpm and run.tpm.driver,
        Fact.INSTANCE_TYPE: host.instance_type,
        Fact.CPU: host.cpu and host.cpu.brand,
        Fact.AGENT: run.agent and run.agent.version,
    }
    return {fact: value for fact, value in facts.items() if isinstance(value, str) and value}


def pack_troubles(measured: Sequence[Trouble]) -> bytes:
    records = np.zeros(len(measured), dtype=TROUBLE)
    tails = np.log(np.maximum([each.tail for each in measured], 1)) * TAIL_STEPS
    records["tail"] = np.minimum(np.rint(tails), np.iinfo(np.uint8).max)
    records["failures"] = np.rint(np.multiply([each.failed for each in measured], ALL_FAILED))
    return records.tobytes()


def pack(figures: Sequence[float] | Floats) -> bytes:
    return np.asarray(figures, dtype=_FIGURE).tobytes()


def unpack(packed: bytes) -> Floats:
    return np.frombuffer(packed, dtype=_FIGURE)


def save_setups(session: Session, team_id: int, setups: Collection[Setup]) -> dict[bytes, int]:
    """Their ids by digest. The caller holds the team's analysis, so nobody else adds any."""
    wanted = {setup.digest: setup for setup in setups}
    known = sa.select(SetupRow.digest, SetupRow.id).where(
        SetupRow.team_id == team_id, SetupRow.digest.in_(wanted)
    )
    ids = dict(session.execute(known).all())
    added = [
        SetupRow(team_id=team_id, digest=digest, content=setup.model_dump(mode="json"))
        for digest, setup in wanted.items()
        if digest not in ids
    ]
    session.add_all(added)
    session.flush()
    return ids | {row.digest: row.id for row in added}


def load_setups(session: Session, ids: Collection[int]) -> dict[int, Setup]:
    rows = session.execute(sa.select(SetupRow.id, SetupRow.content).where(SetupRow.id.in_(ids)))
    return {id: Setup.model_validate(content) for id, content in rows}
