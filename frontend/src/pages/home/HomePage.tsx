import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { answer, api } from "../../api/client";
import { Command } from "../../components/Command";
import { Facts } from "../../components/Facts";
import { Loaded } from "../../components/Loaded";
import { PageHeader } from "../../components/PageHeader";
import { PresetLinks } from "../../components/PresetLinks";
import { Section } from "../../components/Section";
import { LeadersPanel } from "./LeadersPanel";
import "./home.css";

const PRIMER = {
  "A TPM keeps keys":
    "Nearly every PC has a Trusted Platform Module: a small, separate processor that holds the keys to your disk, passkeys and VPN. It is built to be safe, not fast, and each of those waits for it.",
  "Attestation proves what is running":
    "As a machine boots, it records each step in tamper-evident registers called PCRs. A quote is a signed copy of them. DCAP is Intel’s way to make and check such proof for confidential virtual machines.",
  "TLS carries the proof":
    "An attested connection often runs as a second TLS session inside an ordinary one, so every byte is encrypted twice. The TLS suite measures what that second layer costs.",
};

export default function HomePage() {
  const overview = useQuery({ queryKey: ["overview"], queryFn: () => answer(api.GET("/api/v1/overview")) });
  const totals = overview.data;
  return (
    <div className="page">
      <div className="intro">
        <PageHeader
          title="How fast is trusted hardware?"
          explanation="Open, signed benchmarks of TPMs, attestation and TLS, ranked by platform and firmware."
        >
          {totals?.headline}
        </PageHeader>
        {totals && (
          <Facts
            look="readouts"
            facts={[
              ["Platforms", totals.platforms.toLocaleString("en")],
              ["Devices", totals.devices.toLocaleString("en")],
              ["Runs", totals.runs.toLocaleString("en")],
              ["Cited figures", totals.cited_figures.toLocaleString("en")],
            ]}
          />
        )}
      </div>
      <Section title="Who leads">
        <Loaded query={overview} what="the leaders">
          {({ leaders }) => (
            <div className="leaders">
              {leaders.map((top) => (
                <LeadersPanel key={top.metric} leaders={top} />
              ))}
            </div>
          )}
        </Loaded>
        <PresetLinks />
      </Section>
      <Section
        title="Add your machine"
        note="The agent changes nothing lasting in your TPM, shows what would become public, and asks before it sends."
      >
        <Command label="the command">{`trustbench-agent run --submit ${location.origin}`}</Command>
        <p className="small">
          <Link to="/submit">Get the agent, and see why it is safe and what is sent</Link>
        </p>
      </Section>
      <Section title="What is being measured">
        <div className="primer">
          {Object.entries(PRIMER).map(([title, text]) => (
            <div key={title}>
              <h3>{title}</h3>
              <p>{text}</p>
            </div>
          ))}
        </div>
      </Section>
    </div>
  );
}
