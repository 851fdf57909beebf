import { useQuery } from "@tanstack/react-query";
import { answer, api, type Schemas } from "../../api/client";
import { spansDecades } from "../../charts/axis";
import { ChartFigure } from "../../charts/ChartFigure";
import { IntervalChart, SeriesChart } from "../../charts/lazy";
import { Loaded } from "../../components/Loaded";
import { seriesLook } from "../../components/Marker";
import { classOf } from "../../components/platformClass";
import { citationName, methodNotes } from "../../components/provenance";
import { Table } from "../../components/Table";
import { duration, percent, roundQuantity } from "../../format/units";
import { capitalised, seriesName } from "../../format/words";
import { type ComparisonTable, unusual } from "./RatioTable";

const TABULATED = [0.05, 0.25, 0.5, 0.75, 0.95];

interface Props {
  table: ComparisonTable;
  series: Schemas["ComparedSeries"];
}

/** `byClass` is for subjects that are not those of the page, whose marks they must not borrow. */
export function FiguresChart({ table, series, byClass }: Props & { byClass?: boolean }) {
  const rows = rowsOf(table, series, byClass);
  const log = spansDecades(rows.map((row) => row.value));
  const caption = [
    `${capitalised(series.better)} is better.`,
    rows.some((row) => row.low !== null) && "Whiskers are 95% intervals.",
    rows.some((row) => row.citation) && "Hollow markers are cited, each with its own method.",
    log && "Log scale.",
  ];
  const usual = table.usual_pools.find(({ label }) => rows.some(({ pool }) => pool?.label === label));
  return (
    <ChartFigure
      title={seriesName(series)}
      caption={caption.filter(Boolean).join(" ")}
      unit={series.unit}
      imprint={table.imprint}
      footnotes={[...(usual ? [`Unless a figure says otherwise: ${usual.label}.`] : []), ...methodNotes(rows)]}
    >
      <IntervalChart rows={rows} unit={series.unit} log={log} />
    </ChartFigure>
  );
}

export function Distributions({ table, series: { metric, params } }: Props) {
  const query = { ...params, metric, baseline: table.baseline, subject: table.subjects.map(({ key }) => key) };
  const detail = useQuery({
    queryKey: ["compare", query],
    queryFn: () => answer(api.GET("/api/v1/compare", { params: { query } })),
  });
  return (
    <Loaded query={detail} what="the distributions">
      {(data) => data.series[0] && <DistributionChart table={data} series={data.series[0]} />}
    </Loaded>
  );
}

function rowsOf(table: ComparisonTable, series: Schemas["ComparedSeries"], byClass = false) {
  return table.subjects.flatMap(({ key, name, platform }, index) => {
    const value = series.values[index];
    if (!value) return [];
    const { citation, view } = value;
    const note = citation
      ? `${value.label}: ${citationName(citation)}`
      : [unusual(table, value), view !== "trusted" && "unproven"].filter(Boolean).join(", ");
    const look = byClass && platform ? classOf(platform).look : seriesLook(index);
    return { ...value, key, label: name, note, look: { ...look, hollow: Boolean(citation) } };
  });
}

function DistributionChart({ table, series }: Props) {
  const rows = rowsOf(table, series);
  const log = spansDecades(rows.map((row) => row.value));
  const sampled = rows.filter((row) => row.quantiles.length > 1);
  if (sampled.length === 0) return null;
  const lines = sampled.map((row) => ({
    ...row,
    points: row.quantiles.filter(({ q }) => q < 1).map(({ q, ms }) => ({ x: ms, y: q })),
  }));

  return (
    <ChartFigure
      title={`${seriesName(series)}: distributions`}
      caption="A typical device of each. Further left is faster, and steeper is steadier."
      legend={sampled.map(({ label, note, look }) => ({ label: note ? `${label} · ${note}` : label, look }))}
      imprint={table.imprint}
      table={
        <Table label="Percentiles" columns={["Subject", ...TABULATED.map((q) => ({ number: `p${q * 100}` }))]}>
          <tbody>
            {sampled.map(({ key, label, quantiles }) => (
              <tr key={key}>
                <th scope="row">{label}</th>
                {TABULATED.map((q) => (
                  <td key={q} className="number">
                    {duration(quantiles.find((point) => Math.abs(point.q - q) < 1e-6)?.ms)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </Table>
      }
    >
      <SeriesChart
        series={lines}
        x={{ title: log ? "Time, log scale" : "Time", format: (ms) => roundQuantity(ms, "ms"), log }}
        y={{ title: "Calls done within that time", format: percent }}
      />
    </ChartFigure>
  );
}
