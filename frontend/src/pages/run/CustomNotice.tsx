import type { Schemas } from "../../api/client";
import { count } from "../../format/units";

export function CustomNotice({ measurements }: { measurements: Schemas["RunMeasurement"][] }) {
  const custom = measurements.filter((one) => one.custom).length;
  if (custom === 0) return null;
  return (
    <p className="notice small">
      <strong>
        An experiment of its own: {custom} of {count(measurements.length, "measurement")} with other sizes, concurrency
        or numbers of samples than the profile’s.
      </strong>
      Those marked “custom” are shown here in full, and count on no leaderboard.
    </p>
  );
}
