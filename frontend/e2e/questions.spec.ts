import { measurement, RYZEN, signedRun } from "./support/runs";
import { answerOn, expect, open, rowsOf, test } from "./support/test";

test.describe("someone with a desktop asks", () => {
  test("is it safe to run, and what leaves my machine?", async ({ page, baseURL }) => {
    await open(page, "/");
    await page.getByRole("link", { name: /why it is safe/ }).click();
    await expect(page.locator("section", { hasText: "Is it safe to run?" })).toContainText("never writes");
    await expect(page.locator("section", { hasText: "What leaves my machine?" })).toContainText(
      "Never in a result: a host name",
    );
    await expect(page.getByRole("link", { name: "CC BY 4.0" })).toBeVisible();

    await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    await page.getByRole("button", { name: "Copy the run command" }).click();
    await expect(page.getByRole("button", { name: "Copied the run command" })).toBeVisible();
    expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(`trustbench-agent run --submit ${baseURL}`);
  });

  test("is my TPM slow, and would a BIOS update help?", async ({ page }) => {
    const file = signedRun({
      host: { cpu: RYZEN },
      tpm: {
        manufacturer: "IFX",
        vendor_string_hex: Buffer.from("SLB9670").toString("hex"),
        firmware: "7.40.8.12800",
        transport: "device",
      },
      measurements: [measurement("tpm.sign.ecdsa-p256", 210)],
    });
    const sent: string[] = [];
    page.on("request", (request) => request.method() === "POST" && sent.push(request.url()));

    await open(page, "/submit");
    // As PowerShell saves it.
    const buffer = Buffer.from(`\ufeff${file.replaceAll("\n", "\r\n")}`, "utf16le");
    await page
      .getByLabel("Drop a result file")
      .setInputFiles({ name: "result.json", mimeType: "application/json", buffer });
    await expect(page.getByText("IFX 7.40.8.12800")).toBeVisible();
    expect(sent).toEqual([]);
    await page.getByRole("button", { name: "Publish under CC BY 4.0" }).click();

    await expect(answerOn(page)).toHaveText("This TPM is slower than its kind: it takes 3.0 times as long.");
    const verdict = page.getByRole("region", { name: "Verdict" });
    await expect(verdict).toContainText(/takes 211\sms here and 7\d\.\d\sms there.*Update the TPM’s firmware to 7\.85/);
    await expect(verdict.getByRole("img", { name: /This machine among \d+\speers/ }).locator("svg")).toBeVisible();
    const advice = page.locator("section", { hasText: "See every version" });
    await expect(advice).toContainText(/ROCA.*affected · fixed in 7\.62/);
    await advice.getByRole("link", { name: "See every version" }).click();
    await expect(answerOn(page)).toContainText(/Update firmware 7\.40.*ROCA/);
    expect(await rowsOf(page, "Firmware versions").count()).toBeGreaterThan(2);
  });
});

test.describe("an engineer choosing hardware asks", () => {
  test("which is fastest?", async ({ page }) => {
    await open(page, "/");
    await page.getByRole("navigation", { name: "Main" }).getByRole("link", { name: "Leaderboards" }).click();
    await expect(answerOn(page)).toContainText(/AMD.*fastest/);
    await expect(rowsOf(page, "Ranking").filter({ hasText: "SLB9670" }).first()).toContainText(
      /7\d\.\d\sms.*\d–\d.*reference/,
    );

    // Hovering fails for a name that is clipped or covered.
    await page
      .getByRole("img", { name: /^Chart/ })
      .getByText("Infineon SLB9670")
      .hover();

    await page.getByLabel("Class").selectOption("discrete");
    await expect(answerOn(page)).not.toContainText("AMD");
    await page.getByRole("link", { name: /Compare the first/ }).click();
    await expect(answerOn(page)).toContainText(/The speed of .* is [\d.]+× that of/);
    await expect(page.getByRole("table", { name: "Capabilities" })).toContainText(/Specification revision.*1\.59/);
    await expect(page.getByRole("img", { name: /^Chart: .*distributions/ })).toBeVisible();
  });

  test("how many hosts give 200 quotes a second at p99 under 100 ms?", async ({ page }) => {
    await open(page, "/capacity");
    await expect(answerOn(page)).toContainText(/200 a second with p99 within 100\sms takes \d\d\shosts/);
    await expect(page.getByText(/This device serialises: a host stays at about 25\.6\/s/)).toBeVisible();

    await page.getByLabel("p99 target, ms").fill("");
    await expect(answerOn(page)).toContainText("Enter a rate and a target");
    await page.getByLabel("p99 target, ms").pressSequentially("30");
    await expect(answerOn(page)).toContainText(/no number of hosts gives 200 a second with p99 within 30\sms/);
    await page.goBack();
    await expect(page.getByLabel("p99 target, ms")).toHaveValue("100");
  });
});
