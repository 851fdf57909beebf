import type { Schemas } from "../../api/client";
import { BoardLink } from "../../components/links";
import { GroupRow, Table } from "../../components/Table";
import { grouped } from "../../format/groups";
import { ABSENT, change, count, interval, multiple, quantity } from "../../format/units";
import { SUITES, seriesKey, seriesName } from "../../format/words";

export function RatioTable({ comparison: { subjects, series, baseline } }: { comparison: Schemas["Comparison"] }) {
  const headings = subjects.map(({ key, name }) => ({ number: key === baseline ? `${name} (baseline)` : name }));
  return (
    <div className="ratios">
      <Table label="Comparison" columns={["Operation", ...headings]}>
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
                        <Cell
                          value={value}
                          unit={one.unit}
                          marksTrust={one.values.some((each) => each?.view === "trusted")}
                        />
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

function Cell({ value, unit, marksTrust }: { value: Schemas["ComparedValue"]; unit: string; marksTrust: boolean }) {
  const evidence = value.citation
    ? `cited${value.citation.disputed ? ", disputed" : ""}`
    : count(value.devices, value.view === "all" && marksTrust ? "unproven device" : "device");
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
      </span>
      {!value.like && value.label && <span className="detail">{value.label}</span>}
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
