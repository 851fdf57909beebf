import type { Schemas } from "../../api/client";
import { Section } from "../../components/Section";
import { Table } from "../../components/Table";
import { count, duration } from "../../format/units";
import { seriesName } from "../../format/words";
import { titled } from "./titled";

export function Stalls({ stalls, catalog }: { stalls: Schemas["RunStalls"] | null; catalog: Schemas["Metric"][] }) {
  if (!stalls?.longest_ms) return null;
  return (
    <Section
      title="Stalls"
      id="stalls"
      note="A stall is one command that took far longer than usual, which a median hides. It can freeze the whole machine."
    >
      <p className="prose">
        This run had {count(stalls.count, "stall")}
        {stalls.count > 1 ? ", the longest of " : ", of "}
        {duration(stalls.longest_ms)}. To see how often they come, run{" "}
        <code className="nowrap">trustbench-agent watch</code> on that machine.
      </p>
      <Table label="Stalls" columns={["Operation", { number: "Stalls" }, { number: "Longest" }, { number: "Usual" }]}>
        <tbody>
          {titled(stalls.series, catalog).map((one) => (
            <tr key={one.series}>
              <th scope="row">{seriesName(one)}</th>
              <td className="number">{one.count}</td>
              <td className="number figure">{duration(one.longest_ms)}</td>
              <td className="number">{duration(one.usual_ms)}</td>
            </tr>
          ))}
        </tbody>
      </Table>
    </Section>
  );
}
