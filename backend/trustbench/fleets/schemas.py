"""What the fleet routes take and answer."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field

from trustbench.fleets.vocabulary import (
    Fact,
    GateVerdict,
    HostHealth,
    HostState,
    IncidentStatus,
    Symptom,
)
from trustbench.runs.fields import Name, printable
from trustbench.runs.schemas import AdvisoryOut, PlatformOut, RunSeries
from trustbench.runs.vocabulary import Profile, Transport, Visibility
from trustbench.web.schema import Schema

MAX_LABELS = 16
MAX_CHANGES = 8

LabelKey = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_.-]{0,31}$")]
LabelValue = Annotated[str, Field(max_length=128), AfterValidator(printable)]
Labels = Annotated[dict[LabelKey, LabelValue], Field(max_length=MAX_LABELS)]


class _Request(Schema):
    model_config = ConfigDict(extra="forbid")


class FleetSettings(_Request):
    publish: bool
    """Whether the fleet's runs, past and future, are public. Labels never are."""
    keep_samples_days: Annotated[int | None, Field(ge=1, le=36_500)] = None
    """Past this age a private run keeps only its figures. Null keeps all; left out, it stays."""


class EnrolmentTokenIn(_Request):
    name: Annotated[Name, Field(min_length=1)]
    expires_in_days: Annotated[int, Field(ge=1, le=365)] = 30


class EnrolmentTokenOut(Schema):
    id: str
    name: str
    created_at: datetime
    expires_at: datetime
    revoked_at: datetime | None
    uses: int


class NewEnrolmentToken(EnrolmentTokenOut):
    token: str
    """Shown this once."""


class ClaimCode(Schema):
    code: str
    """Good for one host."""
    expires_at: datetime


class Membership(Schema):
    """What a host learns when it joins a team."""

    id: str
    team: str
    team_name: str
    name: str
    labels: dict[str, str]
    visibility: Visibility
    """That of the runs it sends from now on."""
    url: str
    """The host's page on the dashboard."""


class HostUpdate(_Request):
    labels: Labels | None = None
    """Replaces all labels. `name`, `site` and `rack` have columns of their own."""
    state: HostState | None = None
    cloned: Literal[False] | None = None
    """Clears the mark, once each machine has its own key."""


class HostSelection(Schema):
    """Hosts that match all that is given."""

    label: Annotated[list[Annotated[str, Field(pattern="=")]], Field(max_length=MAX_LABELS)] = (
        Field(default_factory=list)
    )
    """`key=value`."""
    site: str | None = None
    rack: str | None = None
    platform: str | None = None


class BaselineChange(Schema):
    hosts: int


class HostOutlier(RunSeries):
    """The series in which a host is furthest behind identical machines."""

    title: str
    value_ms: float
    typical_ms: float
    percent: float
    peers: int


class FleetHostOut(Schema):
    id: str
    name: str
    """The `name` label, or else the id."""
    labels: dict[str, str]
    state: HostState
    platform: PlatformOut | None
    """Its TPM where it has one, and otherwise its processor. Null before its first run."""
    firmware: str | None
    bios: str | None
    kernel: str | None
    agent: str | None
    joined_at: datetime
    last_seen_at: datetime | None
    silent: bool
    cloned: bool
    """More than one machine uses its key."""
    health: HostHealth | None
    """Null unless it is active."""
    health_why: str | None
    advisories: list[str]
    """Ids of those that affect it."""
    outlier: HostOutlier | None


class FleetHostList(Schema):
    hosts: list[FleetHostOut]
    total: int
    """Of all pages."""
    next_cursor: str | None


class FactChange(Schema):
    fact: Fact
    label: str
    before: str
    """Where hosts came from several versions, the commonest."""
    after: str


class SeriesEffect(RunSeries):
    title: str
    percent: float
    """Extra time for each operation, beyond what unchanged hosts show."""
    low: float | None
    high: float | None
    """A 95% interval. Null with fewer than three hosts."""
    before_ms: float
    after_ms: float
    """For a stall, these are 95th percentiles. For a failure, both are the usual time, or 0."""
    failed_percent: float | None = None
    """Of attempts, where the symptom is `failing`."""
    hosts: int
    unchanged_percent: float | None
    """How unchanged hosts moved meanwhile. Null where there were too few."""


class IncidentOut(Schema):
    id: str
    status: IncidentStatus
    symptom: Symptom
    headline: str
    causes: list[FactChange]
    """None: no recorded change explains it. Several: they cannot be told apart."""
    hosts: int
    recovered_hosts: int
    effects: list[SeriesEffect]
    """The headline's first."""
    started_at: datetime
    """The first slow run."""
    opened_at: datetime
    updated_at: datetime
    closed_at: datetime | None
    handled_by: str | None
    """Who acknowledged or accepted it."""


class IncidentList(Schema):
    incidents: list[IncidentOut]
    next_cursor: str | None


class AffectedHost(Schema):
    id: str
    name: str
    labels: dict[str, str]
    started_at: datetime
    series: str
    """The headline's, unless this host slowed only in another."""
    before_ms: float
    after_ms: float
    failed_percent: float | None
    recovered: bool
    state: HostState


class IncidentDetail(IncidentOut):
    affected: list[AffectedHost]
    """The 200 that slowed most. The host table's `incident` filter lists all."""


class FleetHostDetail(FleetHostOut):
    facts: dict[Fact, str]
    advisory_details: list[AdvisoryOut]
    incidents: list[IncidentOut]


class HistoryRun(Schema):
    id: str
    at: datetime
    profile: Profile
    transport: Transport | None
    visibility: Visibility
    value_ms: float | None
    """Of the chosen series. Null where the run lacks it."""
    changes: list[FactChange]
    """Since the run before."""
    shift_percent: float | None
    """Set where the series steps to a new level at this run. It raises no incident."""


class HistorySeries(RunSeries):
    title: str


class HostHistory(Schema):
    series: HistorySeries | None
    available: list[HistorySeries]
    runs: list[HistoryRun]
    """The oldest first. Only runs of one profile and transport are comparable."""


class HostCounts(Schema):
    active: int
    silent: int
    cloned: int
    outliers: int
    awaiting_first_run: int
    retired: int
    revoked: int


class VersionCount(Schema):
    version: str | None
    hosts: int


class InventoryRow(Schema):
    platform: PlatformOut
    hosts: int
    firmware: list[VersionCount]


class FleetAdvisory(Schema):
    id: str
    title: str
    impact: str
    source_url: str
    hosts: int


class PublicComparison(RunSeries):
    title: str
    platform: PlatformOut
    profile: Profile
    transport: Transport | None
    hosts: int
    fleet_ms: float
    public_ms: float | None
    """Null where nobody has published a like result."""
    public_devices: int
    percent: float | None
    """Above zero, the fleet is slower."""


class Backlog(Schema):
    waiting: int
    """Runs and decisions that no analysis has seen."""
    since: datetime | None
    overdue: bool
    """One has waited so long that the workers may be down."""


class HealthCount(Schema):
    health: HostHealth
    why: str
    hosts: int


class FleetOverview(Schema):
    verdict: GateVerdict
    reason: str
    """As the gate gives them for the whole fleet."""
    unvouched: list[HealthCount]
    """The host table's `health` filter lists them."""
    backlog: Backlog
    hosts: HostCounts
    publish: bool
    analysed_at: datetime | None
    open_incidents: int
    incidents: list[IncidentOut]
    """The latest five that are open or acknowledged."""
    inventory: list[InventoryRow]
    advisories: list[FleetAdvisory]
    silent: list[FleetHostOut]
    cloned: list[FleetHostOut]
    outliers: list[FleetHostOut]
    """Ten of each at most. The host table's `flag` filter lists all."""
    against_public: list[PublicComparison]


class HostFacets(Schema):
    """The values that the host table's filters can take."""

    platforms: list[PlatformOut]
    firmware: list[str]
    bios: list[str]
    kernel: list[str]
    agent: list[str]
    site: list[str]
    rack: list[str]


class GateIncident(Schema):
    id: str
    headline: str
    url: str


class GateQuestion(HostSelection):
    change: Annotated[list[Fact], Field(max_length=MAX_CHANGES)] = Field(default_factory=list)
    """Judge only this fact's change. Several are paired with `to` in order."""
    to: Annotated[list[Annotated[str, Field(max_length=256)]], Field(max_length=MAX_CHANGES)] = (
        Field(default_factory=list)
    )
    """Its new value."""
    min_hosts: Annotated[int | None, Field(ge=1)] = None
    """Five by default, or all of a smaller selection."""
    max_unseen: Annotated[float | None, Field(ge=0, le=100)] = None
    """The percentage of hosts that may be out of sight. From 5 in a small fleet to 1 by default."""


class GateHost(Schema):
    id: str
    name: str
    health: HostHealth
    why: str
    url: str


class ChangeVerdict(Schema):
    fact: Fact
    to: str
    verdict: GateVerdict
    reason: str
    hosts: int


class Gate(Schema):
    verdict: GateVerdict
    reason: str
    hosts: int
    """Those measured both before and after the change; without one, all that are reporting."""
    incidents: list[GateIncident]
    selected: int
    """The active hosts that match the labels."""
    unvouched_hosts: int
    unvouched: list[GateHost]
    """The first 20 of them."""
    changes: list[ChangeVerdict]
    """The worst of them is the gate's verdict."""
    unknown_parameters: list[str]
    """With any, the gate does not pass."""
