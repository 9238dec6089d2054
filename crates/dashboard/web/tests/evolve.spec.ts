import { button, call, expect, gate, inDialog, link, PHONE, region, test } from "./rig";
import { inspect } from "./rig/inspect";

test("a task is forked and compared, and an executor's start is approved", async ({ page, team }) => {
  const write = (path: string) => [call("write_file", { path, content: "text\n" })];
  team.yard.model.script("Count", write("one"), write("two"), ["Both are there."]);
  const task = await team.file("Count");
  team.yard.model.script("Count", [], write("three"), ["Another way."]);
  await team.signIn(page, `tasks/${task.id}`);

  await button(page, "Fork after step 1").click();
  await page.getByLabel("Hint").fill("Skip two.");
  await inDialog(page, "Fork").click();
  await expect(region(page, "Transcript").getByRole("article").first()).toContainText(
    "kept from the original",
  );
  await link(page, "Comparison").click();

  await expect(region(page, "Fork")).toContainText(
    /Own cost\$0.04Inherited cost\$0.02.*Another way.*one.*three/,
  );
  await expect(region(page, "Original")).toContainText(/Own cost\$0.06.*Both are there.*one.*two/);
  expect(team.yard.model.asked.at(-1)).toContain("Skip two.");
  await link(page, "Original").click();
  await expect(region(page, "Forks")).toContainText("After step 1");

  await team.set({ autonomy: { level: "supervised" } });
  await team.open(page, "?new=task");
  await page.getByLabel("Title").fill("Work outside");
  await page.getByLabel("Executor").selectOption("shell");
  await button(page, "File the task").click();
  await expect(page.getByRole("complementary")).toContainText("Executorshell");
  await link(page, "Review").click();
  await expect(page.getByRole("article")).toContainText(
    /start of the executor shell.*echo Written from outside/s,
  );
});

test("a goal is kept, held by evolve's stop, run, and saved as a case", async ({ page, team }) => {
  await team.addShop();
  await team.signIn(page, "goals");
  await link(page, "New goal").click();
  await page.getByLabel("Name").fill("tax");
  await page.getByLabel("Title").fill("Round the tax");
  await page.getByLabel("Repository").selectOption("acme/shop");
  await inDialog(page, "Save").click();
  const row = page.getByRole("row", { name: "Round the tax" });
  await expect(row).toContainText("Due");

  await button(page, "Stop evolve").click();
  await inDialog(page, "Stop").click();
  await expect(page.getByText("Evolve is stopped")).toBeVisible();
  await button(page, "Run now").click();
  await expect(row.getByRole("alert")).toContainText("has stopped evolve");
  await button(page, "Let evolve go on").click();
  await expect(page.getByText("Evolve is stopped")).toBeHidden();
  await button(page, "Run now").click();
  await expect(row).toContainText(/Not due.*Needs approval/);

  await row.getByRole("link", { name: /now|ago/ }).click();
  await button(page, "Cancel").click();
  await inDialog(page, "Cancel the task").click();
  await button(page, "Save as case").click();
  await page.getByLabel("Name").fill("rounding");
  await page.getByLabel("Held out").check();
  await inDialog(page, "Save").click();
  await expect(page.getByRole("row", { name: "rounding" })).toContainText(/developer.*Round the tax.*Yes/s);
});

test("a round's winner is promoted on its evidence, and rolled back", async ({ page, team }) => {
  const commit = (await team.addShop()).git("rev-parse", "HEAD");
  const kept = {
    recovery_hints: [{ when: "denied", hint: "Ask." }],
    tool_descriptions: { write_file: "Be brief." },
  };
  await team.send("PUT", "/v1/agents/solver", { system_prompt: "Solve.", tools: ["write_file"], ...kept });
  for (const number of [0, 1, 2, 3, 4, 5]) {
    const riddle = {
      agent: "solver",
      repo: "acme/shop",
      commit,
      brief: "A riddle",
      check: ["test -f answer"],
    };
    await team.send("PUT", `/v1/cases/c${number}`, { ...riddle, held_out: number === 0 });
  }
  // The parent fails every case. The agent gets its script while the proposer is thinking.
  const { model } = team.yard;
  const [thinking, addition] = [gate(), "Be <b>very</b> **careful**."];
  const candidates = [{ cause: "verification_failed", edit: { part: "prompt", old: "", new: addition } }];
  model.script("## The harness", [thinking.opened, JSON.stringify({ candidates })]);
  await team.signIn(page, "bank/solver");

  await button(page, "Start a round").click();
  await page.getByLabel("Candidates").selectOption("1");
  await inDialog(page, "Start").click();
  await expect.poll(() => model.asked.at(-1), { intervals: [100] }).toContain("## The harness");
  model.script("A riddle", [call("write_file", { path: "answer", content: "42" })]);
  thinking.open();

  await page.setViewportSize(PHONE);
  await expect(region(page, "Candidate 1")).toContainText("Won, as version 2");
  await inspect(page, "phone-round");
  await link(page, "Review").click();
  const approval = page.getByRole("article");
  await expect(approval).toContainText(addition);
  await expect(approval).toContainText(/5 won, 0 lost.*p = 0.0313/);
  await inspect(page, "phone-approval-promotion");
  await link(page, "solver").click();
  await expect(region(page, "Version 1")).toContainText("Live");
  const [{ id }] = (await team.get("/v1/approvals?status=pending")).items;
  await team.send("POST", `/v1/approvals/${id}/approve`, {});
  await expect(region(page, "Version 2")).toContainText("Live");
  await inspect(page, "phone-versions");

  await button(page, "Roll back").click();
  await inDialog(page, "Roll back").click();
  await expect(region(page, "Version 1")).toContainText("Live");
  await button(page, "Ask to promote").click();
  await expect(approval).toContainText("Version 2 of solver");

  await team.open(page, "settings/agents?open=solver");
  await page.getByLabel("Knowledge").fill("Prices are in cents.");
  await inDialog(page, "Save").click();
  await expect(page.getByRole("dialog")).toBeHidden();
  expect(await team.get("/v1/agents/solver")).toMatchObject({ ...kept, knowledge: ["Prices are in cents."] });
});
