import { button, call, expect, gate, inDialog, link, PHONE, region, test } from "./rig";
import { inspect } from "./rig/inspect";

test("a backtest is quoted, followed to its report, and its case kept", async ({ page, team }) => {
  const forge = await team.addShop();
  forge.commit("Round <b>halves</b> up", {
    "invoice.sh": "echo $((($1 * $2 + 50) / 100))\n",
    "test.sh": '[ "$(sh invoice.sh 999 19)" = 190 ] && [ "$(sh invoice.sh 50 1)" = 1 ]\n',
  });
  const reviewing = gate();
  const review = call("submit_review", { approved: true, findings: "It rounds.", criteria: [] });
  team.yard.model.script("Review the change", [reviewing.opened, review]);
  await team.signIn(page, "backtests");

  await button(page, "New backtest").click();
  await page.getByLabel("Latest changes").fill("1");
  await page.getByLabel("Models").fill("nowhere/scripted");
  await page.getByLabel("shell").check();
  await page.getByLabel("Budget").fill("3");
  await inDialog(page, "Get a quote").click();
  await expect(page.getByRole("alert")).toContainText("nowhere");
  await page.getByLabel("Models").fill("local/scripted");
  await inDialog(page, "Get a quote").click();
  await expect(region(page, "Quote")).toContainText(/at most \$3.00.*2 runs/);
  await inDialog(page, "Start the backtest").click();

  await expect(region(page, "Progress")).toContainText("1 kept, 0 dropped");
  await expect(region(page, "Cases")).toContainText(/give the answer away.*Round <b>halves<\/b> up.*Running/);
  reviewing.open();
  await expect(region(page, "Comparisons")).toContainText(
    "local/scripted alone resolved 1, and shell alone 0. That could be chance",
  );
  await expect(region(page, "Contestants")).toContainText("local/scripted1 of 121% to 100%");
  await page.getByText("Compare with the real change").click();
  await expect(region(page, "The change by local/scripted")).toContainText("cents * percent + 50");
  await expect(region(page, "The real change")).toContainText("$1 * $2 + 50");
  await page.setViewportSize(PHONE);
  await inspect(page, "phone-backtest");

  await button(page, "Keep the cases").click();
  await inDialog(page, "Keep").click();
  await link(page, "1 case").click();
  await expect(page.getByRole("row", { name: "change-" })).toContainText("Round <b>halves</b> up");
});
