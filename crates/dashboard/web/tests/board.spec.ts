import { button, call, expect, gate, link, region, test } from "./rig";

test("cards move between live columns, and say why they wait", async ({ page, team, yard }) => {
  const turn = gate();
  await team.set({ autonomy: { level: "supervised" } });
  yard.model.script("Move along", [turn.opened, call("run_command", { command: "echo moved" })]);
  await team.file("Long ago");
  await team.signIn(page);
  await expect(page.getByRole("heading", { level: 2 }).first()).toContainText("Needs a person");

  const { id } = await team.send("POST", "/v1/tasks", { title: "Move along" });
  await team.send("POST", "/v1/tasks", { title: "Come after", dependencies: [id] });

  await expect(region(page, "Working")).toContainText("Move along");
  await expect(region(page, "Waiting")).toContainText(/Come after.*Waiting for a task\d+ s.*Move along/);
  turn.open();
  await expect(region(page, "Needs a person")).toContainText(/Move along.*Needs approval\d+ s.*echo moved/);
  await expect(page).toHaveTitle("(1) Board · Taskyard");
  await team.send("POST", `/v1/tasks/${id}/cancel`);
  await expect(region(page, "Ended").getByRole("listitem")).toHaveCount(3);
});

test("the form says what the server refused, and keeps what was typed", async ({ page, team }) => {
  await team.file("Long ago");
  await team.set({ budget: { per_task_limit: 2 } });
  await (await team.colleague("member")).signIn(page);
  await expect(link(page, "Long ago")).toBeVisible();

  await page.keyboard.press("n");
  await page.getByLabel("Title").fill("Costly");
  await page.getByLabel("Budget").fill("50");
  await button(page, "File the task").click();
  await expect(page.getByRole("alert").getByRole("link")).toHaveAttribute("href", "#/settings/budgets");
  await expect(page.getByLabel("Budget")).toBeFocused();
  await page.getByLabel("Budget").fill("1");
  await expect(page.getByRole("alert")).toBeHidden();
  await page.getByRole("dialog").getByLabel("Priority").selectOption("critical");
  await page.getByRole("dialog").getByLabel("Agent").selectOption("developer");
  await button(page, "File the task").click();

  await expect(page.getByRole("complementary")).toContainText("AgentdeveloperPriorityCritical");
});

test("with 10,000 tasks the board draws one page, and finds any of them", async ({ page, team }) => {
  const file = (title: string, more = {}) =>
    team.send("POST", "/v1/tasks", { title, assigned_to: null, ...more });
  await file("Überweisung prüfen", { priority: "high" });
  const filers = Array.from({ length: 99 }, async (_, filer) => {
    for (let n = 0; n < 101; n++) await file(`Chore ${filer}.${n}`);
  });
  await Promise.all(filers);
  await team.signIn(page);
  const cards = region(page, "Needs a person").getByRole("listitem");

  await expect(page.getByRole("heading", { name: "Needs a person 10,000" })).toBeVisible();
  await expect(cards).toHaveCount(30);
  await button(page, "Show more").click();
  await expect(cards).toHaveCount(60);

  await page.getByLabel("Search").fill("PRÜFEN über");
  await expect(cards).toHaveText([/Überweisung/]);
  await page.getByLabel("Search").clear();
  await page.getByLabel("Priority").selectOption("high");
  await expect(page).toHaveURL(/#\/\?priority=high$/);
  await page.reload();
  await expect(page.getByRole("heading", { name: "Needs a person 1", exact: true })).toBeVisible();
});
