import type { Page } from "@playwright/test";
import { button, expect, gate, inDialog, link, RELEASE_NOTES, region, test } from "./rig";
import { inspect } from "./rig/inspect";

const node = (page: Page, id: string) =>
  region(page, "Graph").getByRole("button", { name: new RegExp(`^${id} `) });

test("a file's faults are shown by place, and it is stored, edited and deleted", async ({ page, team }) => {
  const faulty = RELEASE_NOTES.replace("agent_ref: writer", "agent_ref: nobody").replace(
    "to: result",
    "to: nowhere",
  );
  await team.signIn(page, "workflows");
  await button(page, "New workflow").click();
  const yaml = page.getByLabel("YAML");
  await yaml.fill(faulty);
  await inDialog(page, "Store").click();

  const faults = page.getByRole("list", { name: "Faults" }).getByRole("listitem");
  const faultAt = (word: string) => {
    const before = faulty.slice(0, faulty.indexOf(word)).split("\n");
    return new RegExp(`^Line ${before.length}, column ${Number(before.at(-1)?.length) + 1} .*${word}`);
  };
  await expect(faults).toHaveText([faultAt("nobody"), /no edge leads/, faultAt("nowhere")]);
  await faults.last().getByRole("button").click();
  const selected = await yaml.evaluate((field: HTMLTextAreaElement) =>
    field.value.slice(field.selectionStart, field.selectionEnd),
  );
  expect(selected).toMatch(/^nowhere/);

  await page
    .getByLabel("Choose a file")
    .setInputFiles({ name: "notes.yaml", mimeType: "text/yaml", buffer: Buffer.from(RELEASE_NOTES) });
  await expect(yaml).toHaveValue(RELEASE_NOTES);
  await inDialog(page, "Store").click();
  await button(page, "Edit").click();
  await yaml.fill(`${RELEASE_NOTES}  trigger: {type: schedule, cron: "0 9 1 1 *", inputs: {changes: all}}\n`);
  await inDialog(page, "Store").click();
  await expect(page.getByRole("main")).toContainText(/0 9 1 1 \* in UTCNext runin \d+/);
  await link(page, "Versions").click();
  await link(page, "Version 1").click();
  await expect(page.locator("pre")).toHaveText(RELEASE_NOTES);

  await button(page, "Delete").click();
  await inDialog(page, "Delete").click();
  await expect(page.getByText("There is no workflow yet")).toBeVisible();
});

test("a run starts from its form, is drawn live, and is retried after its gate is rejected", async ({
  page,
  team,
  yard,
}) => {
  const drafted = gate();
  yard.model.script("Write notes on", [drafted.opened, "Tax is <b>rounded</b>."]);
  await team.send("PUT", "/v1/workflows/release-notes", RELEASE_NOTES);
  await team.send("PUT", "/v1/secrets/blog-token", { value: "the-blogs-token" });
  await team.signIn(page, "workflows/release-notes");

  await page.getByLabel("changes").fill("rounding");
  await page.getByLabel("version").fill("next");
  await page.getByLabel("audience").selectOption("customers");
  await page.getByLabel("words").fill("50");
  await page.getByLabel("token").fill("blog-token");
  await button(page, "Run").click();
  await expect(page.locator(".field", { hasText: "version" }).getByRole("alert")).toBeVisible();
  await page.getByLabel("version").fill("");
  await button(page, "Run").click();

  await expect(node(page, "draft")).toHaveText("draft In progress");
  await expect(node(page, "quietly")).toHaveText("quietly Skipped");
  const { inputs } = await team.get(`/v1/workflow-runs/${page.url().split("/").at(-1)}`);
  expect(inputs).toEqual({
    changes: "rounding",
    version: "2.4",
    audience: "customers",
    words: 50,
    public: true,
    token: "***",
  });
  drafted.open();
  await expect(node(page, "name")).toHaveText("name Needs approval");
  await expect(page.getByRole("article", { name: "Approval" })).toContainText(
    "Name it: Tax is <b>rounded</b>.",
  );
  await button(page, "Reject").click();
  await node(page, "name").click();
  await expect(region(page, "Node").getByRole("alert")).toContainText("admin rejected it");

  await button(page, "Retry").click();
  await page.getByLabel("New budget").fill("2");
  await inDialog(page, "Retry").click();
  await page.getByLabel("Answer").fill('{"code": 7}');
  await page.getByLabel("It is JSON").check();
  await button(page, "Approve").click();
  await expect(region(page, "Outputs")).toContainText('"code": 7');
  await expect(region(page, "About the run")).toContainText("$0.02 of $2.00");

  await node(page, "given").press("ArrowDown");
  await page.keyboard.press("Enter");
  await expect(region(page, "Node").locator("pre")).toHaveText("Tax is <b>rounded</b>.");
  await link(page, "Open its task").click();
  await link(page, "Its run").click();
  await expect(node(page, "draft")).toHaveAttribute("aria-pressed", "true");
});

test("a run of 500 nodes is drawn with no node on another, and is cancelled", async ({ page, team }) => {
  const steps = Array.from({ length: 499 }, (_, n) => ({
    id: `step-${n}`,
    type: "transform",
    transform: "1",
  }));
  const nodes = [{ id: "start", type: "human_gate", gate_type: "approval" }, ...steps];
  const edges = steps.flatMap(({ id }, n) => [
    { from: "start", to: id },
    ...(n < 5 ? [] : [{ from: `step-${n - 5}`, to: id }]),
  ]);
  await team.send("PUT", "/v1/workflows/large", {
    schema_version: "1.0",
    workflow: { id: "large", nodes, edges },
  });
  await team.send("POST", "/v1/workflows/large/runs?wait=60");
  await team.signIn(page);
  await link(page, "large").click();

  await expect(region(page, "Graph")).toContainText("1 needs approval, 499 not begun");
  const overlaps = await page.getByRole("list", { name: "Nodes" }).evaluate((list) => {
    const boxes = [...list.children].map((item) => item.getBoundingClientRect());
    return boxes.map(
      (box) =>
        boxes.filter(
          (it) => it.left < box.right && box.left < it.right && it.top < box.bottom && box.top < it.bottom,
        ).length - 1,
    );
  });
  expect(overlaps).toEqual(nodes.map(() => 0));
  await page.getByLabel("Go to a node").selectOption("step-250");
  await expect(region(page, "Node")).toContainText("start, step-245");

  await button(page, "Cancel").click();
  await inDialog(page, "Cancel the run").click();
  await expect(region(page, "Graph")).toContainText("500 cancelled");
});

test("a workflow is edited on its graph, keeps its comments, and takes an answer as it was typed", async ({
  page,
  team,
}) => {
  const file = (id: string) => `# Asks twice.
schema_version: "1.0"
workflow:
  id: ${id}
  nodes:
    # The first question.
    - id: free
      type: human_gate
      gate_type: input # Any text will do.
    - {id: spare, type: transform, transform: "1"}
  edges:
    - {from: free, to: spare}
`;
  await team.send("PUT", "/v1/workflows/ask", file("ask"));
  await team.send("PUT", "/v1/workflows/other", file("other"));
  await team.signIn(page, "workflows/ask");
  await button(page, "Edit").click();
  const [yaml, chosen] = [page.getByLabel("YAML"), region(page, "Chosen node")];
  const choose = (id: string) => region(page, "Drawing").getByTitle(id, { exact: true }).click();
  async function lead(from: string, to: string) {
    await choose(from);
    await page.getByLabel("Leads to").selectOption(to);
    await button(page, "Connect").click();
  }

  await choose("spare");
  await button(page, "Delete the node").click();
  await page.getByLabel("New node's id").fill("pick");
  await page.getByLabel("Its type").selectOption("human_gate");
  await button(page, "Add a node").click();
  await page.getByLabel("Gate type").selectOption("input");
  await chosen.getByText("More fields").click();
  await page.getByLabel("Options template").fill("3.1, 3.10");
  await inDialog(page, "Store").click();
  await expect(page.getByText("The node pick has changes")).toBeVisible();
  await button(page, "Apply").click();
  await lead("free", "pick");
  await lead("pick", "free");
  await expect(chosen.getByRole("alert")).toContainText("in a circle");
  await inspect(page, "workflow-editor");

  const source = await yaml.inputValue();
  await yaml.fill(source.replace("id: ask", "id: other"));
  await inDialog(page, "Store").click();
  await expect(page.getByText("other exists already")).toBeVisible();
  await yaml.fill(source);
  await inDialog(page, "Store").click();
  await expect(page.getByRole("dialog")).toBeHidden();
  expect((await team.get("/v1/workflows/ask")).source).toMatch(
    /^# Asks twice.*# The first question.*# Any text will do/s,
  );

  await button(page, "Run").click();
  await page.getByRole("textbox", { name: "Answer" }).fill("1234567890123456789");
  await button(page, "Approve").click();
  await page.getByRole("combobox", { name: "Answer" }).selectOption("3.10");
  await button(page, "Approve").click();
  const { nodes } = await team.get(`/v1/workflow-runs/${page.url().split("/").at(-1)}?wait=60`);
  await expect(region(page, "Graph")).toContainText("2 completed");
  expect(nodes.free.output.payload).toBe("1234567890123456789");
  await node(page, "pick").click();
  await expect(region(page, "Node")).toContainText('"payload": "3.10"');
});
