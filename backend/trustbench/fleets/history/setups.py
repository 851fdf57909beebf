"""What fleets keep of a run: its setup, and one figure for each series."""

import hashlib
from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.catalog import Series
from trustbench.fleets.detection.robust import Floats
from trustbench.fleets.models import SetupRow
from trustbench.fleets.vocabulary import Fact
from trustbench.runs.facts import RunFacts
from trustbench.runs.vocabulary import Profile, Transport
from trustbench.web.schema import Schema

_FIGURE = np.dtype("<f4")


class Setup(Schema):
    """All about a run that stays the same from one to the next."""

    profile: Profile
    transport: Transport | None
    passthrough: bool
    tpm_platform: str | None
    cpu_platform: str | None
    facts: dict[Fact, str]
    series: list[str]

    @cached_property
    def pool(self) -> str:
        """Only runs of one pool are compared."""
        return f"{self.profile}/{self.transport or ''}"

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


def figure_ms(series: Series, median_ms: float, p5_ms: float, throughput: float) -> float:
    """The figure that boards rank, as the time for one operation, so that more is always worse."""
    if series.metric.unit == "ops/s":
        return 1000 / throughput
    return p5_ms if series.metric.statistic == "p5" else median_ms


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
