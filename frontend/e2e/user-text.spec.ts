import type { APIRequestContext } from "@playwright/test";
import { run as execute, TRUSTBENCH } from "./support/programs";
import { measurement, rolledUp, signedRun, submit } from "./support/runs";
import { download, expect, open, test } from "./support/test";

const MARKUP = `<img src=x onerror=alert(1)></text><script>alert(2)</script>`;
const FORMULA = "=SUM(1+1)";

/** A run with the text in every field that takes free text. */
function runWith(text: string, model: number) {
  return signedRun({
    host: { cpu: { vendor: text, family: 99, model, brand: text }, os: text, kernel: text, board: { vendor: text } },
    tpm: {
      manufacturer: `ZZ${model}`,
      vendor_string_hex: Buffer.from(text.slice(0, 16)).toString("hex"),
      firmware: "1.2.3.4",
      transport: "device",
      capabilities: { algorithms: [text] },
    },
    warnings: [{ code: "load", message: text, remedy: text }],
    measurements: [
      measurement("tpm.pcr-read", 3),
      measurement("dcap.verify-cached", 1),
      { metric: "tpm.seal", status: "failed", reason: text },
    ],
  });
}

/** Until its host is approved, an unknown maker shares one platform, and its name would reach no board. */
async function submitApproved(request: APIRequestContext, file: string): Promise<string> {
  const run = await submit(request, file);
  await execute(TRUSTBENCH, ["moderate", "approve-host", run, "--data", process.env.E2E_DATA as string]);
  return run;
}

test("markup in a CPU name stays text on every page and badge", async ({ page, request }) => {
  const file = runWith(MARKUP, 1);
  const run = await submitApproved(request, file);
  const [cpu, tpm] = [await rolledUp(request, run, "cpu"), await rolledUp(request, run, "tpm")];
  const injected = page.locator("img[src=x], body script, svg script");

  await open(page, `/runs/${run}`);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(MARKUP);
  await expect(injected).toHaveCount(0);

  await open(page, "/submit");
  await page
    .getByLabel("Drop a result file")
    .setInputFiles({ name: "a.json", mimeType: "application/json", buffer: Buffer.from(file) });
  await expect(page.getByText(MARKUP, { exact: true })).toBeVisible();
  await expect(injected).toHaveCount(0);

  const pages = [
    "/",
    "/platforms",
    `/platforms/${cpu}`,
    `/platforms/${tpm}`,
    "/leaderboards/dcap.verify-cached",
    "/leaderboards/tpm.pcr-read",
    `/compare?subjects=run:${run},platform:${cpu}`,
    "/capacity?metric=dcap.verify-cached",
  ];
  for (const address of pages) {
    await open(page, address);
    await expect(injected, address).toHaveCount(0);
  }

  for (const owner of [`runs/${run}`, `platforms/${cpu}`, `platforms/${tpm}`]) {
    const svg = await (await request.get(`/api/v1/${owner}/badge.svg`)).text();
    const elements = await page.evaluate(
      (text) =>
        [...new DOMParser().parseFromString(text, "image/svg+xml").querySelectorAll("*")].map(
          ({ localName }) => localName,
        ),
      svg,
    );
    expect(elements).toContain("text");
    expect(
      elements.filter((name) => ["script", "img", "parsererror"].includes(name)),
      owner,
    ).toEqual([]);
  }
});

test("a formula stays text in every CSV", async ({ page, request }) => {
  const run = await submitApproved(request, runWith(FORMULA, 2));
  const cpu = await rolledUp(request, run, "cpu");
  await rolledUp(request, run, "tpm");

  for (const address of [
    "/leaderboards/dcap.verify-cached",
    "/leaderboards/tpm.pcr-read?tier=all",
    `/compare?subjects=run:${run},platform:${cpu}`,
  ]) {
    await open(page, address);
    const csv = String(await download(page, page.getByRole("link", { name: "Download CSV" })));
    expect(csv, "the run is in the file").toMatch(/model 2|ZZ2/);
    expect(csv, address).not.toMatch(/(^|[,;\t])"?[=+@]/m);
  }
});
