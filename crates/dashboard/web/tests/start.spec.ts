import { button, call, expect, inDialog, link, region, test } from "./rig";
import { Forge } from "./rig/forge";
import { inspect } from "./rig/inspect";

test("an empty tenant is led to a reviewed branch, and asks for a change on a line of its diff", async ({
  page,
  team,
  yard,
}) => {
  const forge = new Forge(`${yard.folder}/${team.id}`);
  forge.commit("Say how it is tested", { Makefile: "test:\n\tsh test.sh\n" });
  const url = `${await forge.serve()}/acme/shop`;
  const write = (content: string) => [call("write_file", { path: "invoice.sh", content })];
  const { model } = yard;
  model.script(
    "Resolve the ticket",
    write("echo 190\n"),
    ["It gives 190."],
    write("echo $((($1 * $2 + 50) / 100))\n"),
    ["It rounds now."],
  );
  model.script("Review the change", [
    call("submit_review", { approved: true, findings: "Fine.", criteria: [] }),
  ]);
  await team.signIn(page);
  await link(page, "Start with a repository").click();

  await page.getByText("Use another").click();
  await page.getByLabel("Service", { exact: false }).first().selectOption("Another");
  await page.getByLabel(/^Address/).fill(await model.serve());
  await page.getByLabel(/^Model/).fill("ours");
  await page.getByLabel("Input price").fill("10");
  await page.getByLabel("Output price").fill("100");
  await button(page, "Use this model").click();
  await expect(region(page, "A model")).toContainText("Agents use ours");

  await page.getByLabel(/^URL/).fill(url);
  await page.getByLabel(/^Token/).fill("the-forges-token");
  await button(page, "Add the repository").click();
  const command = page.getByRole("textbox", { name: "Command", exact: true });
  await expect(command).toHaveValue("make test");
  await command.fill("while sleep 0.2; do echo Still testing; done");
  await button(page, "Save and check").click();
  await expect(page.locator(".live")).toContainText("Still testing");
  await button(page, "Cancel").click();
  await inDialog(page, "Cancel the task").click();
  await command.fill("sh test.sh");
  await button(page, "Save and check").click();
  await expect(region(page, "Check")).toContainText("sh test.sh failed");
  await inspect(page, "start-checked");

  await button(page, "Switch runs on").click();
  await page.getByLabel("Title").fill("Round the tax");
  await button(page, "Start the run").click();
  await button(page, "Approve").click();
  await expect(region(page, "Verdict")).toContainText("Proven");
  await expect(page.getByRole("list", { name: "Progress" })).not.toContainText("Pull request");
  await button(page, "Write about invoice.sh, line 1").click();
  await page.keyboard.type("Work it out.");
  await page.reload();
  await expect(page.getByRole("textbox", { name: "About invoice.sh, line 1" })).toHaveValue("Work it out.");
  await inspect(page, "run-commented");
  await button(page, "Ask for changes").click();

  await expect(region(page, "Decisions")).toContainText(
    /Changes requested.*invoice.sh, line 1:.*echo 190.*Work it out/s,
  );
  await expect(page.getByText("+echo $((($1 * $2 + 50) / 100))")).toBeVisible();
  await expect(region(page, "The agent's account")).toContainText("It rounds now.");
  expect(model.asked.some((asked) => asked.includes("Work it out."))).toBe(true);
  await button(page, "Approve").click();
  await expect(page.getByRole("main").getByRole("status").first()).toHaveText("Done");
  expect(forge.git("log", "--branches=taskyard/*", "-1", "--patch")).toContain("$1 * $2 + 50");

  await team.open(page, "?type=repo_check");
  await expect(region(page, "Ended").locator(".badge")).toHaveText([
    "Did not pass",
    "Cancelled",
    "Did not pass",
  ]);
  await team.open(page, "runs");
  await button(page, "New run").click();
  await expect(page.getByRole("dialog").getByLabel("Repository")).toHaveValue("acme/shop");
});
