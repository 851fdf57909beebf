import type { Schemas } from "../../api/client";
import { spansDecades } from "../../charts/axis";
import { ChartFigure } from "../../charts/ChartFigure";
import { SeriesChart } from "../../charts/lazy";
import { Loaded } from "../../components/Loaded";
import type { Look } from "../../components/Marker";
import { classOf } from "../../components/platformClass";
import { count, duration, percent, roundQuantity } from "../../format/units";
import { seriesName } from "../../format/words";
import { type RunAddress, useSamples } from "./runQueries";
import { inTimeOrder, STALL_FACTOR } from "./samples";
import type { Measurement } from "./titled";

const time = (ms: number) => roundQuantity(ms, "ms");

interface Props {
  address: RunAddress;
  run: Schemas["RunDetail"];
  measurement: Measurement;
}

export function SampleCharts({ address, run, measurement }: Props) {
  const { metric, quantiles_ms, min_ms, max_ms, median_ms, p95_ms, p99_ms } = measurement;
  const samples = useSamples(address, metric, run.has_samples);
  const { look } = classOf((measurement.suite === "tpm" ? run.tpm_platform : run.cpu_platform) ?? run.platform);
  const points = [...quantiles_ms.map((x, index) => ({ x, y: index / 20 })), { x: p99_ms, y: 0.99 }].sort(
    (a, b) => a.y - b.y,
  );
  const log = spansDecades([min_ms, max_ms]);

  return (
    <div className={run.has_samples ? "columns" : "stack"}>
      <ChartFigure
        title={`${seriesName(measurement)}: distribution`}
        caption={`From ${duration(min_ms)} to ${duration(max_ms)}. Half take under ${duration(median_ms)}, and 95% under ${duration(p95_ms)}.`}
      >
        <SeriesChart
          series={[{ label: "this run", look, points }]}
          x={{ title: log ? "Time, log scale" : "Time", format: time, log, zoom: max_ms > min_ms * 1.2 }}
          y={{ title: "Calls done within that time", format: percent }}
        />
      </ChartFigure>
      {run.has_samples ? (
        <Loaded query={samples} what="the samples">
          {({ measurements }) => {
            const nanoseconds = measurements.find(({ series }) => series === measurement.series)?.samples_ns ?? [];
            return (
              <TimeOrder measurement={measurement} samples={nanoseconds.map((ns) => ns / 1e6)} look={look} log={log} />
            );
          }}
        </Loaded>
      ) : (
        <p className="note">
          {run.source === "agent"
            ? "This run’s samples were dropped at its team’s wish, so they cannot be drawn in time order."
            : "Only percentiles are held for this reference, so its samples cannot be drawn in time order. They are at its source."}
        </p>
      )}
    </div>
  );
}

function TimeOrder({
  measurement,
  samples,
  look,
  log,
}: {
  measurement: Measurement;
  samples: number[];
  look: Look;
  log: boolean;
}) {
  const stalls = samples.filter((ms) => ms > STALL_FACTOR * measurement.median_ms).length;
  const points = inTimeOrder(samples);
  const thinned = points.length < samples.length ? " Only each stretch’s extremes are drawn." : "";
  return (
    <ChartFigure
      title={`${seriesName(measurement)}: in time order`}
      caption={`${stalls > 0 ? count(stalls, "stall") : "No stalls"} (over ${STALL_FACTOR}× the median) in ${count(samples.length, "sample")}.${thinned}`}
    >
      <SeriesChart
        dots
        series={[{ label: "samples", look, points }]}
        x={{ title: "Sample", whole: true, format: (n) => n.toLocaleString("en") }}
        y={{ title: log ? "Time, log scale" : "Time", format: time, log }}
      />
    </ChartFigure>
  );
}
