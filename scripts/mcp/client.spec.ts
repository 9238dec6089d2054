// Taskyard as a client of the SDK's example server.

import { CLIENT } from "../../crates/dashboard/web/tests/rig/issuer";
import { ask, hire, results } from "./agent";
import { call, expect, OVER_HTTP, OVER_STDIO, type Team, test } from "./rig";

const demo = (tool: string, input?: object) => call(`mcp__demo__${tool}`, input);

async function register(team: Team, endpoint: object, level: string, tool = "*") {
  await team.set({ autonomy: { level } });
  const server = await team.send("PUT", "/v1/mcp-servers/demo", endpoint);
  await hire(team, [`mcp__demo__${tool}`]);
  return server;
}

for (const [transport, endpoint] of Object.entries({ HTTP: OVER_HTTP, stdio: OVER_STDIO })) {
  test(`tools are listed and called over ${transport}`, async ({ team, yard }) => {
    const { tools } = await register(team, endpoint, "full");
    const sum = { name: "mcp__demo__get-sum", remote_name: "get-sum", read_only: true };
    expect(tools).toContainEqual(expect.objectContaining(sum));

    const task = await ask(
      team,
      demo("get-sum", { a: 19, b: 23 }),
      demo("get-tiny-image"),
      demo("get-structured-content", { location: "Chicago" }),
      demo("get-resource-links", { count: 1 }),
      demo("get-resource-reference", { resourceId: 0 }),
      // The second finds what the first left only if they share a session.
      demo("toggle-simulated-logging"),
      demo("toggle-simulated-logging"),
      demo("echo", { message: "x".repeat(100_000) }),
    );
    const said = await results(team, task);
    expect(said.slice(0, -1)).toEqual([
      "ok: The sum of 19 and 23 is 42.",
      expect.stringMatching(/^ok: .*\n\[An image\]\n/),
      expect.stringMatching(/^ok: \{"temperature":/),
      expect.stringMatching(/^ok: .*\n\[A link to demo:/),
      expect.stringMatching(/^failed: Invalid resourceId/),
      expect.stringMatching(/^ok: Started/),
      expect.stringMatching(/^ok: Stopped/),
    ]);
    expect(said.at(-1)).toMatch(/^ok: Echo: x/);
    expect(said.at(-1)?.length).toBeLessThan(33 * 1024);
    expect(yard.model.asked.at(-1)).toContain("Returns the sum of two numbers");
    expect(yard.model.asked.at(-1)).toContain("The sum of 19 and 23 is 42.");
  });
}

test("under `semi` each call waits for a person, at the risk that its server claims", async ({ team }) => {
  await register(team, OVER_HTTP, "semi");
  const task = await ask(team, demo("echo", { message: "hello" }), demo("toggle-simulated-logging"));
  const decide = async (decision: string) => {
    const { waiting_on } = await team.get(`/v1/tasks/${task.id}?wait=60`);
    return team.send("POST", `/v1/approvals/${waiting_on.approval_id}/${decision}`, {});
  };

  const action = { tool: "mcp__demo__echo", arguments: { message: "hello" } };
  expect(await decide("approve")).toMatchObject({ risk: "low", action });
  expect(await decide("reject")).toMatchObject({ risk: "high" });
  expect(await results(team, task)).toEqual([
    "ok: Echo: hello",
    expect.stringMatching(/^denied: .*a person rejected/),
  ]);
});

test("bad arguments and tools that were not granted are denied, and nobody is asked", async ({ team }) => {
  await register(team, OVER_HTTP, "semi", "get-sum");
  const task = await ask(team, demo("get-sum", { a: "one", b: 2 }), demo("echo", { message: "hello" }));
  expect(await results(team, task)).toEqual([
    expect.stringMatching(/^denied: .*at \/a, .*number/),
    expect.stringMatching(/^denied: .*not granted/),
  ]);
});

test("a command's environment holds no secret", async ({ team }) => {
  await team.send("PUT", "/v1/secrets/token", { value: "the-tenants-secret" });
  await register(team, OVER_STDIO, "full", "get-env");
  const [said] = await results(team, await ask(team, demo("get-env")));
  expect(said).toContain('"TERM": "dumb"');
  // A secret that did arrive would be shown as `[redacted]`.
  expect(said).not.toMatch(/"TASKYARD_|CLIENT_SECRET|\[redacted\]/);
  for (const secret of [CLIENT.secret, team.key, "the-tenants-secret"]) expect(said).not.toContain(secret);
});

test("the egress guard keeps a tenant from an address that was not opened to it", async ({ team }) => {
  // The example server listens there too, but the tenant's range is 127.0.0.1/32.
  const url = OVER_HTTP.url.replace("127.0.0.1", "127.0.0.2");
  await expect(register(team, { url }, "full")).rejects.toThrow(/private_ranges/);
});
