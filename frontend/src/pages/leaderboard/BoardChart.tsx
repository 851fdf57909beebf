import type { Schemas } from "../../api/client";
import { spansDecades } from "../../charts/axis";
import { ChartFigure } from "../../charts/ChartFigure";
import { IntervalChart } from "../../charts/lazy";
import { LOOKS } from "../../components/Marker";
import { classOf } from "../../components/platformClass";
import { citationName, methodNotes } from "../../components/provenance";
import { grouped } from "../../format/groups";
import { capitalised } from "../../format/words";
import { useUrlState } from "../../shell/useUrlState";

const MOST_ROWS = 40;

/** Cited figures are charted only where nothing is ranked, since they would stretch the axis. */
function chartedRows({ rows }: Schemas["Board"]) {
  return rows.some((row) => row.rank !== null) ? rows.filter((row) => row.kind !== "cited") : rows;
}

export function useLogScale(board: Schemas["Board"]): boolean {
  const [{ scale }] = useUrlState();
  return scale ? scale === "log" : spansDecades(chartedRows(board).map((row) => row.value));
}

export function BoardChart({ board }: { board: Schemas["Board"] }) {
  const log = useLogScale(board);
  const rows = chartedRows(board);
  const shown = rows.slice(0, MOST_ROWS);
  const groups = grouped(shown, (row) =>
    row.rank !== null ? undefined : row.kind === "cited" ? "Cited, not ranked" : "Not ranked",
  );
  const plotted = groups.flatMap(([heading, members]) =>
    members.map((row, index) => ({
      ...row,
      label: [row.platform.name, row.firmware].filter(Boolean).join(" "),
      note: noteOn(row),
      look: { ...classOf(row.platform).look, hollow: row.rank === null },
      heading: index === 0 ? heading : undefined,
    })),
  );
  const legend = [
    ...new Set(shown.map((row) => classOf(row.platform))),
    ...(shown.some((row) => row.rank === null)
      ? [{ label: "hollow: not ranked", look: { ...LOOKS.grey, shape: "circle" as const, hollow: true } }]
      : []),
  ];
  const caption = [
    board.better === "lower" ? "Lower is better." : "Higher is better.",
    log && "Log scale.",
    shown.some((row) => row.devices > 0) && "Whiskers are 95% intervals, where there are enough devices.",
    shown.length < rows.length && `The first ${shown.length} of ${rows.length} rows.`,
  ];
  const { pool, tier } = board.applied;
  const method = shown.some((row) => row.rank)
    ? [`${capitalised(tier)} devices, ${pool.label}. Each figure is the median over devices.`]
    : [];
  return (
    <ChartFigure
      title={board.imprint.title}
      caption={caption.filter(Boolean).join(" ")}
      legend={legend}
      unit={board.unit}
      imprint={board.imprint}
      footnotes={[...method, ...methodNotes(shown)]}
    >
      <IntervalChart rows={plotted} unit={board.unit} log={log} />
    </ChartFigure>
  );
}

function noteOn({ citation, label, inferred, view, platform }: Schemas["BoardRow"]): string {
  if (citation) return `${label}: ${citationName(citation)}`;
  const notes = [label, view === "all" && "unproven", inferred && !platform.generation && "with inferred generations"];
  return notes.filter(Boolean).join(", ");
}
