import { measurement, RYZEN, signedRun } from "./support/runs";
import { answerOn, download, expect, open, rowsOf, test } from "./support/test";

const BOARD = "/leaderboards/tpm.random";

test("a board's state is in its address, and Back undoes one choice at a time", async ({ page }) => {
  await open(page, BOARD);
  const rows = rowsOf(page, "Ranking");
  const all = await rows.count();
  await page.getByRole("radio", { name: "Throughput" }).click();
  await expect(rows.first()).toContainText("kB/s");
  await page.getByLabel("Search").pressSequentially("nuvoton");
  await expect(page).toHaveURL(`${BOARD}?measure=throughput&q=nuvoton`);

  await page.reload();
  await expect(rows.first()).toContainText(/Nuvoton.*kB\/s/);
  await page.goBack();
  await expect(page.getByLabel("Search")).toHaveValue("");
  await expect(rows).toHaveCount(all);
  await page.goBack();
  await expect(page.getByRole("radio", { name: "Latency" })).toBeChecked();
});

test("a board exports its rows as CSV and its chart as an image", async ({ page }) => {
  await open(page, `${BOARD}?class=discrete`);
  const csv = String(await download(page, page.getByRole("link", { name: "Download CSV" })));
  expect(csv).toContain("Nuvoton");
  expect(csv).not.toContain("Intel PTT");

  const png = await download(page, page.getByRole("button", { name: /Save PNG/ }));
  expect(png.subarray(1, 4).toString()).toBe("PNG");
  expect(png.length, "a blank image would be far smaller").toBeGreaterThan(40_000);
});

test("every ready-made comparison is one click, and its baseline can be changed", async ({ page }) => {
  await open(page, "/compare");
  const presets = page.getByRole("navigation", { name: "Ready-made comparisons" }).getByRole("link");
  await expect(presets.nth(2)).toBeVisible();
  for (const preset of await presets.all()) {
    await preset.click();
    await expect(preset).toHaveAttribute("aria-current", "page");
    await expect(page.getByRole("table", { name: "Comparison", exact: true })).toContainText(/\d[%×]/);
  }
  await page.getByLabel("Baseline").selectOption({ index: 1 });
  await expect(
    page.getByRole("table", { name: "Comparison", exact: true }).getByRole("columnheader").nth(2),
  ).toContainText("(baseline)");
});

test("the empty board of virtual TPMs asks for a first result", async ({ page }) => {
  await open(page, "/leaderboards/tpm.sign.ecdsa-p256?class=virtual");
  await expect(answerOn(page)).toHaveText("No virtual TPM has a figure for this yet.");
  await expect(page.getByRole("link", { name: /^RSA quote on virtual/ })).toBeVisible();
  await page.getByRole("link", { name: "measure it and submit the run" }).click();
  await expect(page).toHaveURL("/submit?system=cloud");
});

test("a wrong address or a tampered file gets the cause", async ({ page, complaints }) => {
  await open(page, "/nowhere");
  await expect(answerOn(page)).toContainText("Nothing lives at this address");
  await page.goto("/leaderboards/tpm.nothing");
  await expect(page.getByRole("alert")).toContainText("tpm.nothing");

  await open(page, "/submit");
  const drop = async (content: string) => {
    const dataTransfer = await page.evaluateHandle((text) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([text], "result.json"));
      return transfer;
    }, content);
    await page.getByLabel("Drop a result file").dispatchEvent("drop", { dataTransfer });
  };
  await drop("holiday photos");
  await expect(page.getByRole("alert")).toContainText("not JSON");

  const [one, other] = [1, 2].map((ms) =>
    JSON.parse(signedRun({ host: { cpu: RYZEN }, measurements: [measurement("dcap.verify", ms)] })),
  );
  await drop(JSON.stringify({ ...one, signatures: other.signatures }));
  await page.getByRole("button", { name: "Publish under CC BY 4.0" }).click();
  await expect(page.getByRole("alert")).toContainText(/Not published.*signature/);

  // The browser itself logs the two refusals.
  expect(complaints.splice(0)).toEqual([expect.stringContaining("404"), expect.stringMatching(/status of 4\d\d/)]);
});

test("the chart library is fetched only for a chart, under a policy that allows no other origin", async ({ page }) => {
  const scripts: string[] = [];
  page.on("request", (request) => request.url().endsWith(".js") && scripts.push(request.url()));
  const source = async (url: string) => (await page.request.get(url)).text();
  const hasCharts = async () =>
    (await Promise.all(scripts.map(source))).some((script) => script.includes("recharts-wrapper"));

  await open(page, "/");
  expect(await hasCharts()).toBe(false);
  await open(page, BOARD);
  expect(await hasCharts()).toBe(true);
  expect((await page.request.get("/")).headers()["content-security-policy"]).toContain("default-src 'self';");
});
