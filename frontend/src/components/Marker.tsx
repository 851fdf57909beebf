/** Outlines around the origin, of about equal visual weight. */
const SHAPES = {
  square: "M-4-4h8v8h-8z",
  circle: "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0",
  diamond: "M0-5.4 5.4 0 0 5.4-5.4 0z",
  triangle: "M0-5 5.2 4.2H-5.2z",
  wedge: "M0 5 5.2-4.2H-5.2z",
  cross: "M-1.6-5h3.2v3.4H5v3.2H1.6V5h-3.2V1.6H-5v-3.2h3.4z",
};

/** A colour and a shape, always together, so that no meaning rests on colour alone. */
export interface Look {
  colour: string;
  shape: keyof typeof SHAPES;
  hollow?: boolean;
}

export const LOOKS = {
  blue: { colour: "var(--blue)", shape: "square" },
  orange: { colour: "var(--orange)", shape: "circle" },
  green: { colour: "var(--green)", shape: "diamond" },
  purple: { colour: "var(--purple)", shape: "triangle" },
  ochre: { colour: "var(--ochre)", shape: "wedge" },
  grey: { colour: "var(--grey)", shape: "cross" },
} satisfies Record<string, Look>;

/** The look of the nth series in a chart whose series are not platform classes. */
export function seriesLook(index: number): Look {
  const looks: Look[] = Object.values(LOOKS);
  const nth = (position: number) => looks[position % looks.length] ?? LOOKS.grey;
  // Once the colours run out, they return with other shapes.
  return { ...nth(index), shape: nth(index + 3 * Math.floor(index / looks.length)).shape };
}

/** The shape alone, for use inside an SVG. */
export function MarkerShape({ look, x, y, scale = 1 }: { look: Look; x: number; y: number; scale?: number }) {
  return (
    <path
      d={SHAPES[look.shape]}
      transform={`translate(${x} ${y}) scale(${scale})`}
      fill={look.hollow ? "var(--surface)" : look.colour}
      stroke={look.colour}
      strokeWidth={look.hollow ? 1.5 : 0.5}
      strokeLinejoin="round"
    />
  );
}

export function Marker({ look }: { look: Look }) {
  return (
    <svg className="marker" width="11" height="11" viewBox="-6.5 -6.5 13 13" aria-hidden="true">
      <MarkerShape look={look} x={0} y={0} />
    </svg>
  );
}
