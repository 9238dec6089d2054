import { button, call, expect, inDialog, link, region, test } from "./rig";
import { helpDesk } from "./rig/squad";

test("a squad is installed, given its secret, steered, dispatched and removed", async ({ page, team }) => {
  async function install(buffer: Buffer) {
    await page
      .getByLabel("Bundle")
      .setInputFiles({ name: "desk.tar.gz", mimeType: "application/gzip", buffer });
    await inDialog(page, "Install").click();
  }
  await team.signIn(page, "squads");
  await button(page, "Install a squad").click();
  await install(helpDesk(team, { "crons/jobs.json": "{" }));
  await expect(page.getByRole("list", { name: "Faults" })).toContainText("crons/jobs.json");
  await install(helpDesk(team));
  await expect(region(page, "Conversation")).toContainText("Done.");
  await team.open(page, "squads/help-desk");

  const job = page.getByRole("row", { name: /sum-up/ });
  await expect(job).toContainText("Held");
  await button(page, "Set").click();
  await page.getByLabel("Value").fill("help@example.com");

  await inDialog(page, "Store").click();
  await button(page, "Run now").click();
  await expect(job).toContainText(/in \d+ .*Completed/);
  await job.getByRole("button", { name: "Pause" }).click();
  await expect(job).toContainText("Paused");
  expect((await team.get("/v1/secrets")).items[0].plain).toBe(true);

  await team.open(page, "catalogue");
  await page.getByRole("article", { name: "desk.answer" }).getByRole("button").click();
  await page.getByLabel("ticket (required)").fill("7");
  await page.getByLabel(/^customer/).fill('{"plan": "pro"}');
  await inDialog(page, "Dispatch").click();
  await expect(page.getByRole("complementary")).toContainText("desk.answer of help-desk");
  const task = await team.get(`/v1/tasks/${page.url().split("/").pop()}?wait=60`);
  expect(task.input).toEqual({ ticket: 7, tone: "warm", customer: { plan: "pro" } });

  await link(page, "help-desk").click();
  await button(page, "Remove").click();
  await inDialog(page, "Remove").click();
  await expect(page.getByText("No squad is installed")).toBeVisible();
});

test("a note is written and found, and an edit does not overwrite another's", async ({ page, team }) => {
  await (await team.colleague("member")).signIn(page, "memory");
  await button(page, "New note").click();
  await page.getByLabel("Key").fill("deploys/rollback");
  await page.getByLabel("Content").fill("Roll back <b>first</b>.");
  await inDialog(page, "Save").click();

  await button(page, "Edit").click();
  await page.getByLabel("Content").fill("Mine.");
  await team.send("PUT", "/v1/memory/deploys%2Frollback", { content: "Page the operator." });
  await expect(page.getByText("Version 2")).toBeVisible();
  await inDialog(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText("Somebody has changed");
  await inDialog(page, "Close").click();
  await link(page, "Version 1").click();
  await expect(region(page, "Note")).toContainText("Roll back <b>first</b>.");

  await link(page, "Notes").click();
  await page.getByRole("searchbox").fill("operators");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("columnheader", { name: "Shelf" })).toBeVisible();
  await link(page, "deploys/rollback").click();
  await button(page, "Delete").click();
  await team.send("PUT", "/v1/memory/deploys%2Frollback", { content: "Saved meanwhile." });
  await expect(page.getByText("Version 3")).toBeAttached();
  await inDialog(page, "Delete").click();
  await expect(page.getByRole("alert")).toContainText("Somebody has changed");
  await inDialog(page, "Delete").click();
  await expect(page.getByText("This shelf is empty.")).toBeVisible();
});

test("a task shows its plan and its whole tree, and takes the answer to a question in it", async ({
  page,
  team,
}) => {
  const task = await team.delegate();
  await team.signIn(page, `tasks/${task.id}`);
  const tree = region(page, "Children");
  await expect(region(page, "Plan")).toContainText("Have the page writtenDone");
  await expect(tree.getByRole("link")).toHaveText(["Write the pricing page", "Check the prices"]);
  await expect(region(page, "Question")).toContainText("Which currency?");

  await link(page, "The task that asks").click();
  await expect(region(page, "Delegation").getByRole("link")).toHaveCount(3);
  await page.goBack();
  await expect(tree).toBeVisible();
  await page.getByLabel("Your answer").fill("Euros.");
  await button(page, "Answer").click();

  await expect(tree.getByText("Completed")).toHaveCount(2);
});

test("a question is answered in a chat", async ({ page, team, yard }) => {
  await team.send("PUT", "/v1/agents/asker", { system_prompt: "Ask.", tools: ["update_task_status"] });
  const ask = call("update_task_status", { status: "needs_input", blocked_on: "Which day?" });
  yard.model.script("Book a room", [ask], ["Booked."]);
  const { id } = await team.send("POST", "/v1/sessions", { agent: "asker" });
  await team.send("POST", `/v1/sessions/${id}/turns`, { text: "Book a room" });
  await team.signIn(page, `chat/${id}`);

  await page.getByLabel("Your answer").fill("Next Monday.");
  await button(page, "Answer").click();

  await expect(region(page, "Conversation")).toContainText("Booked.");
  expect(yard.model.asked.at(-1)).toContain("Next Monday.");
});

test("a consolidation shows what it archived, and is undone", async ({ page, team, yard }) => {
  await team.send("PUT", "/v1/agents/keeper", {
    system_prompt: "Keep.",
    level: "senior",
    tools: ["save_memory"],
  });
  yard.model.script(
    "Learn twice",
    ["one", "two"].map((key) => call("save_memory", { key, content: "We ship daily." })),
  );
  await team.file("Learn twice", { assigned_to: "keeper" });
  const { id } = await team.send("POST", "/v1/schedules/memory.consolidate/run?wait=60");
  await team.signIn(page, `tasks/${id}`);
  await expect(page.getByRole("row", { name: /^one/ })).toContainText("Archived");
  await button(page, "Undo").click();
  await expect(page.getByText("Restored 2 notes.")).toBeVisible();
  expect((await team.get("/v1/memory")).items).toHaveLength(2);
});
