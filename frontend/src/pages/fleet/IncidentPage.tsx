import { useQuery } from "@tanstack/react-query";
import { Link, useParams } from "@tanstack/react-router";
import { answer, api, type Schemas } from "../../api/client";
import { ActionButton, ConfirmButton } from "../../components/actions";
import { Facts } from "../../components/Facts";
import { Loaded } from "../../components/Loaded";
import { PageHeader } from "../../components/PageHeader";
import { Section } from "../../components/Section";
import { Table } from "../../components/Table";
import { When } from "../../components/When";
import { ABSENT, count, duration, signedPercent } from "../../format/units";
import { inSentence } from "../../format/words";
import { useTeam } from "../team/useTeam";
import { changeText, failedShare, incidentAnswer, placeOf } from "./fleetAnswer";
import { isUnsettled } from "./IncidentList";
import { HostsLink } from "./links";

type Incident = Schemas["IncidentDetail"];

const HOSTS_SHOWN = 20;
const SYMPTOMS: Record<Schemas["Symptom"], string> = { slower: "A slow-down", stalling: "Stalls", failing: "Failures" };
const numbers = (...titles: string[]) => titles.map((number) => ({ number }));

export default function IncidentPage() {
  const path = useParams({ from: "/teams/$team/incidents/$id" });
  const query = useQuery({
    queryKey: ["incident", path],
    queryFn: () => answer(api.GET("/api/v1/teams/{team}/incidents/{id}", { params: { path } })),
  });
  return (
    <Loaded query={query} what="the incident">
      {(incident) => (
        <>
          <PageHeader
            eyebrow={`incident ${incident.id}`}
            title={
              incident.causes.map(changeText).join(" or ") || `${SYMPTOMS[incident.symptom]} with no recorded change`
            }
          >
            {incidentAnswer(incident)}
          </PageHeader>
          <Handling incident={incident} />
          <div className="identity">
            <Facts
              look="readouts"
              facts={[
                [
                  "Status",
                  <>
                    {incident.status}
                    {incident.handled_by && <span className="detail">handled by {incident.handled_by}</span>}
                  </>,
                ],
                [
                  "Hosts",
                  <>
                    {incident.hosts.toLocaleString("en")}
                    <span className="detail">{incident.recovered_hosts.toLocaleString("en")} recovered</span>
                  </>,
                ],
                ["First bad run", <When key="started" time={incident.started_at} />],
                ["Found", <When key="opened" time={incident.opened_at} />],
                ["Closed", incident.closed_at && <When time={incident.closed_at} />],
              ]}
            />
          </div>
          {incident.causes.length > 1 && (
            <p className="notice small caution">
              These changes reached the same hosts at the same time, so they cannot be told apart. Apply only one of
              them to a few more hosts to find out which it is.
            </p>
          )}
          {incident.causes.length === 0 && (
            <p className="notice small">
              No firmware, BIOS, kernel or agent change came with it. Look at load, cooling, and other software that
              uses the TPM.
            </p>
          )}
          {incident.symptom === "slower" ? <Effects effects={incident.effects} /> : <Faults incident={incident} />}
          <Affected incident={incident} />
        </>
      )}
    </Loaded>
  );
}

function Handling({ incident }: { incident: Incident }) {
  const { team, isMember } = useTeam();
  const params = { path: { team, id: incident.id } };
  if (isMember && incident.status === "accepted")
    return (
      <div className="row">
        <ConfirmButton
          label="Undo accept"
          question="Open this incident again?"
          action={() => answer(api.POST("/api/v1/teams/{team}/incidents/{id}/undo-accept", { params }))}
        >
          <p>Its hosts are held to their earlier baseline, and the gate fails until they recover.</p>
        </ConfirmButton>
      </div>
    );
  if (!isMember || !isUnsettled(incident)) return null;
  return (
    <div className="row">
      {incident.status === "open" && (
        <ActionButton
          label="Acknowledge"
          look="primary"
          action={() => answer(api.POST("/api/v1/teams/{team}/incidents/{id}/acknowledge", { params }))}
        />
      )}
      <ConfirmButton
        label="Accept as baseline"
        question="Accept these figures?"
        action={() => answer(api.POST("/api/v1/teams/{team}/incidents/{id}/accept", { params }))}
      >
        <p>
          The incident closes and no longer fails the roll-out gate. Other hosts of the same platforms may take the same
          change with the same effect. Anything worse is a new incident. You can undo this.
        </p>
      </ConfirmButton>
    </div>
  );
}

function Effects({ effects }: { effects: Incident["effects"] }) {
  return (
    <Section title="What slowed" note="Extra time for each operation, beyond what unchanged hosts showed meanwhile.">
      <Table
        label="Effects"
        columns={["Operation", ...numbers("Extra time", "95% interval", "Before", "After", "Unchanged hosts", "Hosts")]}
      >
        <tbody>
          {effects.map(({ series, title, percent, low, high, before_ms, after_ms, unchanged_percent, hosts }) => (
            <tr key={series}>
              <th scope="row">{title}</th>
              <td className="number figure">{signedPercent(percent)}</td>
              <td className="number">{low === null ? ABSENT : `${signedPercent(low)} to ${signedPercent(high)}`}</td>
              <td className="number">{duration(before_ms)}</td>
              <td className="number">{duration(after_ms)}</td>
              <td className="number">
                {unchanged_percent === null ? <span className="muted">too few</span> : signedPercent(unchanged_percent)}
              </td>
              <td className="number">{hosts.toLocaleString("en")}</td>
            </tr>
          ))}
        </tbody>
      </Table>
    </Section>
  );
}

function Faults({ incident: { symptom, effects } }: { incident: Incident }) {
  const failing = symptom === "failing";
  return (
    <Section
      title={failing ? "What fails" : "What stalls"}
      note={
        failing
          ? "An operation that the agent can no longer try counts as failed. A host’s runs give the reason."
          : "The 95th percentile of each operation’s time."
      }
    >
      <Table label="Effects" columns={["Operation", ...numbers(...figureColumns(failing), "Hosts")]}>
        <tbody>
          {effects.map((effect) => (
            <tr key={effect.series}>
              <th scope="row">{effect.title}</th>
              <Figures {...effect} />
              <td className="number">{effect.hosts.toLocaleString("en")}</td>
            </tr>
          ))}
        </tbody>
      </Table>
    </Section>
  );
}

const figureColumns = (failing: boolean) => (failing ? ["Failed attempts"] : ["Change", "Before", "After"]);

function Figures(figures: Pick<Schemas["AffectedHost"], "before_ms" | "after_ms" | "failed_percent">) {
  const { before_ms, after_ms, failed_percent } = figures;
  if (failed_percent !== null) return <td className="number figure">{failedShare(figures)}</td>;
  return (
    <>
      <td className="number figure">{signedPercent(100 * (after_ms / before_ms - 1))}</td>
      <td className="number">{duration(before_ms)}</td>
      <td className="number">{duration(after_ms)}</td>
    </>
  );
}

function Affected({
  incident: {
    id,
    affected,
    symptom,
    hosts,
    effects: [headline],
  },
}: {
  incident: Incident;
}) {
  const { team } = useTeam();
  const shown = affected.slice(0, HOSTS_SHOWN);
  return (
    <Section
      title={shown.length < hosts ? `The ${shown.length} worst hosts` : "Hosts"}
      note={
        headline &&
        affected.every(({ series }) => series === headline.series) &&
        `Figures are for ${inSentence(headline.title)}.`
      }
    >
      <Table
        label="Affected hosts"
        columns={["Host", ...numbers(...figureColumns(symptom === "failing")), "Since", "Site and rack"]}
      >
        <tbody>
          {shown.map((host) => (
            <tr key={host.id}>
              <th scope="row">
                <Link to="/teams/$team/hosts/$id" params={{ team, id: host.id }} search={{ series: host.series }}>
                  {host.name}
                </Link>{" "}
                {host.recovered && <span className="tag">recovered</span>}{" "}
                {host.state !== "active" && <span className="tag">{host.state}</span>}
              </th>
              <Figures {...host} />
              <td>
                <When time={host.started_at} />
              </td>
              <td className="nowrap">{placeOf(host)}</td>
            </tr>
          ))}
        </tbody>
      </Table>
      <p>
        <HostsLink className="button" filters={{ incident: id }}>
          Show {count(hosts, "host")} in the host table
        </HostsLink>
      </p>
    </Section>
  );
}
