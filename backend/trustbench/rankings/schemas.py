"""What the ranking routes answer."""

import datetime
from typing import Literal

from pydantic import Field

from trustbench.catalog.metrics import Floor
from trustbench.method.firmware import Action
from trustbench.method.judgement import Significance
from trustbench.method.vocabulary import Better, Cap, Measure, Params, Tier, Transport, View
from trustbench.platforms import PlatformClass
from trustbench.runs.facts import TpmCapabilities
from trustbench.runs.schemas import AdvisoryOut, PlatformOut
from trustbench.web.schema import Schema

Level = Literal["generation", "family"]
Group = Literal["platform", "firmware", Level]

MAX_SUBJECTS = 10


class PoolInfo(Schema):
    """Runs that are alike enough to be ranked together."""

    profile: Literal["standard", "quick"] = Field(description="`standard` includes `full`.")
    transport: Transport | None = Field(description="Null where the CPU is what is ranked.")
    passthrough: bool
    label: str


class SeriesInfo(Schema):
    """A metric with its parameters, and the unit in which its figures are given."""

    metric: str
    params: Params
    title: str
    suite: str
    measure: Measure | Literal["score"]
    unit: str = Field(description="`ms`, `ops/s`, `kB/s`, `MiB/s` or `points`.")
    better: Better


class Figure(Schema):
    """The median over devices, with its 95% interval from six devices up."""

    value: float
    low: float | None
    high: float | None
    devices: int = Field(description="0 for a cited figure.")
    provisional: bool


class Spread(Schema):
    """How the devices' votes are spread."""

    min: float
    q1: float
    median: float
    q3: float
    max: float


class Quantile(Schema):
    q: float = Field(description="From 0 to 1.")
    ms: float


class FigureCitation(Schema):
    source: str
    title: str
    authors: str
    year: int | None
    url: str
    method: str
    note: str = Field(description="The device or set-up, in the source's own terms.")
    statistic: str
    value: float = Field(description="As published, in `unit`.")
    unit: str
    disputed: bool
    historical: bool
    caveat: str = Field(description="What any sentence that quotes it must add.")


class Imprint(Schema):
    """What an export or a saved chart carries beside its figures and their units."""

    title: str
    date: datetime.date = Field(description="When the figures were read, in UTC.")
    credit: list[str] = Field(description="Whose data it is.")


class BoardRow(Figure):
    key: str = Field(description="Unique within the board.")
    subject: str = Field(description="What to pass to the comparison route.")
    rank: int | None
    kind: Literal["ranked", "other-pool", "other-view", "cited"]
    label: str | None = Field(description="Why the row has no rank.")
    platform: PlatformOut
    firmware: str | None = None
    members: list[PlatformOut] = Field(
        [], description="Of a generation or family: up to 12 of the platforms that it pools."
    )
    inferred: bool = Field(False, description="Some device's generation was only inferred.")
    tied: bool = Field(False, description="Shares its rank with another row.")
    near_above: bool = Field(
        False, description="Has a lower rank than the row above, yet cannot be told from it."
    )
    runs: int = 0
    tiers: list[Tier]
    sources: list[str]
    advisories: int = Field(0, description="Published flaws that some firmware of this row has.")
    spread: Spread | None = None
    pool: PoolInfo | None = None
    view: View | None = Field(None, description="Whose votes make the figure.")
    community: Figure | None = Field(None, description="Beside a trusted figure.")
    citation: FigureCitation | None = None


class AppliedFilters(Schema):
    """What the board shows, with every default filled in."""

    class_: PlatformClass | None = Field(alias="class")
    vendor: str | None
    tier: Tier | View
    source: str | None
    os: str | None
    group: Group
    q: str | None
    pool: PoolInfo
    fallback: bool = Field(description="`pool` is not the default one.")


class AvailableFilters(Schema):
    """What has data: `series` for this metric, the rest for this series."""

    series: list[Params]
    measures: list[Measure]
    classes: list[PlatformClass]
    vendors: list[str]
    tiers: list[Tier | View]
    sources: list[str]
    os: list[str]
    pools: list[PoolInfo]


class TraitFilter(Schema):
    """A query parameter that picks among devices."""

    name: str
    label: str
    chosen: str | None
    values: list[str] = Field(description="Those that have data for this series.")


class OtherBoard(Schema):
    label: str
    metric: str
    query: dict[str, str]


class BoardListing(SeriesInfo):
    platforms: int = Field(description="With measured figures. A board with none ranks nobody.")
    cited_platforms: int
    software_platforms: int


class BoardList(Schema):
    boards: list[BoardListing]


class Board(SeriesInfo):
    headline: str = Field(description="What the rows amount to, in words.")
    imprint: Imprint
    elsewhere: list[OtherBoard] = Field(description="The nearest with data, if none is ranked.")
    explanation: str
    statistic: str = Field(description="The figure of a run that is ranked.")
    rows: list[BoardRow]
    applied: AppliedFilters
    available: AvailableFilters
    traits: list[TraitFilter]
    omitted: int = Field(description="Unproven rows without room. `tier=all` has more of it.")
    software_platforms: int = Field(description="Software TPMs, shown with `class=software`.")


class Leaders(SeriesInfo):
    """The top of a default board."""

    headline: str
    pool: PoolInfo
    view: View
    class_: PlatformClass | None = Field(alias="class", description="The board's class filter.")
    platforms: int = Field(description="How many the whole board ranks.")
    rows: list[BoardRow]


class Method(Schema):
    """The constants of the ranking method, for pages that explain it."""

    recent_runs: int = Field(description="How many of a device's runs make its vote.")
    devices_for_interval: int
    confidence: float
    polling_gap_ms: float
    trusted_platforms_to_rank: int
    max_subjects: int = Field(description="Of one comparison.")
    caps: dict[Cap, int] = Field(description="How many votes that share each allowance count.")
    floors: dict[str, Floor]
    traits: list[str] = Field(description="The query parameters that pick among devices.")


class Overview(Schema):
    headline: str
    runs: int = Field(description="Public runs, imported ones included.")
    devices: int
    platforms: int
    cited_figures: int
    leaders: list[Leaders]


class PlatformListing(PlatformOut):
    devices: int
    trusted_devices: int = 0
    runs: int
    firmwares: list[str]
    cited_figures: int
    compare: list[str] = Field(description="Subjects for the comparison route.")


class PlatformList(Schema):
    platforms: list[PlatformListing]
    understood: str | None = Field(description="What `q` was taken to mean, in a sentence.")
    notes: list[str] = Field(description="Why the best match may not be the asker's platform.")
    omitted: int = Field(
        default=0, description="Unproven platforms without room. A search has more."
    )


class Relative(SeriesInfo, Figure):
    """A related platform, with one figure that gives an idea of it."""

    platform: PlatformOut
    basis: str = Field(description="The figure's pool, or its source and method.")


class PlatformRelatives(Schema):
    platform: PlatformListing = Field(description="Under its present id, if that has changed.")
    has_data: bool = Field(description="Whether `/platforms/{platform_id}` answers.")
    note: str | None
    relatives: list[Relative] = Field(description="Nearest first. None once it has been measured.")


class PlatformResult(SeriesInfo, Figure):
    pool: PoolInfo
    view: View
    runs: int
    spread: Spread
    tiers: list[Tier]
    sources: list[str]
    community: Figure | None


class SpeedChange(SeriesInfo):
    before: float
    after: float
    speedup: float = Field(description="Above 1 where the newer version is the faster.")


class FirmwareAdvice(Schema):
    """Whether to update. No version that only unproven runs report is ever a target."""

    action: Action
    summary: str
    target: str | None = Field(description="The version to move to.")
    fixes: list[str] = Field(description="The titles of the advisories that updating settles.")
    changes: list[SpeedChange] = Field(description="On the target, the greatest gain first.")


class FirmwareResults(Schema):
    firmware: str
    subject: str
    devices: int
    runs: int
    advisories: list[AdvisoryOut]
    results: list[PlatformResult]


class CitedResult(SeriesInfo):
    value: float
    subject: str
    firmware: str | None
    citation: FigureCitation


class CapabilitySheet(Schema):
    """What one typical device reported: `tpm.capabilities` of the result format."""

    run_id: str
    firmware: str | None
    capabilities: TpmCapabilities


class PlatformDetail(PlatformListing):
    headline: str
    imprint: Imprint = Field(description="Of its measured results.")
    results: list[PlatformResult] = Field(
        description="One per series and pool, trusted ones first."
    )
    by_firmware: list[FirmwareResults] = Field(description="Oldest version first.")
    firmware_advice: FirmwareAdvice | None = Field(
        description="For the `firmware` asked about, or else for anyone."
    )
    capability_sheet: CapabilitySheet | None
    cited: list[CitedResult]
    omitted: int = Field(description="Unproven results without room. `everything` has more of it.")


class Specification(Schema):
    capabilities: TpmCapabilities
    basis: str = Field(description="Who says so, and of which device.")
    run_id: str | None = Field(description="Null where it is cited.")


class ComparedSubject(Schema):
    key: str
    kind: Literal["platform", "firmware", "run", "cited", "class", "generation", "family"]
    name: str
    class_: PlatformClass = Field(alias="class")
    platform: PlatformOut | None
    firmware: str | None
    capability_sheet: CapabilitySheet | None
    specification: Specification | None = Field(
        None, description="Its sheet, or else what its source or its platform's runs say."
    )
    finding: str | None = Field(None, description="It against the baseline, in words.")


class Ratio(Schema):
    value: float = Field(description="This subject's value over the baseline's.")
    low: float | None
    high: float | None
    speedup: float = Field(description="Above 1 where this subject is the faster.")
    significance: Significance
    reason: str | None = Field(description="Why it is not significant.")


class ComparedValue(Figure):
    pool: PoolInfo | None
    view: View | None
    like: bool = Field(description="Measured in the same way as the baseline.")
    tied: bool = Field(False, description="On a board, it would share the baseline's rank.")
    label: str | None = Field(description="Its pool or source, where that needs saying.")
    ratio: Ratio | None = Field(description="Null for the baseline, or where that has no value.")
    quantiles: list[Quantile] = Field(
        description="Latency of a typical device, where one `metric` is asked for, or as cited."
    )
    citation: FigureCitation | None


class ComparedSeries(SeriesInfo):
    values: list[ComparedValue | None] = Field(description="In the order of `subjects`.")


class ComparisonTable(Schema):
    headline: str
    imprint: Imprint
    baseline: str
    subjects: list[ComparedSubject]
    series: list[ComparedSeries]
    usual_pools: list[PoolInfo] = Field(description="Those of most figures: one a kind of subject.")


class NearestComparison(ComparisonTable):
    reason: str = Field(description="Why it is offered, and who stands in for whom.")


class Comparison(ComparisonTable):
    nearest: NearestComparison | None = Field(
        description="Where a subject has only cited figures, of operations that the others lack."
    )


class Preset(Schema):
    id: str
    title: str
    description: str
    subjects: list[str]
    baseline: str
    measure: Measure | None


class PresetList(Schema):
    presets: list[Preset]


class NewerFirmware(Figure):
    firmware: str
    view: View
    ratio: Ratio = Field(description="Against the platform on the run's own firmware.")


class CurvePoint(Schema):
    concurrency: int
    devices: int
    ops_per_s: float | None
    mean_ms: float | None
    p50_ms: float | None
    p95_ms: float | None
    p99_ms: float | None
    quantiles: list[Quantile]


class Curve(Schema):
    key: str
    platform: PlatformOut
    kind: Literal["measured", "cited"]
    pool: PoolInfo | None
    view: View | None
    citation: FigureCitation | None
    credit: list[str] = Field(description="Whose data it is.")
    points: list[CurvePoint]


class Curves(Schema):
    metric: str
    title: str
    params: Params = Field(description="Every parameter but `concurrency`.")
    curves: list[Curve]
