import type { Schemas } from "../../api/client";
import { ChartFigure } from "../../charts/ChartFigure";
import { IntervalChart } from "../../charts/lazy";
import { LOOKS } from "../../components/Marker";
import { classOf } from "../../components/platformClass";
import { grouped } from "../../format/groups";
import { seriesName } from "../../format/words";
import { rowName } from "./boardAnswer";

const MOST_ROWS = 40;

interface Props {
  board: Schemas["Board"];
  rows: Schemas["BoardRow"][];
  log: boolean;
}

export function BoardChart({ board, rows, log }: Props) {
  const shown = rows.slice(0, MOST_ROWS);
  const groups = grouped(shown, (row) =>
    row.rank !== null ? undefined : row.kind === "cited" ? "Cited, not ranked" : "Not ranked",
  );
  const plotted = groups.flatMap(([heading, members]) =>
    members.map((row, index) => ({
      ...row,
      label: rowName(row),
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
    "Whiskers are 95% intervals, where there are enough devices.",
    shown.length < rows.length && `The first ${shown.length} of ${rows.length} rows.`,
  ];
  return (
    <ChartFigure title={seriesName(board)} caption={caption.filter(Boolean).join(" ")} legend={legend}>
      <IntervalChart rows={plotted} unit={board.unit} log={log} />
    </ChartFigure>
  );
}
