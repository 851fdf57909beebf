import type { Page } from "@playwright/test";
import { PASSWORD, press, send } from "./support/accounts";
import { measurement, RYZEN, signedRun, submit } from "./support/runs";
import { expect, open, test } from "./support/test";

const UNREACHABLE = "The server could not be reached";

const newRun = () => signedRun({ host: { cpu: RYZEN }, measurements: [measurement("dcap.fs-baseline", 2)] });

const choose = (page: Page, file: string) =>
  page.locator("input[type=file]").setInputFiles({ name: "r.json", mimeType: "", buffer: Buffer.from(file) });

/** Goes online, and gives the writes that the page sends before it has next read from the server. */
async function reconnect(page: Page): Promise<string[]> {
  const writes: string[] = [];
  page.on("request", (request) => request.method() !== "GET" && writes.push(request.url()));
  await page.context().setOffline(false);
  await page.waitForFunction(() => navigator.onLine);
  await page.evaluate(() => fetch("/healthz").then(() => undefined));
  return writes;
}

/** The browser can report a failed request late, so the page is closed first. */
async function expectOnlyOfflineErrors(page: Page, complaints: string[]) {
  await page.close();
  expect(complaints.splice(0).filter((text) => !text.includes("ERR_INTERNET_DISCONNECTED"))).toEqual([]);
}

test("a run that is cancelled while offline is never published", async ({ page, context, request, complaints }) => {
  const file = newRun();
  await open(page, "/submit");
  await context.setOffline(true);
  await choose(page, file);
  await press(page, "Publish under CC BY 4.0");
  await expect(page.getByRole("alert")).toContainText(`Not published. ${UNREACHABLE}`);
  await press(page, "Cancel");

  expect(await reconnect(page)).toEqual([]);
  // It insists on the answer for a run that is new to the server.
  await submit(request, file);
  await expectOnlyOfflineErrors(page, complaints);
});

test("a team whose deletion is cancelled while offline stays", async ({ page, context, complaints }) => {
  await open(page, "/sign-up");
  await send(page, { "Your name": "Kay", "E-mail address": "kay@example.org", Password: PASSWORD }, "Create account");
  await send(page, { "Team name": "Keepers" }, "Create team");
  await page.getByRole("navigation", { name: "Team" }).getByRole("link", { name: "Settings" }).click();
  await press(page, "Delete team");
  const dialog = page.getByRole("dialog");
  await context.setOffline(true);
  await send(dialog, { "Type the team’s name": "Keepers" }, "Delete team");
  await expect(dialog.getByRole("alert")).toContainText(UNREACHABLE);
  await press(dialog, "Cancel");

  expect(await reconnect(page)).toEqual([]);
  await open(page, "/teams");
  await expect(page.getByRole("main").getByRole("link", { name: "Keepers" })).toBeVisible();
  await expectOnlyOfflineErrors(page, complaints);
});

test("a run that is on its way cannot be cancelled, and a second upload says that it is there", async ({ page }) => {
  const file = newRun();
  await open(page, "/submit");
  await choose(page, file);
  await page.route(
    "**/api/v1/runs",
    async (route) => {
      await expect(page.getByRole("button", { name: "Cancel" })).toBeDisabled();
      await route.continue();
    },
    { times: 1 },
  );
  await press(page, "Publish under CC BY 4.0");
  await expect(page).toHaveURL(/\/runs\//);
  const address = page.url();

  await open(page, "/submit");
  await choose(page, file);
  await press(page, "Publish under CC BY 4.0");
  await expect(page.getByRole("heading", { name: "The server has this run already" })).toBeVisible();
  await page.getByRole("link", { name: "Open the run’s page" }).click();
  await expect(page).toHaveURL(address);
});
