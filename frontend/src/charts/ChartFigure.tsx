import { type ReactNode, Suspense, useRef, useState } from "react";
import { type Look, Marker } from "../components/Marker";
import { day } from "../format/units";
import { type ImageFormat, saveChart } from "./standalone";
import "./charts.css";

export interface LegendEntry {
  label: string;
  look: Look;
}

interface Props {
  title: string;
  /** How to read the chart, or what it shows in words. */
  caption: string;
  legend?: LegendEntry[];
  /** The same figures as a table, where the page does not already hold one. */
  table?: ReactNode;
  /** For a saved image, as are the next two. A chart with two axes names its units on them. */
  unit?: string;
  /** The date of the figures, if not today, and whose data they are. */
  imprint?: { date?: string; credit: string[] };
  /** What the page says elsewhere, and a reader of the image alone must know. */
  footnotes?: string[];
  children: ReactNode;
}

export function ChartFigure({ title, caption, legend = [], table, unit, imprint, footnotes = [], children }: Props) {
  const figure = useRef<HTMLElement>(null);
  const [failure, setFailure] = useState<string>();

  function save(format: ImageFormat) {
    setFailure(undefined);
    const origin = [
      unit && `Unit: ${unit}`,
      day(imprint?.date ?? new Date().toISOString()),
      "trustbench",
      location.href,
    ];
    const footer = [
      ...new Set(footnotes),
      `Data: ${imprint?.credit.join("; ") || "measured with trustbench"}.`,
      origin.filter(Boolean).join(" · "),
    ];
    if (figure.current)
      saveChart(figure.current, { title, caption, footer }, format).catch((error: Error) => setFailure(error.message));
  }

  return (
    <figure className="panel chart" ref={figure}>
      <figcaption>
        <div>
          <strong>{title}</strong>
          <span className="detail">{caption}</span>
        </div>
        <span className="saving">
          {(["svg", "png"] as const).map((format) => (
            <button
              key={format}
              type="button"
              className="button quiet"
              onClick={() => save(format)}
              aria-label={`Save ${format.toUpperCase()} of ${title}`}
            >
              Save {format.toUpperCase()}
            </button>
          ))}
        </span>
      </figcaption>
      {failure && (
        <p className="bad small" role="alert">
          The image could not be saved: {failure}
        </p>
      )}
      <div className="plot" role="img" aria-label={`Chart: ${title}. ${caption}`}>
        <Suspense fallback={<p className="loading">Drawing the chart…</p>}>{children}</Suspense>
      </div>
      {legend.length > 0 && (
        <ul className="legend">
          {legend.map(({ label, look }) => (
            <li key={label} className="marked">
              <Marker look={look} />
              <span>{label}</span>
            </li>
          ))}
        </ul>
      )}
      {table && (
        <details>
          <summary>Show as a table</summary>
          {table}
        </details>
      )}
    </figure>
  );
}
