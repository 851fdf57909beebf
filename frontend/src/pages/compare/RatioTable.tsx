import type { Schemas } from "../../api/client";
import { BoardLink } from "../../components/links";
import { GroupRow, Table } from "../../components/Table";
import { grouped } from "../../format/groups";
import { ABSENT, change, count, interval, multiple, quantity } from "../../format/units";
import { SUITES, seriesKey, seriesName } from "../../format/words";

export type ComparisonTable = Omit<Schemas["Comparison"], "nearest">;

/** What sets a figure's pool or source apart from the usual one, if anything does. */
export function unusual({ usual_pools }: ComparisonTable, { label }: Schemas["ComparedValue"]): string | null {
  if (!label || usual_pools.some((pool) => pool.label === label)) return null;
  const apart = label.split(", ").filter((part) => !usual_pools.every((pool) => pool.label.includes(part)));
  return apart.join(", ") || label;
}

export function RatioTable({ table, label }: { table: ComparisonTable; label: string }) {
  const { subjects, series, baseline } = table;
  const headings = subjects.map(({ key, name }) => ({ number: key === baseline ? `${name} (baseline)` : name }));
  return (
    <div className="ratios">
      <Table label={label} columns={["Operation", ...headings]}>
        {grouped(series, (one) => one.suite).map(([suite, members]) => (
          <tbody key={suite}>
            <GroupRow span={subjects.length + 1}>{SUITES[suite]}</GroupRow>
            {members.map((one) => (
              <tr key={seriesKey(one)}>
                <th scope="row">
                  <BoardLink className="plain" series={one}>
                    {seriesName(one)}
                  </BoardLink>
                </th>
                {subjects.map(({ key }, index) => {
                  const value = one.values[index];
                  return (
                    <td key={key} className="number">
                      {value ? (
                        <Cell value={value} unit={one.unit} label={unusual(table, value)} />
                      ) : (
                        <span className="muted">{ABSENT}</span>
                      )}
                    </td>
                  );
                })}
              </tr>
            ))}
          </tbody>
        ))}
      </Table>
    </div>
  );
}

function Cell({ value, unit, label }: { value: Schemas["ComparedValue"]; unit: string; label: string | null }) {
  const evidence = value.citation
    ? label
    : count(value.devices, value.view === "trusted" ? "device" : "unproven device");
  return (
    <>
      <span className="ratio-line">
        {value.ratio && <Speed ratio={value.ratio} />} <span className="figure">{quantity(value.value, unit)}</span>
      </span>
      <span className="detail">
        {value.low !== null && (
          <>
            <span className="nowrap">{interval(value.low, value.high, unit)}</span> ·{" "}
          </>
        )}
        {evidence}
        {value.tied && " · tied"}
      </span>
      {!value.citation && label && <span className="detail">{label}</span>}
    </>
  );
}

function Speed({ ratio }: { ratio: Schemas["Ratio"] }) {
  const { speedup, significance, low, high } = ratio;
  const faster = speedup > 1;
  const [sign, tone] = {
    significant: faster ? ["▲", "good figure"] : ["▼", "bad figure"],
    insignificant: ["≈", "muted"],
    unknown: ["", ""],
  }[significance];
  const range =
    low !== null && high !== null
      ? `95% interval of the ratio of figures: ${multiple(low)} to ${multiple(high)}`
      : undefined;
  return (
    <span className={tone} title={ratio.reason ?? range}>
      <span aria-hidden="true">{sign} </span>
      {change(speedup)}
      <span className="speed-word"> speed</span>
      <span className="visually-hidden">, {significance === "unknown" ? "not tested" : significance},</span>
    </span>
  );
}
