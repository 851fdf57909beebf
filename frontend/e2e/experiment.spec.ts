import { expectAccessible } from "./support/accessibility";
import { measurement, RYZEN, signedRun, submit } from "./support/runs";
import { expect, open, rowsOf, test } from "./support/test";

test("a custom run's page has its label and every series that was asked for", async ({ page, request }) => {
  const measurements = [1, 3].flatMap((concurrency) =>
    [
      measurement("tls.single", 1, { bytes: 3072, concurrency }),
      measurement("tls.nested", 4, { bytes: 3072, concurrency }),
    ].map((one) => ({ ...one, custom: true })),
  );
  const label = "<b>a&b_1%</b>";
  await open(page, `/runs/${await submit(request, signedRun({ host: { cpu: RYZEN }, label, measurements }))}`);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(label);
  await expect(page.getByText("count on no leaderboard")).toBeVisible();
  await expect(rowsOf(page, "Measurements").filter({ hasText: "custom" })).toHaveCount(4);
  await expect(rowsOf(page, "Single against nested TLS")).toHaveText([/75%/, /75%/]);
  await expectAccessible(page);
});
