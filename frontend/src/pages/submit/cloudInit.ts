import type { Schemas } from "../../api/client";

type Build = Pick<Schemas["Agent"], "arch" | "url" | "sha256">;

const quoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;

/** The address that the instance gives for itself, which may not be the one in this browser. */
export const siteOf = (build: Build) => build.url.slice(0, build.url.lastIndexOf("/api/v1/"));

/** User data with which a new Linux machine checks the agent, measures itself and submits the result. */
export function cloudInit(builds: [Build, ...Build[]]): string {
  const script = [
    "set -eu",
    'case "$(uname -m)" in',
    ...builds.flatMap(({ arch, url, sha256 }) => [`  ${arch})`, `    url=${quoted(url)}`, `    sum=${sha256} ;;`]),
    '  *) echo "There is no trustbench agent for $(uname -m)." >&2; exit 1 ;;',
    "esac",
    // biome-ignore lint/suspicious/noTemplateCurlyInString: the shell expands it
    'export TRUSTBENCH_STATE="${TRUSTBENCH_STATE:-/var/lib/trustbench-cloud}"',
    'mkdir -p -m 700 "$TRUSTBENCH_STATE"',
    'cd "$TRUSTBENCH_STATE"',
    'curl -fsSL --retry 5 -o trustbench-agent "$url"',
    'echo "$sum  trustbench-agent" | sha256sum -c',
    "chmod +x trustbench-agent",
    "# The rest of the boot would disturb the timings.",
    "sleep 60",
    `./trustbench-agent run --yes --submit ${quoted(siteOf(builds[0]))}`,
  ];
  return ["#cloud-config", "runcmd:", "  - |", ...script.map((line) => `    ${line}`), ""].join("\n");
}
