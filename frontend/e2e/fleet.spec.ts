import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { Page } from "@playwright/test";
import { expectAccessible } from "./support/accessibility";
import { confirm, PASSWORD, press, send, shownOnce } from "./support/accounts";
import { AGENT, run, withSlowTpm } from "./support/programs";
import { answerOn, test as base, download, expect, open, rowsOf } from "./support/test";

const MARKUP = "<img src=x onerror=alert(1)>";
const HEADLINE = /^Instance type old to new: ECDSA P-256 signature \+\d+%.*1 host/;

interface Alert {
  type: string;
  title: string;
  url: string;
}

const test = base.extend<{ receiver: { url: string; alerts: Alert[] } }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  receiver: async ({}, use) => {
    const alerts: Alert[] = [];
    const server = createServer(async (request, response) => {
      alerts.push((await json(request)) as Alert);
      response.end();
    }).listen(0, "127.0.0.1");
    await once(server, "listening");
    await use({ url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/hook`, alerts });
    server.close();
  },
});

async function openTab(page: Page, name: string) {
  await page.getByRole("navigation", { name: "Team" }).getByRole("link", { name }).click();
  await expect(page.getByRole("heading", { level: 1 })).toContainText(name === "Overview" ? "Platform" : name);
}

test("a team enrols a host, and a roll-out that slows it is one incident and one alert", async ({ page, receiver }, {
  outputDir,
}) => {
  test.slow();
  const agent = (...args: string[]) => run(AGENT, [...args, "--state", `${outputDir}/agent`]);
  const incidents = page.getByRole("list", { name: "Incidents" }).getByRole("link");
  const alerted = () => receiver.alerts.filter(({ type }) => type !== "channel.test");

  await test.step("sign up and make a team", async () => {
    await open(page, "/sign-up");
    await expectAccessible(page);
    await send(page, { "Your name": "Ada", "E-mail address": "ada@example.org", Password: PASSWORD }, "Create account");
    await expect(page.getByLabel("Team name")).toBeVisible();
    await expectAccessible(page);
    await send(page, { "Team name": "Platform" }, "Create team");
    await expect(answerOn(page)).toContainText("No host is active yet");
  });

  await test.step("add a channel and test it", async () => {
    await openTab(page, "Alerts");
    await send(page, { "Channel name": "On call", URL: receiver.url }, "Add channel");
    expect(await shownOnce(page)).toMatch(/^whsec_/);
    await press(page, "Test On call");
    await expect(rowsOf(page, "Deliveries")).toContainText("delivered");
    await expectAccessible(page);
  });

  await test.step("enrol with the command that the page gives", async () => {
    await openTab(page, "Enrol");
    await send(page, { "Token name": "Racks" }, "Make token");
    const command = (await shownOnce(page)).replace("sudo trustbench-agent ", "");
    await agent(...command.split(" "), "--name", MARKUP, "--site", "=1+1");
    await expectAccessible(page);
  });

  await test.step("measure, then change a fact and the delay", async () => {
    for (const [instanceType, delay, runs] of [
      ["old", 50, 2],
      ["new", 150, 3],
    ] as const) {
      await withSlowTpm("Sign", delay, async (tpm) => {
        const measure = `daemon --once --profile quick --only tpm.sign.ecdsa-p256 --tpm ${tpm} --instance-type ${instanceType}`;
        for (let done = 0; done < runs; done++) await agent(...measure.split(" "));
      });
    }
    await expect.poll(alerted).toHaveLength(1);
    expect(alerted()[0]?.title).toMatch(HEADLINE);
    await openTab(page, "Overview");
    await page.reload();
    await expect(incidents).toHaveText([HEADLINE]);
    await expectAccessible(page);
  });

  await test.step("follow the alert to the host and a private run", async () => {
    await open(page, alerted()[0]?.url as string);
    await press(page, "Acknowledge");
    await expect(page.getByText("handled by")).toBeVisible();
    await expectAccessible(page);

    await page.getByRole("link", { name: MARKUP }).click();
    await expect(page.getByRole("heading", { level: 1 })).toHaveText(MARKUP);
    await expect(page.getByRole("img", { name: /run by run/ })).toContainText("Instance type new");
    await confirm(page, "Relabel", { rack: "r7" });
    await expect(page.locator(".eyebrow")).toHaveText("host · =1+1 · r7");
    await expectAccessible(page);

    await rowsOf(page, "Runs").first().getByRole("link").click();
    await expect(page.getByRole("img", { name: /in time order/ }).locator("svg")).toBeVisible();
    await expectAccessible(page);
    const id = new URL(page.url()).pathname.split("/").at(-1);
    expect((await page.request.get(`/api/v1/runs/${id}`)).status()).toBe(404);
  });

  await test.step("search the hosts and export them", async () => {
    await openTab(page, "Hosts");
    await page.getByLabel("Search").fill("r8");
    await expect(answerOn(page)).toHaveText("0 hosts match.");
    await page.getByLabel("Search").fill("r7");
    await expect(rowsOf(page, "Hosts")).toContainText([MARKUP]);
    expect(String(await download(page, page.getByRole("link", { name: "Download CSV" })))).toContain("'=1+1");
    await expectAccessible(page);
  });

  const owner = await page.context().cookies();
  await test.step("an invited viewer sees the fleet, and no control that changes it", async () => {
    await openTab(page, "API");
    await send(page, { "Token name": "Prometheus" }, "Make token");
    expect(await shownOnce(page)).toMatch(/^tbt_/);
    await expectAccessible(page);

    await openTab(page, "Settings");
    await page.getByLabel("Role").selectOption("viewer");
    await send(page, { "E-mail address": "vic@example.org" }, "Invite");
    const invitation = await shownOnce(page);
    await expectAccessible(page);

    await page.context().clearCookies();
    await open(page, invitation);
    await expectAccessible(page);
    await send(page, { "Your name": "Vic", Password: PASSWORD }, "Create account");
    await page.getByRole("link", { name: "Platform", exact: true }).click();
    await incidents.click();
    const buttons = page.getByRole("main").getByRole("button");
    await expect(rowsOf(page, "Effects")).toHaveCount(1);
    await expect(buttons).toHaveText([]);
    await page.getByRole("link", { name: MARKUP }).click();
    await expect(buttons).toHaveText(["Save SVG", "Save PNG"]);
    await openTab(page, "Alerts");
    await expect(buttons).toHaveText([]);
    await openTab(page, "Settings");
    await expect(buttons).toHaveText(["Leave"]);
  });

  await test.step("the owner accepts the new level", async () => {
    await page.context().addCookies(owner);
    await open(page, alerted()[0]?.url as string);
    await confirm(page, "Accept as baseline");
    await openTab(page, "Incidents");
    await expect(answerOn(page)).toContainText("No incident is");
    await page.getByRole("radio", { name: "All" }).click();
    await expect(incidents).toHaveText([HEADLINE]);
    await expectAccessible(page);
    await openTab(page, "Overview");
    await expect(answerOn(page)).toContainText("All clear", { timeout: 20_000 });
  });

  await test.step("and takes that back", async () => {
    await open(page, alerted()[0]?.url as string);
    await confirm(page, "Undo accept");
    await openTab(page, "Overview");
    await expect(answerOn(page)).toHaveText("Not clear. 1 incident open.");
    await expect(page.getByRole("list", { name: "Not vouched for" })).toContainText("in an open incident", {
      timeout: 20_000,
    });
    await expectAccessible(page);
    const steps = ["opened", "acknowledged", "accepted", "reopened"].map((step) => `incident.${step}`);
    await expect.poll(() => alerted().map(({ type }) => type)).toEqual(steps);
  });

  await test.step("the owner limits retention and deletes the host", async () => {
    await openTab(page, "Settings");
    await confirm(page, "Drop old samples", { "Days to keep samples": "90" });
    await expect(page.getByText(/After 90.days/)).toBeVisible();
    await openTab(page, "Hosts");
    await page.getByRole("link", { name: MARKUP }).click();
    await confirm(page, "Delete");
    await expect(answerOn(page)).toHaveText("0 hosts are active.");
  });
});
