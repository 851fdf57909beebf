import { useState } from "react";
import { answer, api, type Schemas } from "../../api/client";
import { ActionButton, ConfirmButton } from "../../components/actions";
import { Section } from "../../components/Section";
import { count, fromNow } from "../../format/units";
import { useTeam } from "../team/useTeam";
import { HostsLink } from "./links";

export function Backlog({ waiting, since, overdue }: Schemas["Backlog"]) {
  if (!since) return null;
  return (
    <p className={overdue ? "notice small caution" : "muted small"}>
      {count(waiting, "run or decision awaits", "runs and decisions await")} analysis. The oldest came {fromNow(since)}.
      {overdue && " This page is out of date until a worker catches up. Ask the operator whether one is running."}
    </p>
  );
}

/** The hosts that are no evidence for the gate, by reason. */
export function Unvouched({ rows }: { rows: Schemas["HealthCount"][] }) {
  const { team, isMember } = useTeam();
  const [accepted, setAccepted] = useState(0);
  const params = { path: { team } };
  const accept = async () =>
    setAccepted((await answer(api.POST("/api/v1/teams/{team}/baselines/accept", { params }))).hosts);
  async function undo() {
    await answer(api.POST("/api/v1/teams/{team}/baselines/undo-accept", { params }));
    setAccepted(0);
  }
  if (rows.length === 0 && accepted === 0) return null;
  const acceptable = rows.some(({ health }) => health === "uncompared" || health === "unmeasured");
  return (
    <Section title="Not vouched for" note="The gate counts only hosts that were measured lately and found well.">
      {rows.length > 0 && (
        <ul aria-label="Not vouched for">
          {rows.map(({ health, why, hosts }) => (
            <li key={health}>
              <HostsLink filters={{ health }}>{count(hosts, "host")}</HostsLink>: {why}
            </li>
          ))}
        </ul>
      )}
      {accepted > 0 ? (
        <div className="row">
          <span role="status">The new baseline of {count(accepted, "host")} is accepted.</span>
          <ActionButton label="Undo" action={undo} />
        </div>
      ) : (
        isMember &&
        acceptable && (
          <div>
            <ConfirmButton label="Accept the new way of measuring" question="Was the change intended?" action={accept}>
              <p>
                Some hosts now use another profile or transport, or measure other series, so their runs cannot be set
                beside their earlier ones. Accepting makes their present figures their baseline, even if these are
                slower.
              </p>
            </ConfirmButton>
          </div>
        )
      )}
    </Section>
  );
}
