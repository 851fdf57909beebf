import { Link } from "@tanstack/react-router";
import type { Schemas } from "../../api/client";
import { usePlatform } from "../../api/queries";
import { Advisories } from "../../components/Advisories";
import { Section } from "../../components/Section";

export function FirmwareAdvice({ run }: { run: Schemas["RunDetail"] }) {
  const platform = usePlatform(run.platform.id, { firmware: run.firmware }).data;
  const isKnown = platform?.by_firmware.some(({ firmware }) => firmware === run.firmware);
  return (
    <Section title="Would a firmware update help?">
      <p className="prose">
        {isKnown && `${platform?.firmware_advice?.summary} `}
        <Link
          className="nowrap"
          to="/platforms/$id"
          params={{ id: run.platform.id }}
          search={{ firmware: run.firmware ?? undefined }}
        >
          See every version
        </Link>
      </p>
      <Advisories advisories={run.advisories} />
    </Section>
  );
}
