import { Link } from "@tanstack/react-router";
import { useMethod } from "../../api/queries";
import { Facts } from "../../components/Facts";
import { Loaded } from "../../components/Loaded";
import { Marker } from "../../components/Marker";
import { PageHeader } from "../../components/PageHeader";
import { TPM_CLASSES } from "../../components/platformClass";
import { Section } from "../../components/Section";
import { Table } from "../../components/Table";
import { capitalised } from "../../format/words";
import { Dumps } from "./Dumps";
import { Ranking } from "./Ranking";
import "./method.css";

const SECTIONS = {
  measuring: "Measuring",
  verdict: "The verdict",
  classes: "Kinds of TPM",
  ranking: "Ranking",
  tiers: "What is proven",
  references: "References",
  words: "Words",
  data: "Open data",
};

const REFERENCES = [
  [
    "TPMScan",
    "https://github.com/crocs-muni/tpmscan-dataset",
    "CRoCS, Masaryk University, 2024. These runs time the same commands as the agent, so they are ranked. Duplicates count once.",
  ],
  [
    "JCAlgTest results",
    "https://github.com/crocs-muni/jcalgtest_results",
    "CRoCS, 2019. Older profiles that hold only means. Cited.",
  ],
  ["wolfTPM", "https://github.com/wolfSSL/wolfTPM", "wolfSSL’s benchmarks of discrete chips. Cited."],
  [
    "SiSoftware",
    "https://www.sisoftware.eu/2021/03/04/crypto-processor-tpm-benchmarking-discrete-vs-internal-amd-intel/",
    "2021. Throughput of AMD, Intel and discrete TPMs. Cited, and marked as disputed where two of its columns may be swapped.",
  ],
  [
    "attested-tls-benchmarks",
    "https://github.com/flashbots/attested-tls-benchmarks",
    "Flashbots, 2026. TDX quote generation and verification. Cited.",
  ],
  [
    "linux-svsm",
    "https://github.com/svsm-vtpm/linux-svsm",
    "2022. Virtual TPMs in a confidential guest, timed as whole programs. Cited.",
  ],
  [
    "TrustVisor",
    "https://doi.org/10.1109/SP.2010.17",
    "McCune et al., 2010. A hardware TPM against a hypervisor’s. Cited, and marked as historical.",
  ],
];

const TIERS = [
  ["reference", "Nothing: someone else published the figure.", "Anything. Judge it by its source."],
  ["signed", "This host’s key signed these bytes.", "That any hardware was measured: anyone can make a key."],
  ["bound", "A key inside some TPM quoted the result’s digest.", "That the TPM is real. An emulator can do the same."],
  [
    "verified",
    "As bound, and the TPM’s certificate leads to the maker that it claims, whom the operator trusts. For attestation and TLS, a TDX quote over the digest verifies.",
    "That the timings are true. Only witnessing speaks to that.",
  ],
];

const WORDS: [string, string][] = [
  [
    "PCR",
    "Platform configuration register. It can only be added to, so its value is a fingerprint of everything that the machine booted.",
  ],
  [
    "Quote",
    "A signed statement of what a machine is running: its PCRs, or a confidential virtual machine’s measurements.",
  ],
  ["Seal", "To lock a secret so that only this TPM can release it. Disk encryption seals its key."],
  ["TDX, DCAP", "Intel’s confidential virtual machines, and its scheme for making and checking their quotes."],
  [
    "Resource manager",
    "The part of the system that lets programs share a TPM. It swaps keys in and out around each command, which takes time.",
  ],
  ["p50, p95, p99", "The time within which 50, 95 or 99 calls in 100 finish. p50 is the median."],
  ["Device", "One machine’s TPM or processor, which gets one vote however often it runs."],
];

export default function MethodPage() {
  const section = (id: keyof typeof SECTIONS) => ({ id, title: SECTIONS[id] });
  return (
    <div className="method-layout">
      <nav aria-label="On this page">
        {Object.entries(SECTIONS).map(([id, title]) => (
          <Link key={id} className="plain" to="/method" hash={id} activeOptions={{ includeHash: true }}>
            {title}
          </Link>
        ))}
      </nav>
      <div className="page prose">
        <PageHeader title="Method">
          Machines send their raw timings, signed. The service works out every figure from them, and ranks only like
          with like.
        </PageHeader>
        <Section {...section("measuring")}>
          <ul>
            <li>
              A TPM sample is the time that one command takes, after a warm-up. Its answer is checked outside the timer.
              Failures and retries are counted apart.
            </li>
            <li>Every host verifies the same standard TDX quote, with its certificates already in memory.</li>
            <li>
              TLS is version 1.3 with X25519, ECDSA P-256 and AES-256-GCM. Every handshake is a full one. Uploads
              through one layer and through two take turns, so that both meet the same conditions.
            </li>
            <li>Throughput is work divided by elapsed time, never a mean of rates.</li>
            <li>What a machine cannot do is reported with the reason.</li>
          </ul>
        </Section>
        <Section {...section("verdict")} note="Every run ends with one, in the terminal and on its page.">
          <ul>
            <li>
              A TPM is compared with its peers, which are other machines of its generation. Where there are too few, the
              search widens to its family. The verdict says who the peers were.
            </li>
            <li>
              An operation counts as slower or faster only if the difference matters, and lies outside what the peers
              usually show.
            </li>
            <li>
              The operations then vote, so one odd result does not make a machine slow. The exception is an operation
              that is far out.
            </li>
            <li>
              A comparison with another system or another generation is marked as indicative. It needs a wider
              difference.
            </li>
            <li>
              A stall is one command that takes far longer than usual. Stalls are counted apart, because a median hides
              them.
            </li>
          </ul>
        </Section>
        <Section
          {...section("classes")}
          note="Each kind has one colour and one shape. A hollow marker is a figure that is not ranked."
        >
          <div className="stack">
            {Object.values(TPM_CLASSES).map(({ label, look, meaning }) => (
              <p key={label} className="marked">
                <Marker look={look} />
                <span>
                  <strong>{capitalised(label)}.</strong> {meaning}
                </span>
              </p>
            ))}
          </div>
        </Section>
        <Section {...section("ranking")}>
          <Loaded query={useMethod()} what="the ranking rules">
            {(method) => <Ranking method={method} />}
          </Loaded>
        </Section>
        <Section
          {...section("tiers")}
          note="A run’s tier says how much of it is proven. The name of its processor is always the machine’s own word."
        >
          <Table label="Tiers" columns={["Tier", "Proves", "Does not prove"]}>
            <tbody>
              {TIERS.map(([tier, proves, doesNot]) => (
                <tr key={tier}>
                  <td className="figure">{tier}</td>
                  <td className="sentence">{proves}</td>
                  <td className="sentence">{doesNot}</td>
                </tr>
              ))}
            </tbody>
          </Table>
          <p>
            <strong>Witnessed timing.</strong> Every TPM quote carries the chip’s own signed clock. The agent chains its
            quotes, and the service checks each claimed time against that clock. The owner of a TPM can trim its clock,
            so a cheat of up to about 30% can pass. Quotes faster than a few milliseconds cannot be judged, and no other
            operation is witnessed.
          </p>
          <p>
            <strong>Quarantine.</strong> A run that cannot be true counts on no board until an operator approves it. It
            may be impossibly fast, for example, or contradict its TPM’s clock. Its page gives the reason.
          </p>
        </Section>
        <Section
          {...section("references")}
          note="A new instance starts with published figures, chiefly from these sources. A cited figure stands beside the ranks and never in them. Each names its source."
        >
          <ul>
            {REFERENCES.map(([name, url, use]) => (
              <li key={name}>
                <a href={url}>{name}</a>. {use}
              </li>
            ))}
          </ul>
        </Section>
        <Section {...section("words")}>
          <Facts facts={WORDS} />
        </Section>
        <Section {...section("data")}>
          <p>
            Each day’s file holds every public run with its raw samples, as gzipped JSON lines. Submitted runs are under
            CC BY 4.0. Each board also exports CSV and JSON.
          </p>
          <Dumps />
        </Section>
      </div>
    </div>
  );
}
