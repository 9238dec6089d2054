import { button, call, expect, inDialog, link, region, test } from "./rig";
import { inspect } from "./rig/inspect";
import { expectPainted, paste, picture } from "./rig/picture";

const TITLE = "Round tax to the nearest cent";

test("a run asks, has its plan sent back and approved, and shows a screenshot", async ({
  page,
  team,
  yard,
}) => {
  await team.addShop();
  const verify = [
    { command: "sh test.sh", paths: ["*.sh"] },
    { command: "make docs", paths: ["docs/"] },
  ];
  await team.send("PUT", "/v1/repos/acme/shop", {
    ...(await team.get("/v1/repos/acme/shop")),
    name: undefined,
    verify,
  });
  await team.signIn(page, "runs");
  const shot = await picture(page);
  const { id: image } = await team.send("POST", "/v1/images", shot.buffer);
  const { model } = yard;
  model.script("Plan the work", [call("ask_question", { question: "Up or to even?" })], ["Round <b>up</b>."]);
  model.script("An earlier plan", ["Add **half a cent**."]);
  const mend = call("write_file", { path: "invoice.sh", content: "echo $((($1 * $2 + 50) / 100))\n" });
  model.script("Resolve the ticket", [mend], [`It rounds.\nScreenshot: ${image} The invoice`]);
  await team.postTicket({}, { human_gates: ["plan"], images: [image] });

  await expect(page.getByRole("row", { name: TITLE })).toContainText(/Asks: Up or to even\?.*Has a question/);
  await link(page, TITLE).click();
  await expect(region(page, "Question")).toContainText("Up or to even?");
  await expectPainted(page.getByRole("main"));
  await page.getByLabel("Your answer").fill("Up, like this.");
  await paste(page.getByLabel("Your answer"), shot);
  await inspect(page, "run-asking");
  await button(page, "Answer").click();
  await expectPainted(region(page, "Thread"));
  await expect(link(page, "Review")).toBeVisible();
  await expect(page.locator("[aria-current=step]")).toHaveText("Plan");

  await link(page, "Review").click();
  await expect(region(page, "Plan")).toContainText("Round <b>up</b>.");
  await page.getByLabel("Comment").fill("Say how.");
  await button(page, "Ask for changes").click();
  await link(page, "Next").click();
  await expect(region(page, "Plan").locator("strong")).toHaveText("half a cent");
  await button(page, "Approve").click();

  await link(page, "Next").click();
  await expectPainted(region(page, "The agent's account"), "The invoice");
  await expect(region(page, "Verdict")).toContainText(/were skipped.*make docs/);
});

test("a run that needs no change is a finding, and can be retried", async ({ page, team, yard }) => {
  await team.addShop();
  yard.model.script("Plan the work", [call("end_without_change", { reason: "It was fixed in `2.3`." })]);
  await team.postTicket({}, { human_gates: ["plan"] });
  await team.signIn(page);

  await expect(page.getByRole("listitem").filter({ hasText: TITLE })).toContainText("No change");
  await link(page, TITLE).click();
  await expect(region(page, "Finding")).toContainText("It was fixed in 2.3.");
  await expect(page.getByRole("alert")).toHaveCount(0);
  yard.model.script("Plan the work", ["Add half a cent."]);
  await button(page, "Retry").click();
  await inDialog(page, "Retry").click();

  await expect(link(page, "Review")).toBeVisible();
  await expect(region(page, "Finding")).toBeHidden();
});

test("a fork's pull request is handed over, and its proof is approved as a comment", async ({
  page,
  team,
}) => {
  (await team.addShop()).openFromAFork();
  await team.set({ external_actions: { comment: "approval" } });
  await team.signIn(page, "runs");

  await button(page, "Hand over a pull request").click();
  await page.getByLabel("Number").fill("7");
  await page.getByLabel("Job").selectOption("ci");
  await button(page, "Hand it over").click();

  await expect(page.getByRole("main")).toContainText(
    /handed over to get only its proof.*its branch is in a fork/,
  );
  await expect(region(page, "Verdict")).toContainText("Proven");
  await team.open(page, "approvals");
  await page.getByRole("link", { name: /^Comment on/ }).click();
  await expect(region(page, "Replies")).toContainText("Taskyard ran the checks");
});
