import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { answerOn, expect, open, rowsOf, test } from "./support/test";

async function find(page: Page, text: string) {
  const box = page.getByRole("searchbox", { name: "Find my machine" });
  await box.fill(text);
  await box.press("Enter");
}

test("a pasted processor name leads from any page to its platform, with the caveats", async ({ page }) => {
  await open(page, "/method");
  await find(page, "12th Gen Intel(R) Core(TM) i7-12700H");
  await expect(answerOn(page)).toContainText(/Alder Lake.*Intel PTT CSME 16/);
  await expect(page.getByText("Retail numbers mislead")).toBeVisible();
  await expect(page.getByText("a board may use a discrete chip")).toBeVisible();
  await answerOn(page).getByRole("link").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Intel PTT CSME 16");
});

test("a generation without data has its relatives and the command that adds it", async ({ page, baseURL }) => {
  await open(page, "/");
  await find(page, "Core Ultra 7 258V");
  await expect(answerOn(page)).toContainText("no data yet");
  await answerOn(page).getByRole("link").click();
  await expect(answerOn(page)).toContainText("Nobody has measured this platform");
  await expect(rowsOf(page, "Nearest relatives").first()).toContainText(/CSME 16.*ms/);
  await expect(page.getByText(`trustbench-agent run --submit ${baseURL}`)).toBeVisible();
});

test("an address from before a chip had its name leads to it", async ({ page }) => {
  await open(page, "/platforms/unknown-tpm-reporting-as-cros");
  await expect(page).toHaveURL(/google-chromebook$/);
});

test("the cloud-init snippet submits a run, but only with the right checksum", async ({ page, request }) => {
  await open(page, "/submit?system=cloud");
  const snippet = (await page.locator("code", { hasText: "#cloud-config" }).textContent()) ?? "";
  const script = snippet.replace("#cloud-config\nruncmd:\n  - |\n", "").trimEnd();

  function boot(text: string) {
    const state = mkdtempSync(join(tmpdir(), "trustbench-cloud-"));
    const env = { PATH: process.env.PATH, TRUSTBENCH_STATE: state };
    // The test neither waits for a boot to settle nor measures everything.
    const shortened = `sleep() { :; }\n${text} --profile quick --only tls.handshake`;
    const done = spawnSync("sh", ["-c", shortened], { env, encoding: "utf8" });
    rmSync(state, { recursive: true });
    return { status: done.status, printed: done.stdout + done.stderr };
  }

  const tampered = boot(script.replace(/sum=\w+/g, `sum=${"0".repeat(64)}`));
  expect(tampered.status).toBe(1);
  expect(tampered.printed).toContain("FAILED");
  expect(tampered.printed).not.toContain("/runs/");

  const { status, printed } = boot(script);
  expect(status, printed).toBe(0);
  const run = await request.get(`/api/v1${/\/runs\/\w+/.exec(printed)?.[0]}`);
  expect((await run.json()).measurements[0].metric).toBe("tls.handshake");
});
