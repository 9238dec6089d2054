// The SDK's client against /mcp.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { CallToolResultSchema } from "@modelcontextprotocol/sdk/types.js";
import { expect, gate, type Team, test } from "./rig";

const READS = ["get_task", "get_workflow_run", "list_agents", "list_tasks"];
const WRITES = ["add_task_comment", "cancel_task", "create_task"];

async function connect(url: string, key?: string) {
  const client = new Client({ name: "trial", version: "1" });
  const headers = new Headers(key ? { authorization: `Bearer ${key}` } : {});
  await client.connect(new StreamableHTTPClientTransport(new URL("/mcp", url), { requestInit: { headers } }));
  return client;
}

/** An editor that holds a new key of that role. */
async function editor(team: Team, role: string) {
  const client = await connect(team.yard.url, (await team.colleague(role)).key);
  const call = async (name: string, input: Record<string, unknown> = {}) =>
    CallToolResultSchema.parse(await client.callTool({ name, arguments: input }));
  return {
    client,
    call,
    names: async () => (await client.listTools()).tools.map(({ name }) => name).sort(),
    answer: async (name: string, input?: Record<string, unknown>) => {
      const result = await call(name, input);
      expect(result).toMatchObject({ isError: false });
      return result.structuredContent ?? {};
    },
  };
}

const refusal = (cause: RegExp) => ({ isError: true, content: [{ text: expect.stringMatching(cause) }] });

/** The workflow `greet`, which begins with the nodes given. */
function addWorkflow(team: Team, ...first: { id: string; [field: string]: string }[]) {
  const nodes = [
    ...first,
    { id: "write", type: "agent", agent_ref: "assistant", prompt_template: "Greet {{ inputs.who }}" },
    { id: "greeting", type: "output" },
  ];
  const workflow = {
    id: "greet",
    description: "Greets someone.",
    inputs: [{ name: "who", type: "string", required: true }],
    nodes,
    edges: nodes.slice(1).map(({ id }, before) => ({ from: nodes[before]?.id, to: id })),
  };
  team.yard.model.script("Greet Ada", ["Hello, Ada."]);
  return team.send("PUT", "/v1/workflows/greet", { schema_version: "1.0", workflow });
}

test("the list of tools follows the key's role", async ({ team }) => {
  await addWorkflow(team);
  const all = [...READS, ...WRITES, "workflow_greet"].sort();
  expect(await (await editor(team, "viewer")).names()).toEqual(READS);
  expect(await (await editor(team, "member")).names()).toEqual(all);
  expect(await (await editor(team, "admin")).names()).toEqual(all);
});

test("a task is filed and followed", async ({ team, yard }) => {
  const { answer } = await editor(team, "member");
  const { open, opened } = gate();
  yard.model.script("Count the stock", [opened, "There are 12."]);

  const { id, status } = await answer("create_task", { title: "Count the stock", wait: 0 });
  expect(status).not.toBe("completed");
  open();
  const done = { id, status: "completed", result: "There are 12." };
  expect(await answer("get_task", { id, wait: 45 })).toMatchObject(done);
  expect(await answer("list_tasks", { status: "completed" })).toMatchObject({ items: [{ id }] });
  expect(await answer("create_task", { title: "Count the stock" })).toMatchObject({ status: "completed" });
});

test("a workflow runs as a tool, with its inputs as the arguments", async ({ team }) => {
  await addWorkflow(team);
  const { client, call, answer } = await editor(team, "member");
  const tool = (await client.listTools()).tools.find(({ name }) => name === "workflow_greet");
  expect(tool?.inputSchema).toMatchObject({ properties: { who: { type: "string" } }, required: ["who"] });

  const run = await answer("workflow_greet", { who: "Ada" });
  expect(run).toMatchObject({ status: "completed", outputs: { greeting: "Hello, Ada." } });
  expect(await call("workflow_greet", { who: 7 })).toMatchObject(refusal(/who/));
});

test("no tool decides a gate, even under an admin's key", async ({ team }) => {
  await addWorkflow(team, {
    id: "check",
    type: "human_gate",
    gate_type: "approval",
    message_template: "Go?",
  });
  const { call, answer } = await editor(team, "admin");
  const { id, waiting_on } = await answer("workflow_greet", { who: "Ada" });
  expect(waiting_on).toMatchObject({ needs_person: true });
  const [approval] = (await team.get("/v1/approvals?status=pending")).items;

  await expect(call("approve", { id: approval.id })).rejects.toThrow(/no tool has that name/);
  await call("add_task_comment", { id: approval.task_id, body: "Approved." });
  const detour = { id: `../approvals/${approval.id}/approve?` };
  expect(await call("cancel_task", detour)).toMatchObject(refusal(/at \/id/));
  expect(await team.get(`/v1/approvals/${approval.id}`)).toMatchObject({ status: "pending" });

  await team.send("POST", `/v1/approvals/${approval.id}/approve`, {});
  expect(await answer("get_workflow_run", { id, wait: 45 })).toMatchObject({ status: "completed" });
});

test("a viewer reads, and starts nothing", async ({ team }) => {
  await addWorkflow(team);
  const { call, answer } = await editor(team, "viewer");
  expect(await call("create_task", { title: "Count the stock" })).toMatchObject(refusal(/member/));
  expect(await call("workflow_greet", { who: "Ada" })).toMatchObject(refusal(/member/));
  expect(await answer("list_tasks")).toMatchObject({ items: [] });
});

test("nobody connects without a key", async ({ yard }) => {
  for (const key of [undefined, "not-a-key"])
    await expect(connect(yard.url, key)).rejects.toMatchObject({ code: 401 });
});
