import { button, call, expect, link, test } from "./rig";

test("the link that serve prints signs in once", async ({ page, yard }) => {
  await page.goto(yard.signInUrl);
  await expect(button(page, "Account in default")).toBeVisible();
  expect(page.url()).toBe(`${yard.url}/#/`);

  await button(page, "Account in default").click();
  await button(page, "Sign out").click();
  await expect(page.getByLabel("API key")).toBeVisible();
  await page.goto(yard.signInUrl);

  await expect(page.getByRole("alert")).toContainText("has been used");
});

test("a link does not replace a sign-in unasked", async ({ page, team, yard }) => {
  const other = await yard.tenant();
  await team.file("Only ours");
  await team.signIn(page);
  await expect(link(page, "Only ours")).toBeVisible();

  await page.goto((await other.send("POST", "/v1/sign-in/links")).url);
  await button(page, "Use the link").click();

  await expect(page.getByText(`Nothing has been filed in ${other.id}`)).toBeVisible();
});

test("a key signs in at the view that was asked for, is not kept, and signs out when revoked", async ({
  page,
  team,
}) => {
  const made = await team.send("POST", "/v1/keys", { name: "mine", role: "viewer" });
  await team.open(page, "spend");
  await page.getByLabel("API key").fill("ty_wrong");
  await button(page, "Sign in").click();
  await expect(page.getByRole("alert")).toContainText("unknown");

  await page.getByLabel("API key").fill(` ${made.key} `);
  await button(page, "Sign in").click();

  await expect(page.getByRole("heading", { name: "Spend" })).toBeVisible();
  expect(await page.evaluate(() => JSON.stringify([localStorage, sessionStorage]))).not.toContain(made.key);
  await team.send("DELETE", `/v1/keys/${made.id}`);
  await expect(page.getByLabel("API key")).toBeVisible();
});

test("single sign-on gives the tenant and the role that the issuer names", async ({ page, team, yard }) => {
  await team.open(page, "runs");
  yard.issuer.claims = { tenant: "nowhere", role: "member" };
  await button(page, "Continue with single sign-on").click();
  await expect(page.getByRole("alert")).toContainText("names no tenant");

  yard.issuer.claims = { tenant: team.id, role: "member", email: "lead@example.com", email_verified: true };
  await button(page, "Continue with single sign-on").click();

  await expect(page.getByRole("heading", { name: "Loop runs" })).toBeVisible();
  await button(page, `Account in ${team.id}`).click();
  await expect(page.getByText(`Signed in as lead@example.com, member in ${team.id}`)).toBeVisible();

  await page.goto(`${yard.url}/?code=planted&state=guessed#/sign-in`);
  await expect(page.getByRole("alert")).toContainText("did not start in this tab");
});

for (const [role, offered] of Object.entries({
  viewer: [],
  member: ["New task", "Pause", "Send"],
  approver: ["New task", "Pause", "Send", "Approve"],
  admin: ["New task", "Pause", "Send", "Approve", "Save", "Keys"],
})) {
  test(`the role ${role} is offered only what it may do`, async ({ page, team, yard }) => {
    await team.set({ autonomy: { level: "supervised" } });
    yard.model.script("Ask first", [call("run_command", { command: "true" })]);
    const task = await team.file("Ask first");
    await (await team.colleague(role)).signIn(page);

    const found: string[] = [];
    for (const [view, lastToLoad, controls] of [
      ["", link(page, "Review"), ["New task"]],
      [`tasks/${task.id}`, page.getByText("No comments yet"), ["Pause", "Send"]],
      [`approvals/${task.waiting_on.approval_id}`, page.getByText("A call of"), ["Approve"]],
      ["settings/budgets", page.getByRole("spinbutton", { name: "The month" }), ["Save", "Keys"]],
    ] as const) {
      await team.open(page, view);
      await expect(lastToLoad).toBeVisible();
      for (const name of controls)
        if (await button(page, name).or(link(page, name)).count()) found.push(name);
    }
    expect(found).toEqual(offered);
  });
}
