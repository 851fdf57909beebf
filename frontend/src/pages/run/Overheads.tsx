import { ChartFigure } from "../../charts/ChartFigure";
import { IntervalChart } from "../../charts/lazy";
import { LOOKS } from "../../components/Marker";
import { Section } from "../../components/Section";
import { Table } from "../../components/Table";
import { ABSENT, duration, multiple, quantity } from "../../format/units";
import { paramsText, seriesKey, seriesName } from "../../format/words";
import type { Measurement } from "./titled";

const LAYERS = [
  { label: "single", look: LOOKS.blue },
  { label: "nested", look: LOOKS.orange },
] as const;

/** Each measurement that has a baseline in this run, beside that baseline. */
export function withBaselines(measurements: Measurement[]) {
  return measurements.flatMap((measured) => {
    const key = (metric: string, params: Measurement["params"]) => seriesKey({ metric, params });
    const base = measurements.find(
      ({ metric, params }) =>
        metric === measured.baseline && [key(metric, measured.params), metric].includes(key(metric, params)),
    );
    return base && measured.baseline_multiple !== null ? { measured, base, ratio: measured.baseline_multiple } : [];
  });
}

export function NestedTls({ measurements }: { measurements: Measurement[] }) {
  const pairs = withBaselines(measurements).filter(
    ({ measured }) => measured.metric === "tls.nested" && (measured.custom || measured.params.concurrency === 1),
  );
  if (pairs.length === 0) return null;
  const both = (single: number | null, nested: number | null, format: (value: number) => string) =>
    single === null || nested === null ? ABSENT : `${format(single)} → ${format(nested)}`;
  const rows = pairs.flatMap(({ measured, base }) =>
    LAYERS.map(({ label, look }) => {
      const { series, mib_per_s } = label === "single" ? base : measured;
      return { key: series, label: `${paramsText(measured.params)}, ${label}`, look, value: mib_per_s ?? 0 };
    }),
  );
  return (
    <Section
      title="What a second layer of TLS costs"
      note="One upload over a single TLS session, then over TLS inside TLS. Each cell goes from single to nested."
    >
      <ChartFigure
        title="Single against nested TLS, by payload"
        caption="Bytes over elapsed time, handshakes included. Higher is better."
        legend={[...LAYERS]}
      >
        <IntervalChart rows={rows} unit="MiB/s" log={false} />
      </ChartFigure>
      <Table
        label="Single against nested TLS"
        columns={[
          "Payload",
          ...["Times as slow", "Throughput lost", "Median", "Throughput", "CPU per MiB", "Wire bytes per byte"].map(
            (number) => ({
              number,
            }),
          ),
        ]}
      >
        <tbody>
          {pairs.map(({ measured, base, ratio }) => (
            <tr key={measured.series}>
              <th scope="row">{paramsText(measured.params)}</th>
              <td className="number figure">{multiple(ratio)}</td>
              <td className="number">{measured.throughput_lost_percent?.toFixed(0)}%</td>
              <td className="number">{both(base.median_ms, measured.median_ms, duration)}</td>
              <td className="number">{both(base.mib_per_s, measured.mib_per_s, (rate) => quantity(rate, "MiB/s"))}</td>
              <td className="number">{both(base.cpu_ms_per_mib, measured.cpu_ms_per_mib, duration)}</td>
              <td className="number">{both(base.wire_ratio, measured.wire_ratio, (wire) => wire.toFixed(3))}</td>
            </tr>
          ))}
        </tbody>
      </Table>
    </Section>
  );
}

export function Tasks({ measurements }: { measurements: Measurement[] }) {
  const pairs = withBaselines(measurements).filter(({ measured }) => measured.suite === "task");
  if (pairs.length === 0) return null;
  const figure = (one: Measurement) =>
    "concurrency" in one.params ? quantity(one.ops_per_s, "ops/s") : duration(one.median_ms);
  return (
    <Section
      title="What trusted hardware adds"
      note="Everyday tasks, as multiples of the same task with a software key or without attestation."
    >
      <Table label="Tasks" columns={["Task", { number: "Times as slow" }, { number: "With" }, { number: "Without" }]}>
        <tbody>
          {pairs.map(({ measured, base, ratio }) => (
            <tr key={measured.series}>
              <th scope="row">{seriesName(measured)}</th>
              <td className="number figure">{multiple(ratio)}</td>
              <td className="number">{figure(measured)}</td>
              <td className="number">{figure(base)}</td>
            </tr>
          ))}
        </tbody>
      </Table>
    </Section>
  );
}
