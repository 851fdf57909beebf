import type { Schemas } from "../../api/client";
import { count, duration, fromNow, signedPercent } from "../../format/units";
import { inSentence } from "../../format/words";

type Overview = Pick<Schemas["FleetOverview"], "hosts" | "verdict" | "reason">;

const VERDICTS: Record<Schemas["GateVerdict"], string> = {
  pass: "All clear",
  wait: "No all-clear yet",
  fail: "Not clear",
};

/** The gate's verdict on the whole fleet, once there is a fleet to judge. */
export function fleetAnswer({ hosts, verdict, reason }: Overview): string {
  if (hosts.active === 0) return "No host is active yet. Enrol one, and this page will say when a change slows it.";
  if (hosts.active === hosts.awaiting_first_run)
    return `${count(hosts.active, "host has", "hosts have")} enrolled, and no run has arrived yet.`;
  return `${VERDICTS[verdict]}. ${reason}`;
}

/** The one thing about a host that matters most. */
export function hostAnswer(host: Schemas["FleetHostDetail"], incident?: Schemas["IncidentOut"]): string {
  const { state, last_seen_at, silent, cloned, outlier, health, health_why } = host;
  if (state === "revoked") return "This host is revoked: its runs are refused until a member restores it.";
  if (state === "retired") return "This host is retired, so it is left out of the overview and of detection.";
  if (!last_seen_at) return "This host has enrolled, and its first run has not arrived yet.";
  if (cloned) return "More than one machine uses this host’s key, so its history mixes them.";
  if (silent) return `This host is silent: its last run arrived ${fromNow(last_seen_at)}.`;
  if (incident) return `This host is part of an incident. ${incident.headline}.`;
  if (health !== "well") return `No gate can vouch for this host: it is ${health_why}.`;
  if (outlier)
    return `This host lags behind ${count(outlier.peers, "identical machine")} on ${inSentence(outlier.title)}: ${duration(outlier.value_ms)} against ${duration(outlier.typical_ms)}.`;
  return `This host was found well, and its last run arrived ${fromNow(last_seen_at)}.`;
}

/** An incident's headline without its cause, which is the page's title. */
export function incidentAnswer({
  effects: [worst, ...others],
  hosts,
  status,
  symptom,
  headline,
}: Schemas["IncidentOut"]): string {
  if (!worst) return `${headline}.`;
  const more = others.length > 0 ? `, and ${count(others.length, "other operation")} got worse too` : "";
  const where = `on ${count(hosts, "host")}${more}.`;
  const over = status === "resolved";
  if (symptom === "failing")
    return `${worst.title} ${over ? "failed" : "fails"} in ${failedShare(worst)} of attempts ${where}`;
  if (symptom === "stalling")
    return `${worst.title} ${over ? "stalled" : "stalls"} ${where} Its 95th percentile went from ${duration(worst.before_ms)} to ${duration(worst.after_ms)}.`;
  const unchanged =
    worst.unchanged_percent === null ? "" : ` Unchanged hosts moved by ${signedPercent(worst.unchanged_percent)}.`;
  return `${worst.title} ${over ? "took" : "takes"} ${Math.round(worst.percent)}% longer ${where}${unchanged}`;
}

export const failedShare = ({ failed_percent }: { failed_percent: number | null }) =>
  `${Math.round(failed_percent ?? 0)}%`;

export const changeText = ({ label, before, after }: Schemas["FactChange"]) => `${label} ${before} to ${after}`;

export const placeOf = ({ labels }: { labels: Record<string, string> }) =>
  [labels.site, labels.rack].filter(Boolean).join(" · ");
