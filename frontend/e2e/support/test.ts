import { readFile } from "node:fs/promises";
import { test as base, expect, type Locator, type Page } from "@playwright/test";

export { expect };

/** The page of the run that the real agent submitted. */
export const agentRun = () => process.env.E2E_AGENT_RUN as string;

/** Any test fails on a console error, an uncaught exception, a dialog, or a request to a third origin. */
export const test = base.extend<{ complaints: string[] }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  baseURL: ({}, use) => use(process.env.E2E_URL),
  complaints: [
    async ({ page, baseURL }, use) => {
      const complaints: string[] = [];
      page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
      page.on("pageerror", (error) => complaints.push(String(error)));
      page.on("dialog", (dialog) => {
        complaints.push(`A script opened a dialog: ${dialog.message()}`);
        return dialog.dismiss();
      });
      page.on("request", (request) => {
        const { protocol, origin } = new URL(request.url());
        const isExpected = protocol === "data:" || origin === baseURL || origin === process.env.E2E_PROVIDER;
        if (!isExpected) complaints.push(`A request left the site: ${request.url()}`);
      });
      await use(complaints);
      expect(complaints).toEqual([]);
    },
    { auto: true },
  ],
});

/** Opens a page and waits until it has its answer, its data and its charts. */
export async function open(page: Page, address: string) {
  await page.goto(address);
  await settled(page);
}

export async function settled(page: Page) {
  await expect(answerOn(page)).toContainText(/\.$/);
  await expect(page.locator(".loading")).toHaveCount(0);
  await expect(page.locator(".plot:not(:has(svg))")).toHaveCount(0);
}

export const answerOn = (page: Page) => page.locator(".answer");

export const rowsOf = (page: Page, table: string) =>
  page.getByRole("table", { name: table, exact: true }).locator("tbody tr");

export async function download(page: Page, control: Locator): Promise<Buffer> {
  const [file] = await Promise.all([page.waitForEvent("download"), control.click()]);
  return readFile(await file.path());
}
