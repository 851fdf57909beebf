"""A team's figures in Prometheus's text format. No series is per host, so scrapes stay small."""

import sqlalchemy as sa
from prometheus_client import CollectorRegistry, Gauge, generate_latest
from sqlalchemy.orm import Session

from trustbench.fleets.enrolment.census import census
from trustbench.fleets.history.levels import typical_of
from trustbench.fleets.history.progress import progress_of
from trustbench.fleets.incidents import records
from trustbench.fleets.incidents.evidence import Evidence, judge
from trustbench.fleets.models import IncidentHost
from trustbench.fleets.vocabulary import UNSETTLED, GateVerdict, HostHealth, HostState

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


def exposition(session: Session, team_id: int) -> bytes:
    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"trustbench_{name}", meaning, labels, registry=registry)

    progress, found = progress_of(session, team_id), census(session, team_id)
    counts = found.counts
    by_state = gauge("hosts", "Hosts in the team.", "state")
    for state in HostState:
        by_state.labels(state).set(getattr(counts, state))
    gauge("hosts_silent", "Active hosts whose runs are overdue.").set(counts.silent)
    gauge("hosts_cloned", "Active hosts whose key several machines use.").set(counts.cloned)
    gauge("hosts_outlying", "Active hosts slower than identical ones.").set(counts.outliers)
    by_health, health = (
        gauge("hosts_health", "Active hosts by what is known.", "health"),
        found.by_health,
    )
    for state_of_health in HostHealth:
        by_health.labels(state_of_health).set(health[state_of_health])
    inventory = gauge("platform_hosts", "Active hosts by platform.", "platform", "firmware")
    for platform, versions in found.firmware.items():
        for version, hosts in versions.items():
            inventory.labels(platform, version or "").set(hosts)
    affected = gauge("advisory_hosts", "Active hosts that an advisory affects.", "advisory")
    for advisory, hosts in found.advisories.items():
        affected.labels(advisory).set(hosts)

    unsettled = records.newest(session, team_id, UNSETTLED)
    by_status = gauge("incidents", "Incidents that are not yet over.", "status")
    for status in UNSETTLED:
        by_status.labels(status).set(sum(each.status is status for each in unsettled))
    reach = gauge("incident_hosts", "Active hosts that an incident still affects.", "incident")
    affected_hosts = records.still_affected(team_id).with_only_columns(
        IncidentHost.incident_id, sa.func.count(IncidentHost.fleet_host_id.distinct())
    )
    still = dict(session.execute(affected_hosts.group_by(IncidentHost.incident_id)).all())
    for incident in unsettled:
        reach.labels(incident.public_id).set(still.get(incident.id, 0))
    behind = progress.is_behind(counts.active)
    judgement = judge(Evidence.of_fleet(found.health), incidents=len(unsettled), behind=behind)
    gate = gauge("gate", "One for the verdict on the whole fleet.", "verdict")
    for verdict in GateVerdict:
        gate.labels(verdict).set(verdict is judgement.verdict)

    analysis = progress.analysis
    gauge("analysis_backlog", "Runs and decisions that await analysis.").set(
        progress.backlog.waiting
    )
    if analysis and analysis.finished_at:
        finished = analysis.finished_at.timestamp()
        gauge("analysis_timestamp_seconds", "When detection last finished.").set(finished)
    setting = ("series", "platform", "profile", "transport", "passthrough")
    latency = gauge("latency_seconds", "The median over hosts of their latest level.", *setting)
    for each in typical_of(analysis):
        pool = each.profile, each.transport or "", str(each.passthrough).lower()
        latency.labels(each.series, each.platform, *pool).set(each.value_ms / 1000)
    return generate_latest(registry)
