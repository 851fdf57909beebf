import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { answer, api, type Schemas } from "../../api/client";
import { Facts } from "../../components/Facts";
import { Loaded } from "../../components/Loaded";
import { PageHeader } from "../../components/PageHeader";
import { fromNow } from "../../format/units";
import { useTeam } from "../team/useTeam";
import { Backlog, Unvouched } from "./Evidence";
import { fleetAnswer } from "./fleetAnswer";
import { IncidentList } from "./IncidentList";
import { HostsLink } from "./links";
import { AgainstPublic, FleetAdvisories, Inventory, Troubled } from "./OverviewSections";

export default function OverviewPage() {
  const { team, name } = useTeam();
  const overview = useQuery({
    queryKey: ["overview", team],
    queryFn: () => answer(api.GET("/api/v1/teams/{team}/overview", { params: { path: { team } } })),
    refetchInterval: ({ state }) => (state.data?.inventory.length && !state.data.backlog.waiting ? 30_000 : 5_000),
  });
  return (
    <Loaded query={overview} what="the fleet">
      {(fleet) => (
        <>
          <PageHeader
            title={name}
            eyebrow={[
              fleet.publish ? "public runs" : "private fleet",
              fleet.analysed_at && `analysed ${fromNow(fleet.analysed_at)}`,
            ]
              .filter(Boolean)
              .join(" · ")}
          >
            {fleetAnswer(fleet)}
          </PageHeader>
          <Backlog {...fleet.backlog} />
          <IncidentList incidents={fleet.incidents} />
          {fleet.open_incidents > fleet.incidents.length && (
            <Link className="small" to="/teams/$team/incidents" params={{ team }}>
              All {fleet.open_incidents} incidents
            </Link>
          )}
          {fleet.hosts.active > 0 && <Census {...fleet.hosts} />}
          {fleet.inventory.length === 0 ? <FirstSteps /> : <Unvouched rows={fleet.unvouched} />}
          <Inventory rows={fleet.inventory} />
          <FleetAdvisories advisories={fleet.advisories} />
          <Troubled fleet={fleet} />
          <AgainstPublic rows={fleet.against_public} />
        </>
      )}
    </Loaded>
  );
}

function Census({ active, silent, outliers, cloned, awaiting_first_run, retired, revoked }: Schemas["HostCounts"]) {
  const linked = (hosts: number, filters = {}) =>
    hosts === 0 ? 0 : <HostsLink filters={filters}>{hosts.toLocaleString("en")}</HostsLink>;
  return (
    <Facts
      look="readouts"
      facts={[
        ["Active hosts", linked(active)],
        ["Silent", linked(silent, { flag: "silent" })],
        ["Outliers", linked(outliers, { flag: "outlier" })],
        ["Cloned", linked(cloned, { flag: "cloned" })],
        ["Awaiting a first run", awaiting_first_run > 0 && awaiting_first_run.toLocaleString("en")],
        ["Retired", retired > 0 && linked(retired, { state: "retired" })],
        ["Revoked", revoked > 0 && linked(revoked, { state: "revoked" })],
      ]}
    />
  );
}

function FirstSteps() {
  const { team, isMember } = useTeam();
  if (!isMember) return <p className="notice">Ask one of the team’s members or owners to enrol hosts.</p>;
  return (
    <div className="panel stack prose">
      <h2>Three steps to a watched fleet</h2>
      <ol>
        <li>
          Make an enrolment token, and run <code>trustbench-agent enroll</code> with it on each host.
        </li>
        <li>
          Start <code>trustbench-agent daemon</code> there. It measures daily, and after a firmware or kernel change.
        </li>
        <li>
          <Link to="/teams/$team/alerts" params={{ team }}>
            Add an alert channel
          </Link>
          , to hear of a slow-down without looking.
        </li>
      </ol>
      <p>
        <Link className="button primary" to="/teams/$team/enrol" params={{ team }}>
          Enrol hosts
        </Link>
      </p>
    </div>
  );
}
