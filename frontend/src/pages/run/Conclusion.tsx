import type { Schemas } from "../../api/client";
import { ChartFigure } from "../../charts/ChartFigure";
import type { IntervalRow } from "../../charts/IntervalChart";
import { IntervalChart } from "../../charts/lazy";
import { Facts } from "../../components/Facts";
import { LOOKS, type Look } from "../../components/Marker";
import { classOf } from "../../components/platformClass";
import { count } from "../../format/units";
import { seriesKey, seriesName } from "../../format/words";
import "./conclusion.css";

type Answer = Schemas["RunConclusion"];

const VERDICT_LOOKS: Record<Answer["verdict"], Look> = {
  typical: LOOKS.blue,
  faster: LOOKS.green,
  slower: LOOKS.orange,
  unknown: { ...LOOKS.grey, colour: "var(--ink)" },
};

/** The lines that the agent prints under its headline, beside a picture of them. */
export function Conclusion({ conclusion }: { conclusion: Answer }) {
  const { lines, peers, operations, real_chips } = conclusion;
  return (
    <section className="conclusion" aria-label="Verdict">
      <Facts facts={lines.map(({ topic, text }) => [topic, text])} />
      {real_chips ? (
        <AmongRealChips chips={real_chips} />
      ) : (
        peers && <AmongPeers operations={operations} machines={peers.machines} />
      )}
    </section>
  );
}

function AmongPeers({ operations, machines }: { operations: Answer["operations"]; machines: number }) {
  const rows: IntervalRow[] = operations.map((operation) => ({
    key: seriesKey(operation),
    label: seriesName(operation),
    look: VERDICT_LOOKS[operation.verdict],
    value: operation.ratio,
    low: operation.peers_least,
    high: operation.peers_most,
  }));
  const verdicts = [...new Set(operations.map(({ verdict }) => verdict))];
  return (
    <ChartFigure
      title={`This machine among ${count(machines, "peer")}`}
      caption="Each marker is its time as a multiple of their median, so left is faster. The line runs from the fastest peer to the slowest."
      legend={verdicts.map((verdict) => ({ label: verdict, look: VERDICT_LOOKS[verdict] }))}
    >
      <IntervalChart rows={rows} unit="×" log />
    </ChartFigure>
  );
}

function AmongRealChips({ chips }: { chips: Schemas["RealChips"] }) {
  const rows: IntervalRow[] = chips.rows.map(({ name, platform, ms }) => ({
    key: platform?.id ?? "",
    label: platform ? name : "This machine",
    look: platform ? classOf(platform).look : VERDICT_LOOKS.unknown,
    value: ms,
  }));
  return (
    <ChartFigure title="This machine beside real chips" caption={`${seriesName(chips)}. Left is faster.`}>
      <IntervalChart rows={rows} unit="ms" log />
    </ChartFigure>
  );
}
