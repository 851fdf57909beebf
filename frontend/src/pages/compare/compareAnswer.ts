import type { Schemas } from "../../api/client";
import { count, multiple } from "../../format/units";

/** The subject that differs most from the baseline, by the geometric mean of its speed over what both have. */
export function compareAnswer({ subjects, series, baseline }: Schemas["Comparison"]): string {
  const base = subjects.find((subject) => subject.key === baseline)?.name;
  if (subjects.length < 2) return `Add something to compare with ${base}.`;

  const baseIndex = subjects.findIndex((subject) => subject.key === baseline);
  const alike = series
    .filter(({ measure }) => measure !== "score")
    .flatMap(({ values }) =>
      values.flatMap((value, index) => {
        // A run that the reader named is as safe from strangers as a trusted figure.
        const firm = [index, baseIndex].every((at) => values[at]?.view !== "all" || subjects[at]?.kind === "run");
        return value?.like && value.ratio ? { index, ratio: value.ratio, firm } : [];
      }),
    );
  const telling = alike.some(({ firm }) => firm) ? alike.filter(({ firm }) => firm) : alike;

  const contrasts = subjects.flatMap(({ name }, index) => {
    const ratios = telling.filter((each) => each.index === index).map(({ ratio }) => ratio);
    const logSpeed = ratios.reduce((sum, ratio) => sum + Math.log(ratio.speedup), 0) / ratios.length;
    return ratios.length > 0 ? [{ name, ratios, logSpeed }] : [];
  });
  const [widest] = contrasts.sort((a, b) => Math.abs(b.logSpeed) - Math.abs(a.logSpeed));
  if (!widest) return `Nothing here was measured in the same way as ${base}, so any ratio below is only a rough guide.`;

  const { name, ratios, logSpeed } = widest;
  const having = (significance: string) => ratios.filter((ratio) => ratio.significance === significance).length;
  const shared = count(ratios.length, "shared operation");
  if (having("insignificant") === ratios.length) return `${name} cannot be told apart from ${base} on ${shared}.`;
  const certainty =
    having("unknown") === ratios.length
      ? "there are too few devices to test that"
      : `${having("significant")} of the differences ${having("significant") === 1 ? "is" : "are"} significant`;
  return `The speed of ${name} is ${multiple(Math.exp(logSpeed))} that of ${base}, averaged over ${shared}; ${certainty}.`;
}
