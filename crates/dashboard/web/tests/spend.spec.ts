import { text } from "node:stream/consumers";
import { button, expect, gate, inDialog, region, test } from "./rig";

test("spend is shown live, by day, agent and model, and as CSV", async ({ page, team, yard }) => {
  const turn = gate();
  yard.model.script("In flight", [turn.opened, "Landed."]);
  await team.file("One");
  await team.file("Two", { assigned_to: "developer" });
  await team.signIn(page, "spend");
  const month = region(page, "This month");
  await expect(month).toContainText("in flight$0.00");

  await team.send("POST", "/v1/tasks", { title: "In flight", assigned_to: "developer" });
  await expect(month).toContainText(/Spent this month\$0\.04Held for calls in flight\$1\.\d\d/);
  turn.open();

  await expect(month).toContainText(
    "$0.06Held for calls in flight$0.00Unconfirmed$0.00Left of $100.00$99.94",
  );
  await expect(region(page, "By day").getByRole("listitem").last()).toContainText("$0.06");
  await expect(region(page, "By agent").getByRole("listitem")).toHaveText([
    "developer$0.04",
    "assistant$0.02",
  ]);
  await expect(region(page, "By model").getByRole("listitem")).toHaveText(["local/scripted$0.06"]);
  const download = page.waitForEvent("download");
  await button(page, "Download CSV").click();
  expect(await text(await (await download).createReadStream())).toMatch(
    /^day,agent,.*\n.*developer,local,scripted,2,.*,0\.04000000,/ms,
  );
  await page.getByLabel("Period").selectOption("last_month");
  await expect(region(page, "By agent")).toContainText("Nothing was spent");
});

test("a call without usage counts at its worst case until it is settled", async ({ page, team }) => {
  await team.file("Answer without usage");
  await team.signIn(page);
  await expect(region(page, "Ended")).toContainText(/(\$1\.\d\d) \(\1 unconfirmed\)/);

  await team.open(page, "spend");
  await region(page, "Unconfirmed calls").getByRole("button", { name: "Settle" }).click();
  await page.getByLabel("What it cost").fill("0.25");
  await inDialog(page, "Settle").click();
  await expect(region(page, "Unconfirmed calls")).toBeHidden();
  await expect(region(page, "By day")).toContainText("$0.25 in this period");
  await expect(region(page, "By task")).toContainText("Answer without usage1$0.25");
});
