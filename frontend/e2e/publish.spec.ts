import type { Page } from "@playwright/test";
import { expectAccessible } from "./support/accessibility";
import { measurement, signedRun, submit } from "./support/runs";
import { answerOn, download, expect, open, settled, test } from "./support/test";

const QUOTE = "tpm.quote.rsa-2048";

/** The words of an SVG file, which must be well formed. */
async function wordsIn(page: Page, file: Buffer) {
  // The dashboard's own policy would object to the file's embedded font.
  const blank = await page.context().newPage();
  const words = await blank.evaluate((text) => {
    const image = new DOMParser().parseFromString(text, "image/svg+xml");
    if (image.querySelector("parsererror")) throw new Error("The file is not XML.");
    return [...image.querySelectorAll("text")].map(({ textContent }) => textContent.trim()).join(" ");
  }, String(file));
  await blank.close();
  return words;
}

test("an author goes from a processor's name to a saved chart and a citation that stays", async ({ page, request }) => {
  await open(page, "/");
  const box = page.getByRole("searchbox", { name: "Find my machine" });
  await box.fill("Ryzen 5 4500U");
  await box.press("Enter");
  await answerOn(page).getByRole("link").first().click();
  await expect(page.getByRole("heading", { level: 1 })).toContainText("Zen 2");
  await page.getByRole("main").getByRole("link", { name: "Compare", exact: true }).click();
  for (const subject of ["platform:intel-ptt-csme-16", "cited:svsm-vtpm@svsm-vtpm-2022"]) {
    await page.getByLabel("Platform or firmware").selectOption(subject);
    await page.getByRole("button", { name: "Add", exact: true }).click();
    await expect(page).toHaveURL(new RegExp(subject.split("@")[0] ?? ""));
  }
  await expect(answerOn(page)).toContainText(/CSME 16.*geometric mean.*differs most.*SVSM.*nearest comparison/);
  const nearest = page.locator("section", { has: page.getByRole("heading", { name: "The nearest comparison" }) });
  await expect(nearest).toContainText(/stands in for AMD.*10\.8\sms against 196\sms.*rough guide/);
  await settled(page);

  const save = (title: string) =>
    download(page, page.getByRole("button", { name: `Save SVG of ${title}`, exact: true }));
  const signing = await wordsIn(page, await save("ECDSA P-256 signature"));
  expect(signing).toMatch(/^ECDSA P-256 signature .*Zen 2 \(inferred\).*CSME 16.*TPMScan.*Unit: ms · \d+ \w+ 20\d\d/);
  expect(await wordsIn(page, await save("RSA quote"))).toMatch(
    /196\sms.*SVSM vTPM.*10\.8\sms.*whole tpm2_quote process/,
  );

  const figures = async () => [await answerOn(page).innerText(), ...(await page.locator(".ratios").allInnerTexts())];
  const [live, cited] = [page.url(), await figures()];
  await page.getByRole("button", { name: "Cite this" }).click();
  await expect(page.getByRole("status")).toContainText(/TPMScan.*\/snapshots\/\w+.*@misc\{trustbench-/);
  await page.getByRole("link", { name: "a permanent link" }).click();
  await expect(page.getByText(/^As cited on/)).toBeVisible();
  const permanent = page.url();

  for (const ms of [61, 62, 63]) {
    const run = signedRun({
      host: { cpu: { vendor: "GenuineIntel", family: 6, model: 151, brand: "Intel Core i7-12700" } },
      tpm: { manufacturer: "INTC", vendor_string_hex: "41444c00", firmware: "600.18.25.2027", transport: "device" },
      measurements: [measurement(QUOTE, ms)],
    });
    await submit(request, run);
  }
  await expect(async () => {
    await open(page, live);
    expect((await figures()).join()).toContain("3\u00a0unproven devices");
  }).toPass();
  await open(page, permanent);
  expect(await figures()).toEqual(cited);
  await expectAccessible(page);
});

test("a search governs a board's headline, chart, files and citation", async ({ page }) => {
  await open(page, "/leaderboards/tpm.sign.ecdsa-p256?q=intel&group=generation");
  await expect(answerOn(page)).toContainText(/Intel PTT.*on the whole board/);
  const svg = await wordsIn(page, await download(page, page.getByRole("button", { name: /Save SVG/ })));
  const csv = String(await download(page, page.getByRole("link", { name: "Download CSV" })));
  const rows = await page.locator("tbody tr:not(.group)").count();
  expect(csv.trim().split("\n")).toHaveLength(rows + 1);

  await page.getByRole("button", { name: "Cite this" }).click();
  await page.getByRole("link", { name: "a permanent link" }).click();
  await expect(page.getByText(/^As cited on/)).toBeVisible();
  await expect(page.locator("tbody tr:not(.group)")).toHaveCount(rows);
  for (const shown of [svg, csv, await page.getByRole("main").innerText()]) {
    expect(shown).toContain("Intel PTT CSME 16");
    expect(shown).not.toContain("AMD");
  }
});
