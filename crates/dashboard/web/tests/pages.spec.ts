// Every page of a busy tenant, at both widths and in both themes. SCREENSHOTS names a folder to draw them into.

import { button, call, expect, gate, PHONE, RELEASE_NOTES, test } from "./rig";
import { inspect } from "./rig/inspect";
import { serveHandbook } from "./rig/mcp";
import { helpDesk } from "./rig/squad";
import type { Team } from "./rig/team";

const SETTINGS =
  "agents executors repositories sources search secrets keys webhooks providers models budgets autonomy timeouts runs evolve stop audit".split(
    " ",
  );

/** Returns each page's view, by a name. */
async function makeBusy(team: Team) {
  const { model } = team.yard;
  const forge = await team.addShop();
  await team.send("PUT", "/v1/sources/github", { kind: "github", label: "agent", secret: "forge-token" });
  await team.deliver("github", "the-forges-token");
  forge.isMerged = true;
  await team.set({ external_actions: { push: "allow", pull_request: "allow" } });
  await team.postTicket({ id: "398", title: "Show tax on each invoice line" });
  await team.set({ external_actions: { push: "approval" } });
  const run = await team.postTicket();
  const spec = await team.postTicket(
    { id: "415", title: "Let customers export their invoices" },
    { spec_level: "mini" },
  );

  const note = call("write_file", { path: "NOTES.md", content: "# 2.4\n\n- Tax is rounded to the cent\n" });
  model.script(
    "Draft the release notes",
    [
      "I will look at what is here first.",
      call("list_directory", { path: "." }),
      call("read_file", { path: "CHANGES" }),
    ],
    [note],
    ["The notes are in `NOTES.md`:\n\n- one **fix**\n- no new features"],
  );
  const task = await team.file("Draft the release notes for 2.4", { description: "Keep them *short*." });
  await team.send("POST", `/v1/tasks/${task.id}/comments`, { body: "Thanks, that will do." });
  const fork = await team.send("POST", `/v1/tasks/${task.id}/fork?wait=60`, { step: 1 });
  const delegating = await team.delegate();
  await team.file("Summarise last week's support tickets");
  model.script("Find out why", ["Reading the logs", gate().opened]);
  const working = await team.send("POST", "/v1/tasks", {
    title: "Find out why the nightly import is slow",
    priority: "high",
  });
  await team.send("POST", "/v1/tasks", { title: "Add an index for the import", dependencies: [working.id] });
  await team.set({
    autonomy: { level: "supervised" },
    approval_timeout: { policy: "deny", timeout_seconds: 14_400 },
  });
  model.script("Clear out", [
    call("run_command", { command: "find exports -name '*.csv' -mtime +90 -delete" }),
  ]);
  const asking = await team.file("Clear out old exports");

  const edit = call("edit_file", { path: "invoice.sh", old: "percent / 100", new: "percent / 100 + 1" });
  model.script("Why is the tax", ["It is **cut off**, and not rounded."], ["I will add a cent.", edit]);
  const chat = await team.send("POST", "/v1/sessions", { agent: "assistant", repo: "acme/shop" });
  for (const text of ["Why is the tax a cent short?", "Then mend it."]) {
    await team.send("POST", `/v1/sessions/${chat.id}/turns?wait=60`, { text });
  }
  await team.send("PUT", "/v1/workflows/release-notes", RELEASE_NOTES);
  const flow = await team.send("POST", "/v1/workflows/release-notes/runs?wait=60", {
    inputs: { changes: "tax" },
  });
  await team.send("PUT", "/v1/mcp-servers/handbook", { url: await serveHandbook() });
  await team.send("POST", "/v1/squads", helpDesk(team));
  await team.send("PUT", "/v1/memory/rounding", { content: "Tax is rounded to the cent, **halves up**." });

  await team.send("PUT", "/v1/goals/warnings", { repo: "acme/shop", title: "Leave no compiler warnings" });
  await team.send("PUT", "/v1/cases/tax", { from_task: run.id });
  // The shop has no past change, so this ends at once.
  const backtest = await team.send("POST", "/v1/backtests", { repo: "acme/shop", last: 1, budget_usd: 1 });

  return {
    board: "",
    "new-task": "?new=task",
    task: `tasks/${task.id}`,
    "task-changes": `tasks/${task.id}/changes`,
    "task-comparison": `tasks/${fork.id}/compare`,
    "task-asking": `tasks/${asking.id}`,
    "task-delegating": `tasks/${delegating.id}`,
    run: `tasks/${run.id}`,
    "run-needing-spec": `tasks/${spec.id}`,
    approvals: "approvals",
    "approval-command": `approvals/${asking.waiting_on.approval_id}`,
    "approval-push": `approvals/${run.waiting_on.approval_id}`,
    "new-chat": "chat/new",
    chat: `chat/${chat.id}`,
    workflows: "workflows",
    workflow: "workflows/release-notes",
    "workflow-run": `workflow-runs/${flow.id}?node=draft`,
    squad: "squads/help-desk",
    memory: "memory",
    runs: "runs",
    overview: "runs/overview",
    start: "start",
    deliveries: "runs/deliveries",
    backtests: "backtests",
    backtest: `backtests/${backtest.id}`,
    goals: "goals",
    bank: "bank",
    cases: "cases",
    spend: "spend",
    ...Object.fromEntries(SETTINGS.map((part) => [`settings-${part}`, `settings/${part}`])),
    "settings-agent": "settings/agents?open=reviewer",
    "settings-source": "settings/sources?open=github",
    "settings-mcp": "settings/mcp?open=handbook",
    "settings-api": "settings/api?q=/v1/tasks",
  };
}

const DESKTOP = { width: 1360, height: 800 };
const LOOKS = [
  ["desktop", DESKTOP, "light"],
  ["phone", PHONE, "dark"],
  ["desktop", DESKTOP, "dark"],
  ["phone", PHONE, "light"],
] as const;

// Two cover both widths and both themes. A person who looks gets all four.
for (const [screen, viewport, colorScheme] of LOOKS.slice(0, process.env.SCREENSHOTS ? 4 : 2)) {
  test(`every page is accessible and fits, on a ${screen} in the ${colorScheme} theme`, async ({
    page,
    team,
  }) => {
    test.slow();
    await page.setViewportSize(viewport);
    await page.emulateMedia({ colorScheme });
    await team.open(page, "");
    await expect(button(page, "Continue with single sign-on")).toBeVisible();
    await inspect(page, `${screen}-${colorScheme}-sign-in`);
    await team.signIn(page);
    await inspect(page, `${screen}-${colorScheme}-welcome`);

    for (const [name, view] of Object.entries(await makeBusy(team))) {
      await page.goto("about:blank");
      await team.open(page, view);
      await inspect(page, `${screen}-${colorScheme}-${name}`);
    }
  });
}

test("the chosen theme outranks the system's, and lasts", async ({ page, team }) => {
  const ground = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  await team.signIn(page);
  const light = await ground();

  await button(page, `Account in ${team.id}`).click();
  await page.getByLabel("Theme").selectOption("dark");
  await page.reload();

  await expect.poll(ground).not.toBe(light);
});
