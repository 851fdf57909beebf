import type { Page } from "@playwright/test";
import { answerOn, expect, open, test } from "./support/test";

/** A row of figures, a command to run, or links to where there are some. */
const CONTENT = "tbody tr, .leaders li, .command, nav[aria-label='Ready-made comparisons'] a";
const ONWARD = "nav[aria-label='Nearest views with data'] a[href^='/leaderboards']";

async function linksIn(page: Page, selector: string): Promise<string[]> {
  await expect(page.locator(selector).first()).toBeAttached();
  return page.locator(selector).evaluateAll((links) => links.map((link) => link.getAttribute("href") ?? ""));
}

test("every link of the main navigation and every ready-made comparison leads to figures", async ({ page }) => {
  await open(page, "/");
  const presets = await linksIn(page, "nav[aria-label='Ready-made comparisons'] a");
  for (const address of await linksIn(page, "nav[aria-label='Main'] a")) {
    await open(page, address);
    await expect(page.getByRole("main").locator(CONTENT).filter({ visible: true }).first(), address).toBeVisible();
  }
  for (const address of presets) {
    await open(page, address);
    await expect(answerOn(page), address).toContainText(/\d× that of| tie: /);
    await expect(page.locator(".ratios").first(), address).toContainText(/\d[%×]/);
  }
});

test("every board in the list has ranks, or is marked and leads to one with data", async ({ page }) => {
  await open(page, "/leaderboards");
  const boards = await linksIn(page, ".metric-list a");
  expect(boards.length).toBeGreaterThan(35);
  const onward = new Set<string>();
  for (const address of boards) {
    const link = page.locator(`.metric-list a[href="${address}"]`);
    await link.click();
    await expect(page.locator("header .eyebrow")).toHaveText(address.replace("/leaderboards/", ""));
    const isRanked = (await page.locator("td.rank").filter({ hasText: /\d/ }).count()) > 0;
    await expect(link.locator(".tag"), address).toHaveCount(isRanked ? 0 : 1);
    if (isRanked) continue;
    await expect(answerOn(page), address).toContainText(/^(Nothing is ranked|Nobody has|Only software)/);
    for (const other of await linksIn(page, ONWARD)) onward.add(other);
  }
  expect(onward.size).toBeGreaterThan(0);
  for (const address of onward) {
    await open(page, address);
    await expect(page.locator("tbody tr").first(), address).toBeVisible();
  }
});
