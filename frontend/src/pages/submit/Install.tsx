import { useQuery } from "@tanstack/react-query";
import { answer, api, type Schemas } from "../../api/client";
import { Command } from "../../components/Command";
import { Segments } from "../../components/fields";
import { Loaded } from "../../components/Loaded";
import { Section } from "../../components/Section";
import { useUrlState } from "../../shell/useUrlState";
import { cloudInit, siteOf } from "./cloudInit";

type Download = Schemas["Agent"];

const SYSTEMS = [
  { value: "linux-x86_64", label: "Linux" },
  { value: "linux-aarch64", label: "Linux on Arm" },
  { value: "windows-x86_64", label: "Windows" },
  { value: "cloud", label: "Cloud" },
];

export function Install() {
  const [state, update] = useUrlState();
  const system = state.system ?? (navigator.userAgent.includes("Windows") ? "windows-x86_64" : "linux-x86_64");
  const downloads = useQuery({ queryKey: ["agents"], queryFn: () => answer(api.GET("/api/v1/agents")) });
  return (
    <Section title="Measure and submit">
      <div className="controls">
        <Segments label="System" value={system} options={SYSTEMS} onChange={(value) => update({ system: value })} />
      </div>
      <Loaded query={downloads} what="the downloads">
        {({ agents }) => {
          if (system === "cloud") return <Cloud downloads={agents.filter(({ os }) => os === "linux")} />;
          const download = agents.find(({ os, arch }) => `${os}-${arch}` === system);
          return system.startsWith("windows") ? <Windows download={download} /> : <Linux download={download} />;
        }}
      </Loaded>
      <p className="note">
        Add <code>--profile quick</code> for a first look, which is ranked apart. Leave out <code>--submit</code> and
        nothing leaves the machine.
      </p>
    </Section>
  );
}

function Linux({ download }: { download?: Download }) {
  return (
    <>
      <p>
        <strong>1.</strong>{" "}
        {download
          ? "Download, check and install the agent, a single file."
          : "Build and install the agent, a single file, in a checkout of trustbench. It needs Rust."}
      </p>
      <Command label="the install command">
        {download
          ? `curl -fLo trustbench-agent ${download.url} &&\necho '${download.sha256}  trustbench-agent' | sha256sum --check &&\nsudo install trustbench-agent /usr/local/bin`
          : "make agent && sudo install agent/target/release/trustbench-agent /usr/local/bin"}
      </Command>
      <p>
        <strong>2.</strong> See what this machine can measure. If it may not open the TPM, put <code>sudo</code> in
        front.
      </p>
      <Measure program="trustbench-agent" />
    </>
  );
}

function Windows({ download }: { download?: Download }) {
  return (
    <>
      <p className="notice small caution">
        The Windows agent has been tested under wine with a software TPM, not yet on real Windows.
      </p>
      <p>
        <strong>1.</strong> On Windows 10 or later, open PowerShell with <em>Run as administrator</em>.{" "}
        {download ? (
          "Download the agent and check it: the answer must be True."
        ) : (
          <>
            This site offers no download, so build the agent in a checkout of trustbench, as{" "}
            <code>docs/contributing.md</code> says, and go to its folder.
          </>
        )}
      </p>
      {download && (
        <Command label="the download command">
          {`Invoke-WebRequest ${download.url} -OutFile trustbench-agent.exe\n(Get-FileHash trustbench-agent.exe).Hash -eq '${download.sha256}'`}
        </Command>
      )}
      <p>
        <strong>2.</strong> See what this machine can measure. The program has no code signature, so SmartScreen may ask
        first.
      </p>
      <Measure program=".\trustbench-agent.exe" />
      <p className="note">
        Without administrator rights, Windows blocks more TPM commands and the run cannot be bound to its TPM. Blocked
        operations are skipped and the run goes on. Results from Windows are ranked apart.
      </p>
    </>
  );
}

function Cloud({ downloads: [first, ...rest] }: { downloads: Download[] }) {
  if (!first)
    return (
      <p className="notice small">
        This site offers no Linux agent for download, so there is no cloud-init snippet. Build the agent as for Linux,
        and copy it to your virtual machine.
      </p>
    );
  const site = new URL(siteOf(first));
  return (
    <>
      {/^(localhost$|127\.|\[::1\]$)/.test(site.hostname) && (
        <p className="notice small caution">
          A cloud machine cannot reach {site.host}. Serve this site at a public address first, and copy the snippet from
          there.
        </p>
      )}
      <p>
        <strong>1.</strong> Choose a Linux image that has cloud-init and curl, such as Ubuntu, and turn its vTPM on:
        NitroTPM on AWS, Trusted launch on Azure, Shielded VM on Google Cloud.
      </p>
      <p>
        <strong>2.</strong> Start it with this as its user data. It checks the agent’s checksum, measures, and publishes
        the result without asking.
      </p>
      <Command label="the cloud-init snippet">{cloudInit([first, ...rest])}</Command>
      <p>
        <strong>3.</strong> After about five minutes, your run’s address is in{" "}
        <code>/var/log/cloud-init-output.log</code>. Stop the machine then. Only the key in{" "}
        <code>/var/lib/trustbench-cloud</code> can delete the run, so keep a copy if you may want to.
      </p>
      <p className="note">
        The checksum is that of today’s agent, so copy the snippet again after this site is upgraded. On Azure, add{" "}
        <code>--instance-type</code> and the machine’s size to the last line.
      </p>
    </>
  );
}

function Measure({ program }: { program: string }) {
  return (
    <>
      <Command label="the check command">{`${program} doctor`}</Command>
      <p>
        <strong>3.</strong> Measure. It prints the address of your run’s page.
      </p>
      <Command label="the run command">{`${program} run --submit ${location.origin}`}</Command>
    </>
  );
}
