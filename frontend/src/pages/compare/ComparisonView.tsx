import { Link } from "@tanstack/react-router";
import type { ReactNode } from "react";
import type { Schemas } from "../../api/client";
import { CapabilityTable } from "../../components/CapabilityTable";
import { Select } from "../../components/fields";
import { SourceLink } from "../../components/links";
import { Section } from "../../components/Section";
import { grouped } from "../../format/groups";
import { listed, SUITES, seriesKey, seriesName } from "../../format/words";
import { type UrlState, useUrlState } from "../../shell/useUrlState";
import { type ComparisonTable, RatioTable } from "./RatioTable";
import { Distributions, FiguresChart } from "./SeriesCharts";
import "./compare.css";

interface Props {
  comparison: Schemas["Comparison"];
  /** A snapshot, to which nothing of today's data may be added. */
  frozen?: boolean;
  /** Shown under the tables of figures. */
  children?: ReactNode;
}

export function ComparisonView({ comparison, frozen = false, children }: Props) {
  const [state, update] = useUrlState();
  const { subjects, series, nearest, headline } = comparison;
  const charted = series.find((one) => seriesKey(one) === state.series) ?? fullest(series);
  const unmeasured = subjects.filter((_, index) => series.every(({ values }) => !values[index]));
  const findings = subjects.filter(({ finding }) => finding && !headline.includes(finding));
  const compared = series.some(({ values }) => values.some((value) => value?.ratio));
  const offer = nearest && <Nearest nearest={nearest} quoted={headline.includes(nearest.headline)} />;
  return (
    <>
      {!frozen && (unmeasured.length > 0 || (!compared && subjects.length > 1)) && (
        <p className="notice small">
          <span>
            {unmeasured.length > 0
              ? `Nobody has submitted a run for ${listed(unmeasured.map(({ name }) => name))} yet. `
              : "One run of the agent on each of these would give them operations in common. "}
            <Link to="/submit" search={unmeasured.some((one) => one.class === "virtual") ? { system: "cloud" } : {}}>
              Yours can be the first.
            </Link>
          </span>
        </p>
      )}
      {!compared && offer}
      {charted && (
        <div className="stack">
          {!compared && nearest && <h2>What has been measured</h2>}
          <Figures table={comparison} label="Comparison" />
          <p className="note">
            Ratios are of speed against the baseline, so +60% and 2.0× are both faster. ▲ and ▼ mark a significant
            difference, and ≈ one within the noise. A ratio without a mark cannot be tested: it rests on a cited figure,
            too few devices or unlike methods. “Tied” figures would share a rank on a board. A mean leaves out the
            score, and RSA key creation, whose time is a matter of chance.
          </p>
          {subjects.length > 2 && findings.length > 0 && (
            <details className="folded">
              <summary>The others against the baseline, in words</summary>
              <ul className="findings">
                {findings.map(({ key, finding }) => (
                  <li key={key}>{finding}</li>
                ))}
              </ul>
            </details>
          )}
        </div>
      )}
      {children}
      {compared && offer}
      {charted && (
        <Section title="One operation in detail">
          <div className="controls">
            <Select
              label="Operation"
              value={seriesKey(charted)}
              options={series.map((one) => ({
                value: seriesKey(one),
                label: seriesName(one),
                group: SUITES[one.suite],
              }))}
              onChange={(value) => update({ series: value })}
            />
          </div>
          <FiguresChart table={comparison} series={charted} />
          {!frozen && charted.measure !== "score" && <Distributions table={comparison} series={charted} />}
        </Section>
      )}
      <Specifications subjects={subjects} />
    </>
  );
}

/** The address of a comparison of the same subjects. */
export function liveComparison({ subjects, baseline, series }: ComparisonTable): UrlState {
  const keys = subjects.map(({ key }) => key).filter((key) => !key.startsWith("withdrawn:"));
  return {
    subjects: keys.join(","),
    baseline: keys.find((key) => key === baseline),
    measure: series.some(({ measure }) => measure === "throughput") ? "throughput" : undefined,
  };
}

function fullest(series: Schemas["ComparedSeries"][]) {
  const filled = (one: Schemas["ComparedSeries"]) =>
    one.values.filter(Boolean).length + (/\.(sign\.ecdsa|quote\.)/.test(one.metric) ? 0.5 : 0);
  return series.toSorted((a, b) => filled(b) - filled(a))[0];
}

function Nearest({ nearest, quoted }: { nearest: Schemas["NearestComparison"]; quoted: boolean }) {
  const charted = fullest(nearest.series);
  return (
    <Section title="The nearest comparison" note={nearest.reason}>
      {!quoted && nearest.subjects.length > 1 && <p>{nearest.headline}</p>}
      {charted && <FiguresChart table={nearest} series={charted} byClass />}
      <Figures table={nearest} label="Nearest comparison" />
      <p className="small">
        <Link to="/compare" search={liveComparison(nearest)}>
          Open this comparison by itself
        </Link>
      </p>
    </Section>
  );
}

/** The table, with how its figures were measured. */
function Figures({ table, label }: { table: ComparisonTable; label: string }) {
  const cited = table.series.flatMap((one) => one.values.flatMap((value) => value?.citation ?? []));
  const pools = table.usual_pools.map((pool) => pool.label);
  return (
    <>
      <RatioTable table={table} label={label} />
      {pools.length > 0 && <p className="note">Unless a figure says otherwise: {pools.join("; ")}.</p>}
      {grouped(cited, (citation) => citation.source).map(([source, own]) => (
        <p key={source} className="note">
          Cited from <SourceLink url={own[0].url}>{own[0].title}</SourceLink>.{" "}
          {[...new Set(own.flatMap(({ method }) => method.split(/(?<=\.) /)))].join(" ")}
        </p>
      ))}
    </>
  );
}

function Specifications({ subjects }: { subjects: Schemas["ComparedSubject"][] }) {
  const sheets = subjects.flatMap(({ key, name, specification }) =>
    specification ? [{ key, name, ...specification }] : [],
  );
  const unknown = subjects.filter(({ platform, specification }) => platform?.kind === "tpm" && !specification);
  if (sheets.length + unknown.length === 0) return null;
  return (
    <Section title="Capabilities" note={sheets.length > 1 && "What differs among those that report it is in bold."}>
      {sheets.length > 0 && <CapabilityTable sheets={sheets} />}
      {unknown.length > 0 && (
        <p className="note">No specification is known for {listed(unknown.map(({ name }) => name))}.</p>
      )}
    </Section>
  );
}
