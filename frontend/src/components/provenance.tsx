import type { Schemas } from "../api/client";
import { interval } from "../format/units";
import { SourceLink } from "./links";

export function Uncertainty({ figure, unit }: { figure: Schemas["Figure"]; unit: string }) {
  if (figure.low != null) return interval(figure.low, figure.high, unit);
  return <span className="muted">{figure.devices > 0 ? "provisional" : "none given"}</span>;
}

export function Provenance({ tiers, sources }: { tiers: string[]; sources: string[] }) {
  return (
    <span className="provenance">
      {tiers.map((tier) => (
        <span key={tier} className="tag">
          {tier}
        </span>
      ))}
      <span className="muted">{sources.join(", ")}</span>
    </span>
  );
}

export function citationName({ authors, year }: Schemas["FigureCitation"]): string {
  return year ? `${authors}, ${year}` : authors;
}

/** For a chart that leaves the page: what each source timed. */
export function methodNotes(figures: { citation: Schemas["FigureCitation"] | null }[]): string[] {
  return figures.flatMap(({ citation }) => (citation ? `${citationName(citation)}: ${citation.method}` : []));
}

export function Cited({ citation }: { citation: Schemas["FigureCitation"] }) {
  return (
    <>
      <SourceLink url={citation.url}>{citationName(citation)}</SourceLink>{" "}
      {citation.disputed && <span className="tag caution">disputed</span>}{" "}
      {citation.historical && <span className="tag">historical</span>}
      <span className="muted">· {citation.note}</span>
      <span className="detail">{citation.method}</span>
    </>
  );
}

/** Marks a figure that no trusted device stands behind. */
export function Unproven({ view }: { view: Schemas["PlatformResult"]["view"] | null }) {
  return view && view !== "trusted" && <span className="tag">unproven</span>;
}
