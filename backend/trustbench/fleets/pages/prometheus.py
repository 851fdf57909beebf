"""A team's figures in Prometheus's text format. No series is per host, so scrapes stay small."""

from prometheus_client import CollectorRegistry, Gauge, generate_latest
from sqlalchemy.orm import Session

from trustbench.fleets.enrolment.census import census
from trustbench.fleets.history.levels import typical_of
from trustbench.fleets.incidents import records
from trustbench.fleets.models import Analysis
from trustbench.fleets.vocabulary import UNSETTLED, HostState

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


def exposition(session: Session, team_id: int) -> bytes:
    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"trustbench_{name}", meaning, labels, registry=registry)

    counts, firmware, advisories = census(session, team_id)
    by_state = gauge("hosts", "Hosts in the team.", "state")
    for state in HostState:
        by_state.labels(state).set(getattr(counts, state))
    gauge("hosts_silent", "Active hosts whose runs are overdue.").set(counts.silent)
    gauge("hosts_cloned", "Active hosts whose key several machines use.").set(counts.cloned)
    gauge("hosts_outlying", "Active hosts slower than identical ones.").set(counts.outliers)
    inventory = gauge("platform_hosts", "Active hosts by platform.", "platform", "firmware")
    for platform, versions in firmware.items():
        for version, hosts in versions.items():
            inventory.labels(platform, version or "").set(hosts)
    affected = gauge("advisory_hosts", "Active hosts that an advisory affects.", "advisory")
    for advisory, hosts in advisories.items():
        affected.labels(advisory).set(hosts)

    unsettled = records.newest(session, team_id, UNSETTLED)
    by_status = gauge("incidents", "Incidents that are not yet over.", "status")
    for status in UNSETTLED:
        by_status.labels(status).set(sum(each.status is status for each in unsettled))
    reach = gauge("incident_hosts", "Hosts that an incident still slows.", "incident")
    for incident in unsettled:
        reach.labels(incident.public_id).set(incident.hosts - incident.recovered_hosts)

    analysis = session.get(Analysis, team_id)
    if analysis and analysis.finished_at:
        finished = analysis.finished_at.timestamp()
        gauge("analysis_timestamp_seconds", "When detection last finished.").set(finished)
    setting = ("series", "platform", "profile", "transport", "passthrough")
    latency = gauge("latency_seconds", "The median over hosts of their latest level.", *setting)
    for each in typical_of(analysis):
        pool = each.profile, each.transport or "", str(each.passthrough).lower()
        latency.labels(each.series, each.platform, *pool).set(each.value_ms / 1000)
    return generate_latest(registry)
