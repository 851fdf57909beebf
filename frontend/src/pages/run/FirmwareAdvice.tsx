import { Link } from "@tanstack/react-router";
import type { Schemas } from "../../api/client";
import { Advisories } from "../../components/Advisories";
import { Section } from "../../components/Section";

/** The verdict above says whether to update. This gives each flaw in full, and the way to the other versions. */
export function FirmwareAdvice({ run }: { run: Schemas["RunDetail"] }) {
  return (
    <Section title="Its firmware">
      <Advisories advisories={run.advisories} />
      <p>
        <Link to="/platforms/$id" params={{ id: run.platform.id }} search={{ firmware: run.firmware ?? undefined }}>
          See every version’s speed and flaws
        </Link>
      </p>
    </Section>
  );
}
