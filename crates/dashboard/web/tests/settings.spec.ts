import { button, expect, inDialog, link, region, test } from "./rig";
import { inspect } from "./rig/inspect";
import { serveHandbook } from "./rig/mcp";

test("an agent is made, edited without losing a field or a colleague's change, and deleted", async ({
  page,
  team,
}) => {
  await team.signIn(page, "settings");
  await link(page, "New agent").click();
  await page.getByLabel("Name", { exact: true }).fill("scribe");
  await page.getByLabel("System prompt").fill("Write things down.");
  await page.getByLabel("write_file").check();
  await page.getByText("More fields").click();
  await page.getByLabel("Reasoning effort").selectOption("low");
  await button(page, "Save").click();

  await link(page, "scribe").click();
  await page.getByLabel("Tokens per reply").fill("99");
  await button(page, "Save").click();
  await expect(page.getByRole("dialog")).toBeHidden();
  const agent = await team.get("/v1/agents/scribe");
  expect(agent).toMatchObject({ tools: ["write_file"], reasoning_effort: "low", max_tokens: 99 });

  await link(page, "scribe").click();
  await page.getByLabel("Tokens per reply").fill("100");
  await team.send("PUT", "/v1/agents/scribe", { ...agent, system_prompt: "Theirs." });
  await button(page, "Save").click();
  await expect(page.getByRole("dialog")).toBeHidden();
  expect(await team.get("/v1/agents/scribe")).toMatchObject({ system_prompt: "Theirs.", max_tokens: 100 });

  await link(page, "scribe").click();
  await page.getByLabel("System prompt").fill("Mine.");
  await page.getByLabel("read_file").check();
  await page.keyboard.press("Escape");
  await team.send("PUT", "/v1/agents/scribe", { ...agent, system_prompt: "Theirs, meanwhile." });
  await link(page, "scribe").click();
  await expect(page.getByLabel("System prompt")).toHaveValue("Mine.");
  await expect(page.getByLabel("read_file")).toBeChecked();
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText("Somebody has changed “System prompt”");
  await page.getByLabel("System prompt").fill("Mine.");
  await expect(page.getByRole("alert")).toBeHidden();
  await team.send("PUT", "/v1/agents/scribe", { ...agent, system_prompt: "Theirs again." });
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText("Somebody has changed “System prompt”");
  expect((await team.get("/v1/agents/scribe")).system_prompt).toBe("Theirs again.");
  await button(page, "Save").click();
  await expect(page.getByRole("dialog")).toBeHidden();
  expect((await team.get("/v1/agents/scribe")).system_prompt).toBe("Mine.");

  await page.getByRole("row", { name: "scribe" }).getByRole("button").click();
  await inDialog(page, "Delete").click();
  await expect(link(page, "scribe")).toBeHidden();
});

test("a secret, a repository and a source are set up, and a delivery shows in the log", async ({
  page,
  team,
  yard,
}) => {
  await team.addShop();
  const { url } = await team.get("/v1/repos/acme/shop");
  await team.signIn(page, "settings/secrets");
  await button(page, "New secret").click();
  await page.getByLabel("Name").fill("hook");
  await page.getByLabel("Value").fill("the-hooks-secret");
  await inDialog(page, "Store").click();
  await expect(page.getByRole("row", { name: "hook" })).toBeVisible();

  await link(page, "Repositories").click();
  await link(page, "New repository").click();
  await page.getByLabel("Name", { exact: true }).fill("acme/copy");
  await page.getByLabel("URL").fill(url);
  await page.getByRole("textbox", { name: "Command", exact: true }).fill("true");
  await button(page, "Add a check").click();
  await page.getByRole("textbox", { name: "Command", exact: true }).last().fill("ls");
  await page.getByRole("textbox", { name: "Paths" }).last().fill("web/\n\n*.md\n");
  await button(page, "Save").click();
  await page.getByRole("row", { name: "acme/copy" }).getByRole("button", { name: "Check" }).click();
  await expect(page.getByText("The repository is ready.")).toBeVisible();
  expect((await team.get("/v1/repos/acme/copy")).verify).toEqual([
    "true",
    { command: "ls", paths: ["web/", "*.md"] },
  ]);

  await team.open(page, "settings/sources");
  await link(page, "New source").click();
  await page.getByLabel("Name", { exact: true }).fill("hub");
  await page.getByRole("dialog").getByLabel("System").selectOption("github");
  await page.getByLabel("Webhook secret").fill("hook");
  await button(page, "Save").click();
  await expect(page.getByText(`${yard.url}/internal/loop-runs/${team.id}/hub`)).toBeVisible();
  await team.open(page, "runs/deliveries");
  await expect(page.getByText("Nothing has arrived")).toBeVisible();
  await team.deliver("hub", "the-hooks-secret");

  await expect(page.getByRole("row", { name: "star" })).toContainText(/Ignored.*calls for nothing/);
});

test("an edit keeps the other checks and their paths as they were", async ({ page, team }) => {
  const kept = [{ command: "cd web\nnpm test\n", paths: ["web/", "!*.md"] }, "cd api\nmake"];
  const others = { setup: ["cd web\nnpm ci"], services: { db: { command: "cd db\n./start" } } };
  await team.send("PUT", "/v1/repos/acme/mono", {
    url: `${team.yard.url}/mono`,
    verify: ["old", ...kept],
    skip_fetching: ["assets"],
    ...others,
  });
  await team.signIn(page, "settings/repositories?open=acme/mono");

  await button(page, "Remove check 1").click();
  await page.getByLabel("Submodules and LFS").clear();
  await page.getByText("Environment", { exact: true }).click();
  await inspect(page, "settings-checks");
  await button(page, "Save").click();

  await expect(page.getByRole("dialog")).toBeHidden();
  const repo = await team.get("/v1/repos/acme/mono");
  expect(repo).toMatchObject({ verify: kept, ...others });
  expect(repo.skip_fetching).toBeFalsy();
});

test("Slack's manifest is copied before its source exists, and its people are edited", async ({
  page,
  team,
}) => {
  await team.send("PUT", "/v1/secrets/slack", { value: "a-secret-of-the-app" });
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await team.signIn(page, "settings/sources?new=source");
  await page.getByLabel("Name", { exact: true }).fill("chat");
  await page.getByRole("dialog").getByLabel("System").selectOption("slack");
  await button(page, "Copy the manifest").click();
  await expect(page.getByText("Copied.")).toBeVisible();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toContain(`/${team.id}/chat"`);

  await page.getByLabel("Webhook secret").fill("slack");
  await page.getByLabel("Token").fill("slack");
  await page.getByLabel("Member id").fill("U1");
  await page.getByLabel("Name here").fill("ada");
  await button(page, "Add a person").click();
  await page.getByLabel("Member id").last().fill("U2");
  await page.getByLabel("Name here").last().fill("grace");
  await page.getByLabel("Role").last().selectOption("approver");
  await inspect(page, "settings-slack");
  await button(page, "Save").click();
  await expect(page.getByText("Webhook address")).toBeVisible();
  await button(page, "Remove person 1").click();
  await button(page, "Save").click();

  await expect(page.getByRole("dialog")).toBeHidden();
  expect((await team.get("/v1/sources/chat")).people).toEqual({ U2: { name: "grace", role: "approver" } });
});

test("an MCP server and a search engine are set up, and their tools are granted", async ({ page, team }) => {
  const url = await serveHandbook();
  await team.signIn(page, "settings/mcp");
  await link(page, "New MCP server").click();
  await page.getByLabel("Name", { exact: true }).fill("handbook");
  await page.getByLabel("Address").fill(url);
  await button(page, "Save").click();
  await region(page, "Tools").getByText("mcp__handbook__look_up").click();
  await expect(region(page, "Tools")).toContainText("Finds a page of the handbook.");

  await team.open(page, "settings/search");
  await page.getByLabel("Engine").selectOption("SearXNG");
  await page.getByLabel("Address").fill(`${url}/search`);
  await button(page, "Save").click();
  await expect(page.getByText("Saved.")).toBeVisible();
  expect((await team.get("/v1/settings")).web_search).toMatchObject({
    kind: "searxng",
    url: `${url}/search`,
  });

  await team.send("PUT", "/v1/agents/scribe", { system_prompt: "Write.", tools: ["mcp__handbook__look_up"] });
  await team.open(page, "settings/agents?open=scribe");
  await page.getByLabel("mcp__handbook__*").check();
  await page.getByLabel("web_search").check();
  await button(page, "Save").click();
  await expect(page.getByRole("dialog")).toBeHidden();
  const { tools } = await team.get("/v1/agents/scribe");
  expect(tools.sort()).toEqual(["mcp__handbook__*", "mcp__handbook__look_up", "web_search"]);
});

test("budgets, autonomy, keys and the stop switch take effect, and are audited", async ({
  page,
  team,
  yard,
}) => {
  await team.signIn(page, "settings/budgets");
  await page.getByRole("spinbutton", { name: "The month" }).fill("12.5");
  await team.set({ budget: { per_task_limit: 3 } });
  await button(page, "Save").first().click();
  await expect(page.getByText("Saved.")).toBeVisible();

  await team.set({ budget: { total_monthly: 7 } });
  await expect(page.getByRole("spinbutton", { name: "The month" })).toHaveValue("7");
  await page.getByRole("spinbutton", { name: "The month" }).fill("12.5");
  await button(page, "Save").first().click();
  await expect(page.getByText("Saved.")).toBeVisible();

  await link(page, "Autonomy").click();
  await page.getByLabel("Level").selectOption("locked");
  await region(page, "What agents do unasked").getByRole("button").click();
  await expect(page.getByText("Saved.")).toBeVisible();
  expect(await team.get("/v1/settings")).toMatchObject({
    budget: { total_monthly: 12.5, per_task_limit: 3 },
    autonomy: { level: "locked" },
  });

  await link(page, "Keys").click();
  await button(page, "New key").click();
  await page.getByLabel("Name").fill("robot");
  await inDialog(page, "Make the key").click();
  const headers = { authorization: `Bearer ${await page.getByText(/^ty_/).innerText()}` };
  const me = () => fetch(`${yard.url}/v1/me`, { headers });
  expect(await (await me()).json()).toMatchObject({ role: "member" });
  await page.getByRole("row", { name: "robot" }).getByRole("button").click();
  await inDialog(page, "Revoke").click();
  await expect(page.getByRole("row", { name: "robot" })).toBeHidden();
  expect((await me()).status).toBe(401);

  await link(page, "Stop switch").click();
  await button(page, "Stop all work").click();
  await page.getByLabel("Reason").fill("an incident");
  await inDialog(page, "Stop").click();
  await expect(page.getByRole("banner")).toContainText("has stopped all work: an incident");
  await button(page, "Let work go on").click();
  await expect(page.getByRole("banner")).not.toContainText("stopped");

  await link(page, "Audit trail").click();
  await expect(page.getByRole("listitem")).toContainText([
    "Stop released",
    "Stop engaged",
    "Revoked the key robot",
    "Changed autonomy.level",
  ]);
  await page.getByText("Changed autonomy.level").click();
  await expect(page.getByRole("row", { name: "autonomy.level" }).getByRole("cell")).toHaveText([
    /level/,
    "semi",
    "locked",
  ]);
});

test("the API reference is searched and opened down to a nested field", async ({ page, team }) => {
  await team.signIn(page, "settings/api");

  await page.getByLabel("Search the routes").fill("patch /v1/settings");
  await page.getByText("/v1/settings", { exact: true }).click();
  await page.getByText("Inside budget").first().click();

  await expect(page.getByText("on_exceed pause_for_approval | fail | warn")).toBeVisible();
});

test("a form that is saved before its fields are drawn changes nothing", async ({ page, team }) => {
  const before = await team.set({ autonomy: { level: "locked" } });
  await page.route("**/openapi.json", () => {});
  await team.signIn(page, "settings/autonomy");

  await button(page, "Save").first().click();

  await expect(page.getByText("Saved.")).toBeVisible();
  expect(await team.get("/v1/settings")).toEqual(before);
});

test("every setting has a field, and nested ones are saved and removed", async ({ page, team }) => {
  await team.addShop();
  await team.signIn(page, "settings/repositories?open=acme/shop");
  await page.getByText("Environment", { exact: true }).click();
  await page.locator("[name=env]").fill("PORT=0080\nURL=a=b");
  const services = page.getByRole("group", { name: "Services" });
  await services.getByText("Add a row").click();
  await services.getByLabel("Name").fill("db");
  await services.getByLabel("Command").fill("sleep 9");
  await inspect(page, "settings-environment");
  await button(page, "Save").click();
  await expect(page.getByRole("dialog")).toBeHidden();
  expect(await team.get("/v1/repos/acme/shop")).toMatchObject({
    env: { PORT: "0080", URL: "a=b" },
    services: { db: { command: "sleep 9" } },
  });

  await team.open(page, "settings/runs");
  const areas = region(page, "Dangerous areas");
  await areas.getByRole("button", { name: "Remove row 1", exact: true }).click();
  await areas.getByText("Save", { exact: true }).click();
  await expect(areas).toContainText("Saved.");
  const settings = await team.get("/v1/settings");
  expect(Object.keys(settings.loop_engineering.dangerous_areas).slice(0, 2)).toEqual(["auth", "billing"]);

  const names = new Set<string | null>();
  for (const part of ["search", "models", "budgets", "autonomy", "timeouts", "teamwork", "runs", "evolve"]) {
    await page.goto("about:blank");
    await team.open(page, `settings/${part}`);
    await expect(page.locator("main [name]").first()).toBeVisible();
    for (const name of await page
      .locator("main [name]")
      .evaluateAll((all) => all.map((it) => it.getAttribute("name"))))
      names.add(name);
  }
  const lacking = (value: unknown, path: string): string[] => {
    if (names.has(path)) return [];
    if (value && typeof value === "object" && Object.keys(value).length)
      return Object.entries(value).flatMap(([name, part]) => lacking(part, path ? `${path}.${name}` : name));
    return [...names].some((name) => name?.startsWith(`${path}.`)) ? [] : [path];
  };
  expect(lacking(settings, "")).toEqual([]);
});

test("a provider, an alias, a webhook and a timeout are set in their forms", async ({ page, team, yard }) => {
  const saved = async (heading: string) => {
    await region(page, heading).getByText("Save", { exact: true }).click();
    await expect(region(page, heading)).toContainText("Saved.");
  };
  await team.send("PUT", "/v1/secrets/signing", { value: `whsec_${btoa("a".repeat(24))}` });
  await team.signIn(page, "settings/providers?new=provider");
  await page.getByLabel("Name", { exact: true }).fill("ours");
  await page.getByLabel("Protocol").selectOption("openai-chat");
  await page.getByLabel("Address").fill(yard.url);
  await page.getByText("Models and their prices").click();
  await button(page, "Add a row").click();
  await page.getByRole("group", { name: "Models" }).getByLabel("Name").fill("coder-3.10");
  await page.getByLabel(/^Input USD/).fill("0.2");
  await page.getByLabel(/^Output USD/).fill("0.8");
  await button(page, "Save").click();
  await expect(link(page, "ours")).toBeVisible();

  await team.open(page, "settings/models");
  await button(page, "Add a choice").click();
  await page.getByRole("textbox", { name: "Models" }).fill("ours/coder-3.10\nlocal/scripted");
  await saved("Aliases");

  await team.open(page, "settings/timeouts");
  await page.locator("[name='approval_timeout.policy']").selectOption("tiered");
  const tiers = page.getByRole("group", { name: "Tiers" });
  await tiers.getByText("Add a row").click();
  await tiers.getByLabel("Timeout seconds").fill("600");
  await saved("When nobody decides an approval");
  expect(await team.get("/v1/settings")).toMatchObject({
    model_aliases: { small: { candidates: [{ model: "coder-3.10" }, { model: "scripted" }] } },
    approval_timeout: { policy: "tiered", tiers: { low: { timeout_seconds: 600 } } },
  });

  await team.open(page, "settings/webhooks?new=webhook");
  await page.getByLabel("Name", { exact: true }).fill("alerts");
  await page.getByLabel("Address").fill(`${yard.url}/hook`);
  await page.getByLabel("Signing key").fill("signing");
  await page.getByRole("textbox", { name: "Events" }).fill("cost.unusual");
  await button(page, "Save").click();
  await expect(page.getByRole("row", { name: "alerts" })).toContainText("cost.unusualOn");
});
