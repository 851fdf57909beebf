import type { Locator, Page } from "@playwright/test";
import { expectAccessible } from "./support/accessibility";
import { agentRun, answerOn, expect, open, rowsOf, test } from "./support/test";

const PAGES = {
  home: () => "/",
  leaderboard: () => "/leaderboards/tpm.random",
  compare: () => "/compare?subjects=class:discrete,class:firmware,class:virtual",
  platforms: () => "/platforms",
  platform: () => "/platforms/infineon-slb9670",
  run: agentRun,
  capacity: () => "/capacity",
  submit: () => "/submit",
  method: () => "/method",
};

for (const [name, address] of Object.entries(PAGES)) {
  test(`${name} passes axe in light and dark, and fits a phone`, async ({ page }) => {
    await open(page, address());
    await expectAccessible(page);
  });
}

async function tabTo(page: Page, target: Locator) {
  await expect(target).toBeAttached();
  for (let presses = 0; presses < 200; presses++) {
    await page.keyboard.press("Tab");
    if (await target.evaluate((element) => element === document.activeElement)) return;
  }
  throw new Error(`Tab never reached ${target}`);
}

test("the keyboard alone gets from the home page to a filtered board and a platform", async ({ page }) => {
  await open(page, "/");
  await page.keyboard.press("Tab");
  await expect(page.getByRole("link", { name: "Skip to content" })).toBeInViewport();
  await tabTo(page, page.getByRole("link", { name: "Leaderboards" }));
  await page.keyboard.press("Enter");

  await tabTo(page, page.getByLabel("Search"));
  await page.keyboard.type("9670");
  await tabTo(page, page.getByRole("radio", { name: "Platform" }));
  await page.keyboard.press("ArrowRight");
  await expect(page.getByRole("radio", { name: "Firmware" })).toBeChecked();
  await expect(page.getByRole("radio", { name: "Firmware" })).toBeFocused();

  await tabTo(page, rowsOf(page, "Ranking").first().getByRole("link"));
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { level: 1 })).toContainText("SLB9670");
  await expect(answerOn(page)).toContainText("firmware 7.");
});

test("the keyboard switches the theme, which is remembered, and opens the file chooser", async ({ page }) => {
  const background = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
  await open(page, "/submit");
  const light = await background();
  await tabTo(page, page.getByRole("button", { name: "Dark theme" }));
  await page.keyboard.press("Space");
  await page.reload();
  await expect(page.getByRole("button", { name: "Light theme" })).toBeVisible();
  expect(await background()).not.toBe(light);

  const chooser = page.waitForEvent("filechooser");
  await tabTo(page, page.getByLabel("Drop a result file"));
  await page.keyboard.press("Enter");
  await chooser;
});
