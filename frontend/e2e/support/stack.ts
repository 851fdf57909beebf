// Starts the real service and a software TPM, and has the real agent measure this machine and submit the result.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { chmod, mkdtemp, rm } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { OPERATOR, PASSWORD } from "./accounts";
import { AGENT, inRepository, PATIENCE_MS, run, startProvider, TPM_PROXY, TRUSTBENCH, withSlowTpm } from "./programs";

export default async function startStack(): Promise<() => Promise<void>> {
  for (const needed of [TRUSTBENCH, AGENT, TPM_PROXY, inRepository("frontend/dist/index.html")]) {
    if (!existsSync(needed)) throw new Error(`${needed} is missing. \`make test-browser\` builds it.`);
  }
  const folder = await mkdtemp(join(tmpdir(), "trustbench-e2e-"));
  const data = join(folder, "data");
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  // Under root, PostgreSQL runs as nobody and has to reach its data.
  await chmod(folder, 0o755);

  const provider = await startProvider(`${url}/sign-on`);
  const settings = {
    TRUSTBENCH_RATE_LIMITS: "off",
    TRUSTBENCH_WEBHOOK_NETWORKS: "127.0.0.1/32",
    TRUSTBENCH_PUBLIC_URL: url,
    TRUSTBENCH_OIDC_ISSUER: provider.issuer,
    TRUSTBENCH_OIDC_CLIENT_ID: "trustbench",
    TRUSTBENCH_OIDC_CLIENT_SECRET: "test secret",
    TRUSTBENCH_OIDC_NAME: "Example ID",
  };
  const service = spawn(TRUSTBENCH, ["up", "--port", `${port}`, "--data", data], {
    env: { ...process.env, ...settings },
  });
  const isRunning = () => service.pid !== undefined && service.exitCode === null && service.signalCode === null;
  let output = "";
  const record = (text: unknown) => {
    output += text;
  };
  service.on("error", record);
  service.stdout.on("data", record);
  service.stderr.on("data", record);

  async function stop() {
    provider.stop();
    if (isRunning() && service.kill()) await once(service, "exit");
    await rm(folder, { recursive: true, force: true });
  }

  try {
    const deadline = Date.now() + PATIENCE_MS;
    while (!(await hasRanks(url).catch(() => false))) {
      if (!isRunning() || Date.now() > deadline) throw new Error(`The service did not start:\n${output}`);
      await sleep(250);
    }
    await run(TRUSTBENCH, ["operator", "create", OPERATOR, "--data", data], `${PASSWORD}\n`);

    // The chip's clock can only judge quotes that take some milliseconds.
    const files = ["--state", join(folder, "agent"), "--out", join(folder, "result.json")];
    const printed = await withSlowTpm("Quote", 20, (tpm) =>
      run(AGENT, [...`run --profile quick --tpm ${tpm} --submit ${url} --yes`.split(" "), ...files]),
    );
    const page = /\/runs\/[\w-]+/.exec(printed)?.[0];
    if (!page) throw new Error(`The agent printed no address:\n${printed}`);

    Object.assign(process.env, { E2E_URL: url, E2E_DATA: data, E2E_AGENT_RUN: page, E2E_PROVIDER: provider.issuer });
    return stop;
  } catch (error) {
    await stop();
    throw error;
  }
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

async function hasRanks(url: string): Promise<boolean> {
  const board = await (await fetch(`${url}/api/v1/leaderboards/tpm.sign.ecdsa-p256`)).json();
  return board.rows.some((row: { rank: number | null }) => row.rank);
}
