import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { answer, api, type Schemas } from "../../api/client";
import { useCatalog } from "../../api/queries";
import { Advisories } from "../../components/Advisories";
import { Badge } from "../../components/Badge";
import { Facts } from "../../components/Facts";
import { Select } from "../../components/fields";
import { Loaded } from "../../components/Loaded";
import { PlatformLink, PlatformName, SourceLink } from "../../components/links";
import { PageHeader } from "../../components/PageHeader";
import { classOf } from "../../components/platformClass";
import { Section } from "../../components/Section";
import { Table } from "../../components/Table";
import { grouped } from "../../format/groups";
import { day } from "../../format/units";
import { SUITES, seriesKey, seriesName, TIER_MEANINGS } from "../../format/words";
import { useUrlState } from "../../shell/useUrlState";
import { Conclusion } from "./Conclusion";
import { CustomNotice } from "./CustomNotice";
import { FirmwareAdvice } from "./FirmwareAdvice";
import { HostFacts } from "./HostFacts";
import { MeasurementTable } from "./MeasurementTable";
import { NestedTls, Tasks } from "./Overheads";
import { RemoteTls } from "./RemoteTls";
import { type RunAddress, runUrl, useRun, useTrust } from "./runQueries";
import { SampleCharts } from "./SampleCharts";
import { Stalls } from "./Stalls";
import { Sweeps } from "./Sweeps";
import { Trust, WITNESS_VERDICTS } from "./Trust";
import { type Titled, titled } from "./titled";
import { unrankedAnswer } from "./unrankedAnswer";

type Detail = Schemas["RunDetail"];

export function RunReport({ address }: { address: RunAddress }) {
  const run = useRun(address);
  const catalog = useCatalog();
  return (
    <Loaded query={run} what="the run">
      {(detail) => (
        <Loaded query={catalog} what="the metrics">
          {(metrics) => <Run address={address} run={detail} catalog={metrics} />}
        </Loaded>
      )}
    </Loaded>
  );
}

function Run({ address, run, catalog }: { address: RunAddress; run: Detail; catalog: Schemas["Metric"][] }) {
  const [state, update] = useUrlState();
  // Only these have peers, a badge, and platforms that are sure to have a page.
  const onBoards = !address.team && run.status === "accepted";
  const ranked = onBoards && run.measurements.some(({ custom }) => !custom);
  const standing = useQuery({
    queryKey: ["standing", run.id],
    queryFn: () => answer(api.GET("/api/v1/runs/{run_id}/standing", { params: { path: { run_id: run.id } } })),
    enabled: onBoards,
  });
  const measurements = titled(run.measurements, catalog);
  const selected =
    measurements.find((one) => seriesKey(one) === state.series) ??
    measurements.find(({ metric }) => metric === "tpm.sign.ecdsa-p256") ??
    measurements[0];
  const hardware = run.tpm_platform && run.tpm_platform.class !== "software";

  return (
    <>
      <PageHeader
        eyebrow={[`run ${run.id.slice(0, 10)}`, run.started_at && day(run.started_at), `${run.profile} profile`]
          .filter(Boolean)
          .join(" · ")}
        title={run.label || run.host.cpu?.brand || run.platform.name}
      >
        {!onBoards
          ? unrankedAnswer(run)
          : standing.data
            ? standing.data.conclusion.headline
            : standing.error
              ? `Its peers could not be loaded: ${standing.error.message}`
              : "Looking for its peers…"}
      </PageHeader>
      {run.status === "quarantined" && (
        <div className="notice caution">
          <strong>Why it is quarantined</strong>
          {run.reasons.map(({ code, reason }) => (
            <p key={code + reason}>{reason}</p>
          ))}
        </div>
      )}
      {standing.data && <Conclusion conclusion={standing.data.conclusion} />}
      <Identity address={address} run={run} linked={onBoards} />
      <CustomNotice measurements={run.measurements} />
      {run.interrupted && (
        <p className="notice small caution">This run was stopped early, so some measurements are missing.</p>
      )}
      {run.warnings.map(({ code, message, remedy }) => (
        <p key={code + message} className="notice small caution">
          <strong>{message}</strong>
          {remedy}
        </p>
      ))}
      <Stalls stalls={run.stalls} catalog={catalog} />
      {onBoards ? hardware && <FirmwareAdvice run={run} /> : <Advisories advisories={run.advisories} />}
      {selected && (
        <>
          <Section
            title="Measurements"
            note={`${ranked ? "Peers are the nearest other machines that timed the same operation. " : ""}p95 is the time that 95 calls in 100 stay within.`}
          >
            <MeasurementTable
              measurements={measurements}
              standings={ranked ? (standing.data?.series ?? []) : undefined}
              selected={selected}
            />
            {ranked && (
              <p>
                <Link
                  className="button"
                  to="/compare"
                  search={{ subjects: `platform:${run.platform.id},run:${run.id}` }}
                >
                  Compare this run
                </Link>
              </p>
            )}
          </Section>
          <Section title="Samples" id="samples" note={selected.explanation}>
            <div className="controls">
              <Select
                label="Operation"
                value={seriesKey(selected)}
                options={measurements.map((one) => ({
                  value: seriesKey(one),
                  label: seriesName(one),
                  group: SUITES[one.suite],
                }))}
                onChange={(series) => update({ series })}
              />
            </div>
            <SampleCharts address={address} run={run} measurement={selected} />
          </Section>
        </>
      )}
      <Sweeps measurements={measurements} />
      <NestedTls measurements={measurements} />
      <RemoteTls measurements={measurements} />
      <Tasks measurements={measurements} />
      {run.skipped.length > 0 && <Skipped skipped={titled(run.skipped, catalog)} />}
      {run.source === "agent" && <Trust address={address} />}
      <HostFacts run={run} />
      <Origin url={runUrl(address)} run={run} />
      {selected && ranked && <Badge page={`/runs/${run.id}`} />}
    </>
  );
}

function Identity({ address, run, linked }: { address: RunAddress; run: Detail; linked: boolean }) {
  const witness = useTrust(address).data?.witness;
  const platform = (one: Detail["tpm_platform"]) =>
    one && (
      <>
        {linked ? <PlatformLink platform={one} /> : <PlatformName platform={one} />}
        {!one.name.includes(classOf(one).label) && <span className="detail">{classOf(one).label}</span>}
      </>
    );
  return (
    <div className="identity">
      <Facts
        look="readouts"
        facts={[
          ["TPM", platform(run.tpm_platform)],
          [
            "Firmware",
            run.firmware && (
              <>
                {run.firmware}
                <span className="detail">through {run.transport}</span>
              </>
            ),
          ],
          ["Processor", platform(run.cpu_platform)],
          [
            "Tier",
            <>
              {run.tier}
              <span className="detail">{TIER_MEANINGS[run.tier]}</span>
            </>,
          ],
          [
            "Timing",
            run.source === "agent" && witness && (
              <Link to="." search hash="trust">
                {WITNESS_VERDICTS[witness.status].toLowerCase()}
              </Link>
            ),
          ],
        ]}
      />
    </div>
  );
}

function Skipped({ skipped }: { skipped: Titled<Schemas["SkippedMeasurement"]>[] }) {
  return (
    <Section title="Not measured">
      <Table label="Not measured" columns={["Operation", "Status", "Why"]}>
        <tbody>
          {grouped(skipped, ({ status, reason }) => `${status} ${reason}`).map(([key, alike]) => (
            <tr key={key}>
              <th scope="row">
                {[
                  ...new Set(alike.map((one) => seriesName({ ...one, params: { ...one.params, concurrency: 1 } }))),
                ].join("; ")}
              </th>
              <td>
                <span className={alike[0].status === "failed" ? "tag caution" : "tag"}>{alike[0].status}</span>
              </td>
              <td>{alike[0].reason ?? "No reason was given."}</td>
            </tr>
          ))}
        </tbody>
      </Table>
    </Section>
  );
}

function Origin({ run: { id, citation, source, has_samples }, url }: { run: Detail; url: string }) {
  return (
    <Section
      title="Provenance"
      note={
        source === "agent" &&
        "Every figure here was computed from the raw samples in the signed file. Anyone can check its signature with trustbench-agent show."
      }
    >
      {citation && (
        <p>
          Imported from <SourceLink url={citation.url}>{citation.title}</SourceLink>, by {citation.authors}
          {citation.year && ` (${citation.year})`}.
        </p>
      )}
      <div className="row">
        {source === "agent" && has_samples && (
          <a className="button" href={`${url}/envelope`} download>
            Download the signed file
          </a>
        )}
        {has_samples && (
          <a className="button" href={`${url}/samples`} download={`trustbench-${id}-samples.json`}>
            Download the samples
          </a>
        )}
      </div>
    </Section>
  );
}
