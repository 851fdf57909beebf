import { Link } from "@tanstack/react-router";
import type { Schemas } from "../../api/client";
import { BoardLink, poolFilters } from "../../components/links";
import { GroupRow, Table } from "../../components/Table";
import { grouped } from "../../format/groups";
import { count, duration, percent, quantity } from "../../format/units";
import { SUITES, seriesKey, seriesName } from "../../format/words";
import type { UrlState } from "../../shell/useUrlState";
import type { Measurement } from "./titled";

const VERDICTS = {
  typical: <span>typical</span>,
  faster: <strong className="good">▲ faster</strong>,
  slower: <strong className="bad">▼ slower</strong>,
  unknown: <span className="muted">not judged</span>,
};

interface Props {
  measurements: Measurement[];
  /** Absent for a run that is on no board. */
  standings?: Schemas["SeriesStanding"][];
  selected: Measurement;
}

export function MeasurementTable({ measurements, standings, selected }: Props) {
  const columns = [
    "Operation",
    { number: "Median" },
    Boolean(standings) && "Among its peers",
    { number: "p95" },
    { number: "p99" },
    { number: "Samples" },
    Boolean(standings) && "Leaderboard",
  ].filter((column) => column !== false);
  // A sweep's other points are charted below, and would bury the rest here. Custom ones were asked for.
  const alone = measurements.filter(({ params, custom }) => custom || (params.concurrency ?? 1) === 1);
  return (
    <Table label="Measurements" columns={columns}>
      {grouped(alone.length > 0 ? alone : measurements, ({ suite }) => suite).map(([suite, members]) => (
        <tbody key={suite}>
          <GroupRow span={columns.length}>{SUITES[suite]}</GroupRow>
          {members.map((measurement) => {
            const key = seriesKey(measurement);
            const standing = standings?.find((one) => seriesKey(one) === key);
            return (
              <tr key={key} className={measurement === selected ? "selected" : undefined}>
                <th scope="row">
                  <Link className="plain" to="." search={(old: UrlState) => ({ ...old, series: key })} hash="samples">
                    {seriesName(measurement)}
                  </Link>{" "}
                  {measurement.custom && <span className="tag">custom</span>}
                </th>
                <td className="number figure">{duration(measurement.median_ms)}</td>
                {standings && <td className="nowrap">{standing && <Peers standing={standing} />}</td>}
                <td className="number">{duration(measurement.p95_ms)}</td>
                <td className="number">{duration(measurement.p99_ms)}</td>
                <td className="number">
                  {measurement.failures > 0 && <span className="tag caution">{measurement.failures} failed</span>}{" "}
                  {measurement.n.toLocaleString("en")}
                </td>
                {standings && (
                  <td className="nowrap">
                    {standing && (
                      <BoardLink
                        series={measurement}
                        filters={{ ...poolFilters(standing.pool, standing.platform), tier: standing.view }}
                      >
                        <span className="visually-hidden">Leaderboard for {seriesName(measurement)}: </span>
                        {standing.platforms_faster + 1} of {standing.platforms + 1}
                      </BoardLink>
                    )}
                  </td>
                )}
              </tr>
            );
          })}
        </tbody>
      ))}
    </Table>
  );
}

function Peers({ standing: { verdict, peers, unit, faster_than } }: { standing: Schemas["SeriesStanding"] }) {
  if (!peers) return <span className="muted">no peers yet</span>;
  return (
    <>
      {VERDICTS[verdict]}
      <span className="muted">
        {" "}
        · {quantity(peers.value, unit)} on {count(peers.devices, "device")}
        {verdict !== "unknown" && faster_than !== null && `, beats ${percent(faster_than)}`}
      </span>
    </>
  );
}
