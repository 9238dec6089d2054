import { button, call, countSockets, expect, gate, inDialog, link, region, test } from "./rig";

test("an empty tenant files its first task, watches it live, and approves its command", async ({
  page,
  team,
  yard,
}) => {
  const [start, rest] = [gate(), gate()];
  await team.set({ autonomy: { level: "supervised" } });
  yard.model.script(
    "Greet the world",
    [
      start.opened,
      "I will write ",
      rest.opened,
      "a **greeting**.",
      call("run_command", { command: "echo hello | tee greeting" }),
    ],
    ["All done."],
  );
  const sockets = await countSockets(page);
  await page.goto((await team.send("POST", "/v1/sign-in/links")).url);
  await expect(page.getByRole("heading", { name: "Welcome to Taskyard" })).toBeVisible();

  await page.getByLabel("Title").fill("Greet the world");
  await page.getByLabel("Budget").fill("3");
  await button(page, "File the task").click();
  // The feed, and the task's live text.
  await expect.poll(sockets).toBe(2);
  start.open();

  const transcript = region(page, "Transcript");
  await expect(transcript).toContainText("I will write");
  await expect(transcript).not.toContainText("greeting");
  await link(page, "Changes").click();
  await link(page, "Work").click();
  await expect(transcript).toContainText("I will write");
  rest.open();
  await link(page, "Review").click();
  await expect(page.locator("pre")).toHaveText("echo hello | tee greeting");
  await button(page, "Approve").click();
  await expect(page.getByText("Approved by admin")).toBeVisible();

  await link(page, "Greet the world").click();
  await expect(page.getByText("Completed")).toBeVisible();
  await expect(page.getByRole("complementary")).toContainText(/Cost\$0\.04.*Budget\$3\.00/);
  const turn = transcript.getByRole("article").first();
  await expect(turn).toContainText(/\$0\.02.*Approved by admin/s);
  await expect(turn.locator("strong", { hasText: "greeting" })).toBeVisible();
  await turn.getByText("run_command").click();
  await expect(turn.locator("pre").last()).toContainText("hello");
  await link(page, "Changes").click();
  await page.reload();
  await expect(page.getByText("+hello")).toBeVisible();
});

test("a task is answered, paused, resumed, cancelled and reopened", async ({ page, team, yard }) => {
  const turn = gate();
  yard.model.script("Take long", [turn.opened, call("git_status")], [gate().opened]);
  const { id } = await team.send("POST", "/v1/tasks", { title: "Take long" });
  await team.signIn(page, `tasks/${id}`);
  const status = page.getByRole("main").getByRole("status").first();
  await expect(status).toHaveText("In progress");

  await page.getByLabel("Reply").fill("Mind the *tests*");
  await button(page, "Send").click();
  await expect(region(page, "Thread").locator("em")).toHaveText("tests");
  await expect(page.getByLabel("Reply")).toBeEmpty();
  await button(page, "Pause").click();
  await expect.poll(async () => (await team.get(`/v1/tasks/${id}`)).paused).toBe(true);
  turn.open();
  await expect(status).toHaveText("Paused");
  await button(page, "Resume").click();
  await expect.poll(() => yard.model.asked.some((asked) => asked.includes("Mind the"))).toBe(true);

  await button(page, "Cancel").click();
  await inDialog(page, "Cancel the task").click();
  await expect(status).toHaveText("Cancelled");
  yard.model.script("Take long", [], ["Short, this time."]);
  await button(page, "Reopen").click();
  await inDialog(page, "Reopen").click();

  await expect(status).toHaveText("Completed");
  await expect(region(page, "Transcript")).toContainText("Short, this time.");
});

test("a task shows its children, and a long transcript whole", async ({ page, team, yard }) => {
  const rounds = Array.from({ length: 30 }, (_, n) => [call("read_file", { path: `file-${n}` })]);
  yard.model.script("The child", ...rounds, ["The last word."]);
  const parent = await team.file("The parent", { assigned_to: null });
  await team.signIn(page, `tasks/${parent.id}`);

  await team.send("POST", "/v1/tasks", { title: "The child", parent_id: parent.id });
  await region(page, "Children").getByRole("link").click();

  await expect(page.getByText("The last word.")).toBeVisible();
  await expect(region(page, "Transcript").getByRole("article")).toHaveCount(31);

  await team.open(page, "?q=child");
  await expect(region(page, "Ended")).toContainText("The child");
});

test("a task that failed for its budget gets more, and what was typed outlasts a sign-in", async ({
  page,
  team,
}) => {
  await team.set({ budget: { on_exceed: "fail" } });
  const { id } = await team.file("Too dear", { budget_usd: 0.001 });
  await team.signIn(page, `tasks/${id}`);
  await page.getByLabel("Reply").fill("Half a thought");
  await page.evaluate(() => localStorage.setItem("taskyard.token", "expired"));
  await page.reload();
  await page.getByLabel("API key").fill(team.key);
  await button(page, "Sign in").click();
  await expect(page.getByLabel("Reply")).toHaveValue("Half a thought");
  await button(page, "Discard that").click();
  await expect(page.getByLabel("Reply")).toBeEmpty();

  await button(page, "Reopen").click();
  await page.getByLabel("New budget").fill("3");
  await inDialog(page, "Reopen").click();
  await expect(page.getByRole("main").getByRole("status").first()).toHaveText("Completed");
});
