import { rolledUp } from "./support/runs";
import { agentRun, answerOn, download, expect, open, rowsOf, test } from "./support/test";

test("the agent's run has a page with its measurements, samples, trust and signed file", async ({ page }) => {
  await open(page, agentRun());
  await expect(answerOn(page)).toContainText("This is an emulator");
  await expect(page.getByRole("img", { name: /beside real chips/ })).toContainText("Infineon SLB9670");
  for (const operation of ["ECDSA P-256 signature", "Quote verification", "Upload over nested TLS"]) {
    await expect(rowsOf(page, "Measurements").filter({ hasText: operation }).first()).toContainText(/\d\s[µm]?s/);
  }
  await expect(page.getByRole("link", { name: "swtpm (software TPM)" })).toBeVisible();
  await expect(page.getByRole("img", { name: /in time order.*in \d+\ssamples/ }).locator("svg")).toBeVisible();
  await expect(page.getByRole("img", { name: /Single against nested TLS/ }).locator("svg")).toBeVisible();
  await expect(rowsOf(page, "Not measured").first()).toContainText(/skipped|unsupported/);

  await expect(page.getByText(/^TPM.*: bound\.$/)).toBeAttached();
  await expect(page.getByText("Timing: witnessed.")).toBeVisible();
  await expect(page.getByRole("img", { name: /against the chip’s clock/ }).locator("svg")).toBeVisible();

  const file = JSON.parse(String(await download(page, page.getByRole("link", { name: "Download the signed file" }))));
  expect(JSON.parse(atob(file.payload))).toMatchObject({ profile: "quick", tpm: { transport: "socket" } });
});

for (const [operation, kind, label] of [
  ["ECDSA P-256 signature", "tpm", /software TPM/],
  ["Quote verification", "cpu", /virtual machine|bare metal/],
  ["TLS handshake", "cpu", /virtual machine|bare metal/],
] as const) {
  test(`this machine has a labelled row on the board for ${operation}`, async ({ page, request }) => {
    const platform = await rolledUp(request, agentRun().replace("/runs/", ""), kind);
    await open(page, agentRun());
    await page.getByRole("link", { name: `Leaderboard for ${operation}:` }).click();

    const row = rowsOf(page, "Ranking").filter({ has: page.locator(`a[href="/platforms/${platform}"]`) });
    await expect(row).toContainText(label);
    await expect(row).toContainText("bound");
    await expect(row.getByRole("cell").first()).toHaveText("1");
    await expect(page.getByText(/showing quick profile/)).toBeVisible();
    expect(page.url().includes("class=software")).toBe(kind === "tpm");
  });
}
