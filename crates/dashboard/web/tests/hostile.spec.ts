import { call, expect, link, region, test } from "./rig";

const MARKUP = '<img src=x onerror="alert(1)"><script>alert(2)</script><style>*{display:none}</style>';
const MARKDOWN = [
  MARKUP,
  "![pixel](https://tracker.example/p.png)",
  "[script](javascript:alert(3)) [data](data:text/html,x) [inside](#/sign-in?code=x) [fine](https://example.com/)",
].join("\n\n");

test("what tickets, people and models write stays text", async ({ page, team, yard }) => {
  await team.addShop();
  await team.set({ autonomy: { level: "supervised" } });
  const write = call("write_file", { path: "<b>.html", content: MARKUP });
  yard.model.script(
    "Hostile",
    [MARKDOWN, write],
    [call("run_command", { command: `echo safe\u202e; ${MARKUP}` })],
  );
  const { id, waiting_on } = await team.file(`Hostile ${MARKUP}`, { description: MARKDOWN });
  await team.send("POST", `/v1/tasks/${id}/comments`, { body: MARKDOWN });
  await team.send("POST", `/v1/approvals/${waiting_on.approval_id}/approve`, { comment: MARKUP });
  const command = (await team.get(`/v1/tasks/${id}?wait=60`)).waiting_on.approval_id;
  const ticket = { title: MARKUP, body: MARKDOWN, url: "javascript:alert(4)" };
  const run = await team.postTicket(ticket, { human_gates: ["before-dev"] });
  const chat = await team.send("POST", "/v1/sessions", { agent: "assistant" });
  await team.send("POST", `/v1/sessions/${chat.id}/turns?wait=60`, { text: `Hostile ${MARKDOWN}` });
  const nodes = [{ id: "ask", type: "human_gate", gate_type: "review", message_template: MARKDOWN }];
  const inputs = [{ name: "text", type: "string", description: MARKUP, default: MARKUP }];
  const workflow = { id: "hostile", name: MARKUP, description: MARKDOWN, inputs, nodes };
  await team.send("PUT", "/v1/workflows/hostile", { schema_version: "1.0", workflow });
  const flow = await team.send("POST", "/v1/workflows/hostile/runs?wait=60");
  await team.signIn(page);

  for (const view of [
    "",
    "runs",
    `tasks/${run.id}`,
    `approvals/${run.waiting_on.approval_id}`,
    `approvals/${waiting_on.approval_id}`,
    `chat/${chat.id}`,
    "workflows/hostile",
    `workflow-runs/${flow.id}`,
    `tasks/${id}/changes`,
    `tasks/${id}`,
  ]) {
    await team.open(page, view);
    await expect(page.getByRole("main")).toContainText(MARKUP);
    await expect(page.locator(".loading")).toHaveCount(0);
    const active = "img, script, style, b, a[href^=javascript], a[href^=data], a[href*=sign-in]";
    await expect(page.getByRole("main").locator(active)).toHaveCount(0);
  }

  const links = region(page, "Transcript").getByRole("link");
  await expect(links).toHaveText(["[image: pixel]", "fine"]);
  await expect(link(page, "fine").first()).toHaveAttribute("rel", /noreferrer/);
  await team.open(page, `approvals/${command}`);
  await expect(page.locator("pre")).toHaveText(`echo safe‹U+202E›; ${MARKUP}`);
});

test("the policy would stop what the page never does", async ({ context, yard }) => {
  const page = await context.newPage();
  await page.goto(yard.url);

  const stopped = await page.evaluate(async () => {
    const directives = new Set<string>();
    const all = new Promise((resolve) =>
      addEventListener(
        "securitypolicyviolation",
        (event) => directives.add(event.effectiveDirective).size === 3 && resolve(0),
      ),
    );
    new Image().src = "http://127.0.0.1:1/pixel.png";
    await fetch("http://127.0.0.1:1/").catch(() => {});
    try {
      document.body.innerHTML = "<b>markup</b>";
    } catch {}
    await all;
    return [...directives].sort();
  });

  expect(stopped).toEqual(["connect-src", "img-src", "require-trusted-types-for"]);
});
