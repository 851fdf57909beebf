import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const PATIENCE_MS = 300_000;

export const inRepository = (path: string) => fileURLToPath(new URL(`../../../${path}`, import.meta.url));
export const TRUSTBENCH = inRepository(".venv/bin/trustbench");
export const AGENT = process.env.TRUSTBENCH_AGENT || inRepository("agent/target/release/trustbench-agent");
export const TPM_PROXY = process.env.TRUSTBENCH_TPM_PROXY || inRepository("agent/target/debug/tpm-proxy");

/** Runs a program to its successful end, and gives all that it printed. */
export async function run(program: string, args: string[], input = ""): Promise<string> {
  const running = promisify(execFile)(program, args, { timeout: PATIENCE_MS });
  if (input) running.child.stdin?.write(input);
  running.child.stdin?.end();
  const { stdout, stderr } = await running;
  return stdout + stderr;
}

/** Runs `work` with the `--tpm` address of a new swtpm, in which one command takes that much longer. */
export async function withSlowTpm<T>(command: string, ms: number, work: (address: string) => Promise<T>): Promise<T> {
  const proxy = spawn(TPM_PROXY, ["--delay", `${command}=${ms}`], { stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(proxy, "exit");
  try {
    for await (const line of createInterface(proxy.stdout)) return await work(JSON.parse(line).address);
    throw new Error("tpm-proxy did not start.");
  } finally {
    proxy.stdin.end();
    await exited;
  }
}

export async function startProvider(returnTo: string) {
  const script = inRepository("frontend/e2e/support/provider.js");
  const provider = spawn(process.execPath, [script, returnTo], { stdio: ["pipe", "pipe", "inherit"] });
  for await (const issuer of createInterface(provider.stdout)) return { issuer, stop: () => provider.stdin.end() };
  throw new Error("The sign-on provider did not start.");
}
