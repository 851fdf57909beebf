import { expectAccessible } from "./support/accessibility";
import { measurement, RYZEN, signedRun, submit } from "./support/runs";
import { expect, open, rowsOf, test } from "./support/test";

const TPM = { manufacturer: "AMD", vendor_string_hex: "414d4400", firmware: "3.57.0.5", transport: "resource-manager" };

test("a run's page counts its stalls and gives the longest", async ({ page, request }) => {
  const [steady, frozen] = [measurement("tpm.pcr-read", 3), measurement("tpm.unseal", 11)];
  frozen.samples_ns.push(822e6, 1328e6);
  const id = await submit(request, signedRun({ host: { cpu: RYZEN }, tpm: TPM, measurements: [steady, frozen] }));
  await open(page, `/runs/${id}`);
  await expect(page.locator("#stalls")).toContainText(/2\sstalls, the longest of 1\.33\ss/);
  await expect(rowsOf(page, "Stalls")).toHaveText([/^Unseal a secret21\.33\ss11\.0\sms$/]);
  await expectAccessible(page);
});
