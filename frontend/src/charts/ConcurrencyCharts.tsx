import { LOOKS } from "../components/Marker";
import { Table } from "../components/Table";
import { duration, quantity, roundQuantity } from "../format/units";
import { spansDecades } from "./axis";
import { ChartFigure } from "./ChartFigure";
import { SeriesChart } from "./lazy";

interface SweepPoint {
  concurrency: number;
  ops_per_s: number | null;
  p50_ms: number | null;
  p95_ms: number | null;
  p99_ms: number | null;
}

interface Props {
  name: string;
  points: SweepPoint[];
  credit?: string[];
}

const CALLERS = { title: "Callers at once", format: String, log: true, sweep: true };
const PERCENTILES = [
  ["p50", LOOKS.blue],
  ["p95", LOOKS.green],
  ["p99", LOOKS.orange],
] as const;

/** Two figures: throughput, and latency percentiles, against the number of callers. */
export function ConcurrencyCharts({ name, points, credit = [] }: Props) {
  const line = (field: keyof SweepPoint) =>
    points.flatMap((point) => (point[field] === null ? [] : { x: point.concurrency, y: point[field] }));
  const latencies = PERCENTILES.map(([label, look]) => ({ label, look, points: line(`${label}_ms`) })).filter(
    (one) => one.points.length > 0,
  );
  const log = spansDecades(latencies.flatMap((one) => one.points.map(({ y }) => y)));
  const table = (label: string) => (
    <Table label={label} columns={["Callers", "Throughput", "p50", "p95", "p99"].map((number) => ({ number }))}>
      <tbody>
        {points.map((point) => (
          <tr key={point.concurrency}>
            <td className="number">{point.concurrency}</td>
            <td className="number">{quantity(point.ops_per_s, "ops/s")}</td>
            {PERCENTILES.map(([percentile]) => (
              <td key={percentile} className="number">
                {duration(point[`${percentile}_ms`])}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </Table>
  );
  return (
    <div className="columns">
      <ChartFigure
        title={`${name}: throughput`}
        caption="Where the line is flat, more callers only queue."
        imprint={{ credit }}
        table={table("Throughput by callers")}
      >
        <SeriesChart
          series={[{ label: "throughput", look: LOOKS.blue, points: line("ops_per_s") }]}
          x={CALLERS}
          y={{ title: "Completed a second", format: (rate) => roundQuantity(rate, "ops/s") }}
        />
      </ChartFigure>
      <ChartFigure
        title={`${name}: latency`}
        caption="p99 is the time that 99 calls in 100 stay within."
        legend={latencies}
        imprint={{ credit }}
        table={table("Latency by callers")}
      >
        <SeriesChart
          series={latencies}
          x={CALLERS}
          y={{ title: log ? "Time, log scale" : "Time", format: (ms) => roundQuantity(ms, "ms"), log }}
        />
      </ChartFigure>
    </div>
  );
}
