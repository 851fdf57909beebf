import type { Schemas } from "../../api/client";
import { count } from "../../format/units";

/** For a run that has no standing among public peers. */
export function unrankedAnswer({ status, measurements }: Schemas["RunDetail"]): string {
  if (status === "quarantined") return "This run is quarantined: it counts on no board unless an operator approves it.";
  return `This run of one of your hosts holds ${count(measurements.length, "measurement")}. The host’s page compares it with earlier runs.`;
}
