import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { useDeferredValue, useMemo } from "react";
import { answer, api, type Schemas } from "../../api/client";
import { useRankedMetrics } from "../../api/queries";
import { ConcurrencyCharts } from "../../charts/ConcurrencyCharts";
import { Input, Select } from "../../components/fields";
import { Loaded } from "../../components/Loaded";
import { PlatformLink } from "../../components/links";
import { PageHeader } from "../../components/PageHeader";
import { Cited, citationName } from "../../components/provenance";
import { Section } from "../../components/Section";
import { Table } from "../../components/Table";
import { count, duration, quantity, roundQuantity } from "../../format/units";
import { SUITES } from "../../format/words";
import { useUrlState } from "../../shell/useUrlState";
import { lacksSpread, measuredFrom } from "./measured";
import { PlanDetail } from "./PlanDetail";
import { hostsSharingAQueue, MAX_UTILISATION, type Measured, type Plan, plan, serialises } from "./plan";

const [SMALLEST, LARGEST] = [0.001, 1e7];

interface Candidate {
  curve: Schemas["Curve"];
  measured: Measured;
  plan: Plan;
}

export default function CapacityPage() {
  const [state, update] = useUrlState();
  const metric = state.metric ?? "dcap.generate";
  const rate = useDeferredValue(Number(state.rate ?? 200));
  const targetMs = useDeferredValue(Number(state.p99 ?? 100));
  const valid = [rate, targetMs].every((value) => value >= SMALLEST && value <= LARGEST);
  const metrics = useRankedMetrics();
  const curves = useQuery({
    queryKey: ["capacity", metric],
    queryFn: async () => (await answer(api.GET("/api/v1/capacity/{metric}", { params: { path: { metric } } }))).curves,
  });
  const candidates = useMemo(
    () => (valid ? planAll(curves.data ?? [], rate, targetMs) : []),
    [curves.data, rate, targetMs, valid],
  );
  const chosen = candidates.find(({ curve }) => curve.key === state.platform) ?? candidates[0];

  // A query string holds no empty value, and a box that was just cleared must not jump back to its default.
  const number = (name: string, label: string, fallback: string) => (
    <Input
      label={label}
      type="number"
      value={(state[name] ?? fallback).trim()}
      onChange={(value, continued) => update({ [name]: value || " " }, continued)}
    />
  );

  return (
    <div className="page">
      <PageHeader
        title="Capacity"
        explanation="How many hosts does a load need, if 99 requests in 100 must finish in time?"
      >
        {valid
          ? curves.data &&
            (chosen
              ? [capacityAnswer(chosen, rate, targetMs), basisOf(chosen.curve)].join(" ").trim()
              : "Nobody has measured this operation yet, so there is nothing to plan from.")
          : `Enter a rate and a target from ${SMALLEST} to ${LARGEST.toLocaleString("en")}.`}
      </PageHeader>
      <div className="controls">
        <Select
          label="Operation"
          value={metric}
          options={metrics.map(({ name, title, suite }) => ({ value: name, label: title, group: SUITES[suite] }))}
          onChange={(value) => update({ metric: value, platform: undefined })}
        />
        {number("rate", "Requests a second", "200")}
        {number("p99", "p99 target, ms", "100")}
        {chosen && (
          <Select
            label="Platform"
            value={chosen.curve.key}
            options={candidates.map(({ curve }) => ({
              value: curve.key,
              label: `${curve.platform.name} · ${curve.citation ? citationName(curve.citation) : curve.pool?.label}`,
            }))}
            onChange={(platform) => update({ platform })}
          />
        )}
      </div>
      <Loaded query={curves} what="the measured curves">
        {() =>
          chosen ? (
            <Results chosen={chosen} candidates={candidates} rate={rate} targetMs={targetMs} />
          ) : (
            valid && (
              <p className="notice">
                <span>
                  <Link to="/submit">One run is enough to start.</Link> Until then, see{" "}
                  <Link to="/leaderboards/$metric" params={{ metric }}>
                    which operations have data
                  </Link>
                  .
                </span>
              </p>
            )
          )
        }
      </Loaded>
      <Section title="The model">
        <p className="note">
          Requests arrive at random (Poisson) and go to a random host. Each host is an M/G/k queue: k workers, first
          come first served, with the measured distribution of service times, slowed as measured when k callers run at
          once. The plan takes the k that needs the fewest hosts, and never runs a host above {MAX_UTILISATION * 100}%.
          Its p99 is within 6% of a discrete-event simulation. A shared queue, which hands each request to the first
          free host, needs fewer. Network time and spare hosts are not included.
        </p>
      </Section>
    </div>
  );
}

function Results({
  chosen,
  candidates,
  rate,
  targetMs,
}: {
  chosen: Candidate;
  candidates: Candidate[];
  rate: number;
  targetMs: number;
}) {
  const { curve, measured } = chosen;
  return (
    <>
      <p className="notice small">
        {scaling(measured)}
        {lacksSpread(measured) && " Its source gives only an average, so the real p99 will be higher."}
      </p>
      {chosen.plan.possible && <PlanDetail plan={chosen.plan} curve={curve} rate={rate} targetMs={targetMs} />}
      {curve.points.length > 1 && (
        <Section title="What was measured" note={curve.citation && <Cited citation={curve.citation} />}>
          <ConcurrencyCharts name={curve.platform.name} points={curve.points} credit={curve.credit} />
        </Section>
      )}
      <Section title="The same load on every platform">
        <Table label="Hosts by platform" columns={["Platform", { number: "Hosts" }, { number: "p99" }, "Based on"]}>
          <tbody>
            {candidates.map(({ curve: { key, platform, citation, pool, points, view }, measured, plan: result }) => (
              <tr key={key} className={key === curve.key ? "selected" : undefined}>
                <th scope="row">
                  <PlatformLink platform={platform} cited={Boolean(citation)} />
                </th>
                <td className="number">
                  {result.possible ? (
                    <strong>{result.hosts.toLocaleString("en")}</strong>
                  ) : (
                    <span className="muted">out of reach</span>
                  )}
                </td>
                <td className="number">
                  {result.possible ? duration(result.p99Ms) : `at best ${duration(result.floorMs)}`}
                </td>
                <td className="muted">
                  {citation
                    ? `cited${citation.historical ? ", historical" : ""}: ${citationName(citation)}${lacksSpread(measured) ? "; an average only, so optimistic" : ""}`
                    : `${count(points[0]?.devices ?? 0, view === "all" ? "unproven device" : "device")}, ${pool?.label}`}
                </td>
              </tr>
            ))}
          </tbody>
        </Table>
      </Section>
    </>
  );
}

/** Fewest hosts first. Last come bare averages, which flatter a platform, then unproven figures, history and emulators. */
function planAll(curves: Schemas["Curve"][], rate: number, targetMs: number): Candidate[] {
  const doubt = ({ curve, measured }: Candidate) =>
    8 * Number(curve.platform.class === "software") +
    4 * Number(curve.citation?.historical ?? false) +
    2 * Number(curve.view === "all") +
    Number(lacksSpread(measured));
  const cost = ({ plan: result }: Candidate) => (result.possible ? result.hosts : 1e15 + result.floorMs);
  return curves
    .flatMap((curve) => {
      const measured = measuredFrom(curve);
      return measured ? [{ curve, measured, plan: plan(measured, rate, targetMs) }] : [];
    })
    .sort((a, b) => doubt(a) - doubt(b) || cost(a) - cost(b));
}

function capacityAnswer({ curve, plan: result }: Candidate, rate: number, targetMs: number): string {
  const goal = `${rate.toLocaleString("en")} a second with p99 within ${roundQuantity(targetMs, "ms")}`;
  if (result.possible) {
    const shared = hostsSharingAQueue(result, rate, targetMs);
    const saving = shared && shared < result.hosts ? `, or ${shared.toLocaleString("en")} behind one shared queue` : "";
    return `On ${curve.platform.name}, ${goal} takes ${count(result.hosts, "host")}${saving}.`;
  }
  return `On ${curve.platform.name}, no number of hosts gives ${goal}: even an idle one has a p99 of ${duration(result.floorMs)}.`;
}

function basisOf({ citation, view }: Schemas["Curve"]): string {
  if (citation) return `That rests on a cited figure. ${citation.caveat}`;
  return view === "trusted" ? "" : "That rests on unproven devices.";
}

function scaling(measured: Measured): string {
  const serial = serialises(measured);
  if (serial === undefined)
    return "Only one caller at a time was measured, so each host counts as one worker. A TPM can do no better: it runs one command at a time.";
  const peak = measured.curve.reduce((best, point) => (point.perSecond > best.perSecond ? point : best));
  const rate = quantity((serial ? measured.curve[0] : peak)?.perSecond, "ops/s");
  return serial
    ? `This device serialises: a host stays at about ${rate} however many callers there are (measured up to ${measured.curve.at(-1)?.callers}). More callers only wait longer.`
    : `This work runs in parallel: a host peaks at ${rate} with ${count(peak.callers, "caller")}.`;
}
