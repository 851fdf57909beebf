import { expect, test } from "vitest";
import { fleetAnswer } from "./fleetAnswer";
import { timeAxis } from "./timeAxis";

const NONE = { active: 0, silent: 0, cloned: 0, outliers: 0, awaiting_first_run: 0, retired: 0, revoked: 0 };
const ANALYSED = "2026-01-31T12:00:00Z";

test.each([
  [{}, "wait", "No host is active yet. Enrol one, and this page will say when a change slows it."],
  [{ active: 1, awaiting_first_run: 1 }, "wait", "1 host has enrolled, and no run has arrived yet."],
  [{ active: 2 }, "wait", "No all-clear yet. Because."],
  [{ active: 5001, awaiting_first_run: 1 }, "pass", "All clear. Because."],
  [{ active: 9, silent: 2 }, "fail", "Not clear. Because."],
] as const)("a fleet of %o is summed up", (counts, verdict, sentence) => {
  const hosts = { ...NONE, ...counts };
  expect(fleetAnswer({ hosts, verdict, reason: "Because." }).replaceAll("\u00a0", " ")).toBe(sentence);
});

test.each([
  ["2026-01-01T12:00:00Z", "31 Jan"],
  ["2026-01-30T12:00:00Z", "31 Jan, 12:00"],
  ["2026-01-31T11:30:00Z", "12:00"],
  [ANALYSED, "12:00:00"],
])("a history from %s is labelled like %s", (first, label) => {
  const { x, position } = timeAxis([first, ANALYSED]);
  expect(x.format(position(ANALYSED))).toBe(label);
});
