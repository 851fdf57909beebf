import { useQueryClient } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { useEffect, useRef } from "react";
import type { Schemas } from "../../api/client";
import { ChartFigure } from "../../charts/ChartFigure";
import { SeriesChart } from "../../charts/lazy";
import { Loaded } from "../../components/Loaded";
import { LOOKS } from "../../components/Marker";
import { Section } from "../../components/Section";
import { Table } from "../../components/Table";
import { grouped } from "../../format/groups";
import { duration, roundQuantity } from "../../format/units";
import { capitalised, listed, SUITES } from "../../format/words";
import { type RunAddress, useTrust } from "./runQueries";

export const WITNESS_VERDICTS: Record<Schemas["WitnessStatus"], string> = {
  witnessed: "Witnessed",
  failed: "Contradicted",
  "cannot-be-judged": "Cannot be judged",
  absent: "Not witnessed",
};

export function Trust({ address }: { address: RunAddress }) {
  const trust = useTrust(address);
  useRunAfterCheck(address.id, trust.data?.evidence === "pending");
  return (
    <Section
      title="What is proven"
      id="trust"
      note={
        <>
          The{" "}
          <Link to="/method" hash="tiers">
            method
          </Link>{" "}
          says what each tier proves, and what it does not.
        </>
      }
    >
      <Loaded query={trust} what="the evidence">
        {({ evidence, suites, witness }) => (
          <>
            {evidence === "pending" && (
              <p className="notice small" role="status">
                Its evidence is being checked, so what follows may change in a moment.
              </p>
            )}
            <Tiers suites={suites} />
            <Remedy suites={suites} />
            <p className="prose">
              <strong>Timing: {WITNESS_VERDICTS[witness.status].toLowerCase()}.</strong> {witness.reason}
            </p>
            {witness.quotes.length > 0 && <Clocks quotes={witness.quotes} />}
          </>
        )}
      </Loaded>
    </Section>
  );
}

/** A check that ends while the page is open may have changed the run's tier or quarantined it. */
function useRunAfterCheck(id: string, pending: boolean) {
  const queries = useQueryClient();
  const waited = useRef(false);
  useEffect(() => {
    if (waited.current && !pending) void queries.invalidateQueries({ queryKey: ["run", id] });
    waited.current = pending;
  }, [id, pending, queries]);
}

function Tiers({ suites }: { suites: Schemas["SuiteTier"][] }) {
  const name = ({ suite, subject }: Schemas["SuiteTier"]) =>
    suite === "task" ? `tasks on the ${subject === "tpm" ? "TPM" : "processor"}` : (SUITES[suite] ?? suite);
  return grouped(suites, ({ tier, reasons }) => [tier, ...reasons].join()).map(([key, alike]) => (
    <p className="prose" key={key}>
      <strong>
        {capitalised(listed(alike.map(name), 5))}: {alike[0].tier}.
      </strong>{" "}
      {alike[0].reasons.join(" ")}
    </p>
  ));
}

function Remedy({ suites }: { suites: Schemas["SuiteTier"][] }) {
  const held = suites.find(({ remedy }) => remedy);
  if (!held?.remedy) return null;
  // The service puts commands between backticks, so every second part is one.
  const parts = held.remedy.split("`").map((part, index) => (index % 2 ? <code key={part}>{part}</code> : part));
  return (
    <p className="prose">
      <strong>Why it stays {held.tier}.</strong> {parts}
    </p>
  );
}

function Clocks({ quotes }: { quotes: Schemas["WitnessedQuote"][] }) {
  const numbered = quotes.map((quote, index) => ({ ...quote, x: index + 1 }));
  const series = [
    {
      label: "claimed by the host",
      look: LOOKS.blue,
      points: numbered.map(({ x, claimed_ms }) => ({ x, y: claimed_ms })),
    },
    {
      label: "signed by the TPM’s clock",
      look: LOOKS.orange,
      points: numbered.map(({ x, chip_ms }) => ({ x, y: chip_ms })),
    },
  ];
  return (
    <ChartFigure
      title="Claimed time against the chip’s clock"
      caption="Each quote’s time as the host claims it, and as the chip signed it in whole milliseconds."
      legend={series}
      table={
        <Table label="Quotes" columns={["Quote", { number: "Claimed" }, { number: "Chip’s clock" }, "Verdict"]}>
          <tbody>
            {numbered.map(({ x, claimed_ms, chip_ms, agrees }) => (
              <tr key={x}>
                <td>{x}</td>
                <td className="number">{duration(claimed_ms)}</td>
                <td className="number">{roundQuantity(chip_ms, "ms")}</td>
                <td>{agrees === null ? "not judged" : agrees ? "agrees" : "disagrees"}</td>
              </tr>
            ))}
          </tbody>
        </Table>
      }
    >
      <SeriesChart
        series={series}
        x={{ title: "Quote", whole: true, format: String }}
        y={{ title: "Time", format: (ms) => roundQuantity(ms, "ms") }}
      />
    </ChartFigure>
  );
}
