import { button, call, expect, link, PHONE, region, test } from "./rig";

test("approvals are worked through by keyboard alone", async ({ page, team, yard }) => {
  await team.set({
    autonomy: { level: "supervised" },
    approval_timeout: { policy: "deny", timeout_seconds: 7200 },
  });
  const commands = ["echo first", "echo second", "echo third"];
  for (const command of commands) {
    yard.model.script(`Run ${command}`, [call("run_command", { command })]);
    await team.file(`Run ${command}`);
  }
  await team.signIn(page, "approvals");
  const detail = page.getByRole("article", { name: "Approval" });
  const next = async (command: string, waiting: number) => {
    await expect(page.getByRole("listitem")).toHaveCount(waiting);
    await page.keyboard.press("j");
    await expect(detail.locator("pre")).toHaveText(command);
  };

  await next("echo first", 3);
  await expect(detail).toContainText(/Medium risk.*1 h left/);
  await page.keyboard.press("a");
  await page.keyboard.press("Enter");
  await next("echo second", 2);
  await page.keyboard.press("r");
  await page.keyboard.press("Enter");
  await next("echo third", 1);
  await page.keyboard.press("c");
  await page.keyboard.type("rather a jar");
  await page.keyboard.press("Control+Enter");

  await expect(detail).toContainText("Changes requested by adminrather a jar");
  await link(page, "Decided").click();
  await expect(page.getByRole("listitem")).toHaveText([
    /third.*Changes requested/,
    /second.*Rejected/,
    /first.*Approved/,
  ]);
});

test("a push is judged on a phone, and its run ends in a merged pull request", async ({ page, team }) => {
  await page.setViewportSize(PHONE);
  const forge = await team.addShop();
  const run = await team.postTicket({}, { human_gates: ["before-dev"] });
  await team.signIn(page);
  await link(page, "Review").click();
  await expect(page.getByText("Halves are rounded up")).toBeVisible();
  await expect(button(page, "Ask for changes")).toHaveCount(0);
  await button(page, "Approve").click();

  await link(page, "Next").click();
  await expect(region(page, "Verdict")).toContainText(/Proven.*goes by exit codes/);
  await expect(region(page, "The agent's account")).toContainText("nothing has checked");
  await expect(region(page, "Checks")).toContainText(/sh test.sh.*failed on the base.*Passed/);
  await expect(region(page, "Review")).toContainText("Met Halves are rounded up");
  await expect(page.getByText("+echo $(((cents * percent + 50) / 100))")).toBeAttached();
  await expect(
    page.getByText((await team.get(`/v1/loop-runs/${run.id}`)).commit, { exact: true }),
  ).toBeVisible();
  await expect(button(page, "Approve")).toBeInViewport();
  await button(page, "Approve").click();

  await link(page, "Runs").click();
  await expect(link(page, "#7")).toHaveAttribute("href", /\/pull\/7$/);
  await link(page, "Round tax to the nearest cent").click();
  await expect(region(page, "Stages").getByRole("link")).toHaveText([
    /^Plan/,
    /^Develop/,
    /^Verify/,
    /^Review/,
    /^Publish/,
  ]);
  await expect(page.getByText("CI green")).toBeVisible();
  forge.isMerged = true;
  await expect(page.getByRole("main").getByRole("status").first()).toHaveText("Done");

  await link(page, "Runs").click();
  await link(page, "Overview").click();
  await expect(page.getByRole("row", { name: "acme/shop" }).getByRole("cell")).toHaveText([
    /^\d{4}-/,
    "acme/shop",
    "1",
    "1",
    "1",
    "0",
    /\d s/,
    /\d s/,
    "$0.08",
  ]);

  await link(page, "Spend").click();
  await expect(region(page, "Cost per merged pull request")).toContainText("Merged1Each, on average$0.08");
});

test("whoever may not approve their own work is offered only the other choices", async ({
  page,
  team,
  yard,
}) => {
  await team.set({ autonomy: { level: "supervised" }, approvals: { requester_may_approve: false } });
  yard.model.script("My own", [call("run_command", { command: "true" })]);
  const task = await team.file("My own");

  await team.signIn(page, `approvals/${task.waiting_on.approval_id}`);

  await expect(page.getByRole("form").getByRole("button")).toHaveText(["Ask for changes", "Reject"]);
});

test("an approval says when its diff is cut short, and leads to the whole", async ({ page, team, yard }) => {
  await team.addShop();
  const command = "echo 'echo 190' > invoice.sh; seq 30000 > numbers; echo the-end > zzz";
  yard.model.script("Resolve the ticket", [call("run_command", { command })]);
  const run = await team.postTicket();
  await team.signIn(page, `approvals/${run.waiting_on.approval_id}`);

  await expect(page.getByText("only the start of the diff")).toBeVisible();
  await expect(page.locator("pre", { hasText: "zzz" })).toBeVisible();
  await link(page, "The run's changes").click();
  await page.getByText("zzz", { exact: true }).click();

  await expect(page.getByText("+the-end")).toBeVisible();
});
