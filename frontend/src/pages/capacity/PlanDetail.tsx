import type { Schemas } from "../../api/client";
import { ChartFigure } from "../../charts/ChartFigure";
import { SeriesChart } from "../../charts/lazy";
import { Facts } from "../../components/Facts";
import { LOOKS } from "../../components/Marker";
import { Table } from "../../components/Table";
import { duration, percent, roundQuantity } from "../../format/units";
import { type Fleet, hostsSharingAQueue, MAX_UTILISATION } from "./plan";
import { responseP99, saturationRate } from "./queue";

interface Props {
  plan: Fleet;
  curve: Schemas["Curve"];
  rate: number;
  targetMs: number;
}

export function PlanDetail({ plan, curve, rate, targetMs }: Props) {
  const capacity = saturationRate(plan.pool);
  const fewest = Math.ceil(rate / (capacity * MAX_UTILISATION));
  const most = Math.max(Math.ceil(plan.hosts * 1.5), fewest + 5);
  const steps = Array.from({ length: 25 }, (_, step) => Math.round(fewest + ((most - fewest) * step) / 24));
  const points = [...new Set([...steps, plan.hosts])]
    .sort((a, b) => a - b)
    .map((hosts) => ({ x: hosts, y: responseP99(plan.pool, rate / hosts) }));

  return (
    <>
      <Facts
        look="readouts"
        facts={[
          ["Hosts, chosen at random", plan.hosts.toLocaleString("en")],
          ["Expected p99", duration(plan.p99Ms)],
          ["Each host is busy", percent(plan.utilisation)],
          ["Workers per host", plan.pool.workers],
          ["Hosts with a shared queue", hostsSharingAQueue(plan, rate, targetMs)?.toLocaleString("en")],
          ["Hosts if p99 did not matter", Math.ceil(rate / capacity).toLocaleString("en")],
        ]}
      />
      <ChartFigure
        title={`p99 against the number of hosts, at ${roundQuantity(rate, "ops/s")}`}
        caption="Requests arrive in bursts, so a host needs idle time to keep its queue short."
        imprint={curve}
        footnotes={[`A queueing model of ${curve.platform.name}, not a measurement.`]}
        table={
          <Table label="p99 by hosts" columns={[{ number: "Hosts" }, { number: "p99" }, "Target"]}>
            <tbody>
              {points.map(({ x, y }) => (
                <tr key={x}>
                  <td className="number">{x}</td>
                  <td className="number">{duration(y)}</td>
                  <td>{y <= targetMs ? "met" : "missed"}</td>
                </tr>
              ))}
            </tbody>
          </Table>
        }
      >
        <SeriesChart
          series={[{ label: "p99", look: LOOKS.blue, points }]}
          x={{ title: "Hosts", whole: true, format: (hosts) => hosts.toLocaleString("en"), zoom: true }}
          y={{ title: "p99, log scale", format: (ms) => roundQuantity(ms, "ms"), log: true }}
          rule={{ y: targetMs, label: `target ${roundQuantity(targetMs, "ms")}` }}
        />
      </ChartFigure>
    </>
  );
}
