import type { Page } from "@playwright/test";
import { expectAccessible } from "./support/accessibility";
import { confirm, press, send, shownOnce } from "./support/accounts";
import { AGENT, run, withSlowTpm } from "./support/programs";
import { answerOn, download, expect, open, rowsOf, test } from "./support/test";

async function signOn(page: Page, email: string) {
  await press(page, "Sign in with Example ID");
  await send(page, { "Work address": email }, "Continue");
}

test("an owner signs on, accepts an incident, sees a second one and finds the acceptance in the audit log", async ({
  page,
}, { outputDir }) => {
  test.slow();
  const agent = (line: string) => run(AGENT, [...line.split(" "), "--state", `${outputDir}/agent`]);
  const incidents = page.getByRole("list", { name: "Incidents" }).getByRole("link");
  let team = "";
  let lastLog = "";

  const measure = (instanceType: string, delay: number) =>
    withSlowTpm("Sign", delay, async (tpm) => {
      const flags = `--profile quick --only tpm.sign.ecdsa-p256 --tpm ${tpm} --instance-type ${instanceType}`;
      for (let done = 0; done < 3; done++) lastLog = await agent(`daemon --once ${flags}`);
    });
  const openTheIncident = async (headline: RegExp) => {
    await expect(async () => {
      await open(page, `${team}/incidents`);
      await expect(incidents).toHaveText([headline], { timeout: 2_000 });
    }).toPass({ timeout: 120_000 });
    await incidents.click();
  };

  await test.step("sign on, make a team and enrol a host", async () => {
    await open(page, "/teams");
    await expectAccessible(page);
    await signOn(page, "grace@example.org");
    await send(page, { "Team name": "Edge" }, "Create team");
    await expect(answerOn(page)).toContainText("No host is active yet");
    team = new URL(page.url()).pathname;
    await open(page, `${team}/enrol`);
    await send(page, { "Token name": "Racks" }, "Make token");
    await agent((await shownOnce(page)).replace("sudo trustbench-agent ", ""));
  });

  await test.step("the link in the daemon's log opens the private run", async () => {
    await measure("old", 40);
    await page.goto(/delivered: (\S+)/.exec(lastLog)?.[1] as string);
    await expect(page.getByRole("img", { name: /in time order/ }).locator("svg")).toBeVisible();
  });

  await test.step("accept a slower roll-out, and be told when the host slows again", async () => {
    await measure("new", 100);
    await openTheIncident(/^Instance type old to new/);
    const accepted = page.url();
    await confirm(page, "Accept as baseline");
    await measure("new", 250);
    await openTheIncident(/ECDSA P-256 signature \+\d+%/);
    expect(page.url()).not.toBe(accepted);

    await page.getByRole("link", { name: "Audit log" }).click();
    await page.getByLabel("Search").fill("accepted");
    await expect(rowsOf(page, "Changes")).toHaveText([/^Accepted.*Instance type old to new.*grace@example.org/]);
    await expectAccessible(page);
    const exported = await download(page, page.getByRole("link", { name: "Download CSV" }));
    expect(String(exported)).toContain("grace@example.org,,127.0.0.1,accept_incident");
    await rowsOf(page, "Changes").getByRole("link").click();
    await expect(page).toHaveURL(accepted);
  });

  await test.step("an invitation survives the visit to the provider", async () => {
    await open(page, `${team}/settings`);
    await send(page, { "E-mail address": "lin@example.org" }, "Invite");
    const invitation = await shownOnce(page);
    await page.context().clearCookies();
    await open(page, invitation);
    await signOn(page, "lin@example.org");
    await press(page, "Join the team");
    await page.getByRole("link", { name: "Edge", exact: true }).click();
    await expect(page.getByRole("navigation", { name: "Team" })).not.toContainText("Audit log");
  });
});

test("a refusal by the provider is shown, with a way to try again", async ({ page }) => {
  await open(page, "/sign-on?error=access_denied");
  await expect(answerOn(page)).toHaveText("The sign-on provider answered access_denied.");
  await expect(page.getByRole("button", { name: "Try again with Example ID" })).toBeVisible();
  await expectAccessible(page);
});
