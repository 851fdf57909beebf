import type { Schemas } from "../../api/client";
import { count, multiple, quantity } from "../../format/units";
import { listed } from "../../format/words";

type Row = Schemas["BoardRow"];

export function rowName(row: Row): string {
  return row.firmware ? `${row.platform.name} ${row.firmware}` : row.platform.name;
}

/** Who leads, in a sentence that claims no more than the ranks do. */
export function boardAnswer({ rows, unit }: { rows: Row[]; unit: string }): string {
  const ranked = rows.filter((row) => row.rank !== null);
  const [first, last] = [ranked[0], ranked.at(-1)];
  if (!first || !last) {
    const [other] = rows;
    if (!other) return "There is no figure for this view yet.";
    const how = other.kind === "cited" ? "is cited at" : "was measured another way, at";
    return `Nothing is ranked here yet, but ${rowName(other)} ${how} ${quantity(other.value, unit)}.`;
  }
  const figure = quantity(first.value, unit);
  const device = first.view === "all" && ranked.some(({ view }) => view === "trusted") ? "unproven device" : "device";
  const caveat = first.provisional ? ` (provisional, from ${count(first.devices, device)})` : "";
  if (first === last) return `${rowName(first)} is the only platform ranked so far, at ${figure}${caveat}.`;

  const leaders = ranked.filter((row) => row.rank === first.rank);
  const lead =
    leaders.length > 1
      ? `${listed(leaders.map(rowName))} tie for fastest, from ${figure}`
      : `${rowName(first)} is fastest, at ${figure}${caveat}`;
  if (last.rank === first.rank) return `${lead}.`;
  const gap = Math.max(first.value / last.value, last.value / first.value);
  return `${lead}: ${multiple(gap)} the speed of the slowest of ${ranked.length}.`;
}
