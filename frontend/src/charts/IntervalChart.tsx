import { CartesianGrid, Scatter, ScatterChart, usePlotArea, useXAxisScale, XAxis, YAxis } from "recharts";
import { type Look, MarkerShape } from "../components/Marker";
import { quantity, roundQuantity } from "../format/units";
import { fitAxis } from "./axis";
import { AXIS_STYLE } from "./axisStyle";
import { useWidth } from "./useWidth";

export interface IntervalRow {
  key: string;
  label: string;
  look: Look;
  value: number;
  low?: number | null;
  high?: number | null;
  /** In small print under the name: what sets this figure apart from the rest. */
  note?: string | null;
  /** Starts a group of rows, under this heading. */
  heading?: string;
}

interface Props {
  rows: IntervalRow[];
  unit: string;
  log: boolean;
}

const [AXIS_HEIGHT, VALUE_WIDTH, HEADING_HEIGHT, LETTER_WIDTH] = [24, 72, 28, 6.4];
const NOTE_HEIGHT = 13;

/** One row per subject: its figure as a marker, and its interval as a whisker. */
export default function IntervalChart({ rows, unit, log }: Props) {
  const [container, width] = useWidth();
  // On a phone each name sits above its row, which leaves the whole width to the axis.
  const stacked = width < 560;
  const longest = Math.max(...rows.flatMap((row) => [row.label.length, row.note?.length ?? 0]));
  const labelWidth = stacked ? 0 : Math.min(longest * LETTER_WIDTH + 24, width * 0.4);
  const rowHeight = stacked ? 36 : 23;

  let bottom = 0;
  const placed = rows.map((row) => {
    const note = row.note ? NOTE_HEIGHT : 0;
    bottom += rowHeight + note + (row.heading ? HEADING_HEIGHT : 0);
    return { ...row, y: bottom - 11 - (stacked ? 0 : note) };
  });
  const values = rows.flatMap((row) => [row.value, row.low ?? row.value, row.high ?? row.value]);
  const axis = fitAxis(values, log, Math.max(3, Math.floor((width - labelWidth - VALUE_WIDTH) / 75)));
  const height = bottom + 4 + AXIS_HEIGHT;

  return (
    <div ref={container} style={{ height }}>
      {width > 0 && (
        <ScatterChart
          width={width}
          height={height}
          margin={{ top: 0, bottom: 0, left: labelWidth || 20, right: stacked ? 24 : VALUE_WIDTH }}
          accessibilityLayer={false}
        >
          <CartesianGrid horizontal={false} stroke="var(--rule)" />
          <XAxis
            {...AXIS_STYLE}
            {...axis}
            dataKey="value"
            height={AXIS_HEIGHT}
            tickFormatter={(tick) => roundQuantity(tick, unit)}
          />
          <YAxis type="number" dataKey="y" domain={[0, bottom + 4]} reversed hide />
          <Scatter
            data={placed}
            isAnimationActive={false}
            shape={({ payload }) => (
              <Row row={payload} unit={unit} width={width} stacked={stacked} rowHeight={rowHeight} />
            )}
          />
        </ScatterChart>
      )}
    </div>
  );
}

interface RowProps {
  row: IntervalRow & { y: number };
  unit: string;
  width: number;
  stacked: boolean;
  rowHeight: number;
}

function Row({ row, unit, width, stacked, rowHeight }: RowProps) {
  const [scale, plot] = [useXAxisScale(), usePlotArea()];
  if (!scale || !plot) return null;
  const x = (value: number) => scale(value) ?? plot.x;
  const { y, look, low, high } = row;
  const raised = stacked && row.note ? NOTE_HEIGHT : 0;
  const textY = stacked ? y - 11 - raised : y + 4;
  const letters = Math.floor((stacked ? width - VALUE_WIDTH : plot.x - 12) / LETTER_WIDTH);
  const cut = (text: string, most: number) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
  return (
    <g>
      {row.heading && (
        <text x={0} y={y - raised - rowHeight + 4} fill="var(--muted)" fontSize={11} fontWeight={600}>
          {row.heading}
        </text>
      )}
      <text x={0} y={textY} fill="var(--ink)">
        {cut(row.label, letters)}
      </text>
      {row.note && (
        <text x={0} y={textY + NOTE_HEIGHT} fill="var(--muted)" fontSize={10}>
          {cut(row.note, Math.floor(letters * 1.25))}
        </text>
      )}
      <path d={`M${plot.x} ${y}H${x(row.value)}`} stroke={look.colour} strokeOpacity={0.5} strokeDasharray="1 3" />

      {low != null && high != null && (
        <path d={`M${x(low)} ${y - 6}v12m0-6H${x(high)}m0-6v12`} stroke={look.colour} strokeWidth={1.5} fill="none" />
      )}
      <MarkerShape look={look} x={x(row.value)} y={y} />
      <text x={width} y={textY} textAnchor="end" fill="var(--ink)" fontWeight={600}>
        {quantity(row.value, unit)}
      </text>
    </g>
  );
}
