import { expect, test } from "vitest";
import type { Schemas } from "../../api/client";
import { compareAnswer } from "./compareAnswer";

function answer(views: string[]) {
  const speedups = [null, 13, 139];
  const values = views.map((view, index) => {
    const speedup = speedups[index];
    return { view, like: true, ratio: speedup && { speedup, significance: "unknown" } };
  });
  const subjects = ["Discrete", "Firmware", "Virtual"].map((name) => ({ key: name, name, kind: "class" }));
  return compareAnswer({
    baseline: "Discrete",
    subjects,
    series: [{ measure: "latency", values }],
  } as Schemas["Comparison"]);
}

test("an unproven figure makes the headline only for want of a trusted one", () => {
  expect(answer(["trusted", "trusted", "all"])).toMatch(/^The speed of Firmware is 13×/);
  expect(answer(["all", "all", "all"])).toMatch(/^The speed of Virtual is 139×/);
});
