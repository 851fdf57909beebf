"""The answer about one run."""

from pydantic import Field

from trustbench.method.peers import Kin
from trustbench.method.verdict import Verdict
from trustbench.method.vocabulary import View
from trustbench.rankings.schemas import Figure, NewerFirmware, PoolInfo, SeriesInfo, Spread
from trustbench.runs.schemas import PlatformOut
from trustbench.web.schema import Schema


class SeriesStanding(SeriesInfo):
    value: float
    platform: PlatformOut
    pool: PoolInfo
    view: View
    kin: Kin | None = Field(description="How the peers are related to this machine.")
    peers: Figure | None = Field(description="The nearest other devices that measured this.")
    spread: Spread | None
    faster_than: float | None = Field(description="Share of peers beaten; an equal counts half.")
    speedup: float | None = Field(description="Above 1 where the run beats its peers' median.")
    verdict: Verdict
    platforms: int = Field(description="Other platforms in this pool.")
    platforms_faster: int
    newer_firmware: NewerFirmware | None = Field(description="The newest that has results.")


class ConclusionLine(Schema):
    topic: str
    text: str


class PeerGroup(Schema):
    kin: Kin = Field(description="The step at which the search for peers found enough.")
    machines: int
    indicative: bool = Field(description="The peers differ enough that a wider band applied.")
    ratio: float = Field(description="How many times as long as its peers the machine takes.")


class JudgedOperation(SeriesInfo):
    """Times are multiples of the peers' median."""

    ratio: float
    peers_least: float
    peers_most: float
    verdict: Verdict


class RealChip(Schema):
    name: str
    platform: PlatformOut | None = Field(description="Null for the run itself.")
    ms: float


class RealChips(SeriesInfo):
    rows: list[RealChip]


class RunConclusion(Schema):
    """In the words that the agent prints."""

    verdict: Verdict
    headline: str
    lines: list[ConclusionLine]
    peers: PeerGroup | None
    operations: list[JudgedOperation] = Field(description="Those that the verdict rests on.")
    real_chips: RealChips | None = Field(description="For an emulator, or a TPM without peers.")


class RunStanding(Schema):
    run_id: str
    conclusion: RunConclusion
    series: list[SeriesStanding]
