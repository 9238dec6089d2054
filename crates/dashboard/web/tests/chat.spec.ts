import { readFileSync } from "node:fs";
import { button, call, countSockets, expect, gate, inDialog, link, region, test } from "./rig";

test("a chat streams its reply, has its patch reviewed, and is exported", async ({ page, team, yard }) => {
  await team.addShop();
  const rest = gate();
  const edit = call("edit_file", { path: "invoice.sh", old: "percent / 100", new: "percent / 99" });
  yard.model.script("Mend the", ["I will edit ", rest.opened, "the invoice.", edit], ["It is mended."]);
  const sockets = await countSockets(page);
  await team.signIn(page, "chat");

  await page.getByLabel("Repository").selectOption("acme/shop");
  await expect(page.getByLabel("Review each patch")).toBeChecked();
  await page.getByLabel("Budget").fill("3");
  await button(page, "Start the chat").click();
  // The feed, and the session's live text.
  await expect.poll(sockets).toBe(2);
  await page.keyboard.type("Mend the <b>tax</b>");
  await page.keyboard.press("Shift+Enter");
  await page.keyboard.type("today");
  await page.keyboard.press("Enter");

  const conversation = region(page, "Conversation");
  await expect(conversation).toContainText("I will edit");
  await expect(page.getByLabel("Message")).toHaveValue("");
  expect(await conversation.getByRole("listitem").first().innerText()).toContain(
    "Mend the <b>tax</b>\ntoday",
  );
  rest.open();
  await expect(conversation.locator(".diff .added")).toContainText("percent / 99");
  await button(page, "Approve").click();
  await expect(conversation.getByRole("article").last()).toContainText(
    /scripted\$0\.021,000 in, 100 out.*It is mended/,
  );
  await expect(conversation.locator("summary")).toHaveText(/edit_fileinvoice\.shOK/);
  await expect(page.getByText("$0.04 of $3.00")).toBeVisible();

  await button(page, "Export").click();
  const downloaded = page.waitForEvent("download");
  await inDialog(page, "Download the YAML").click();
  const file = await downloaded;
  const id = `chat-${page.url().slice(-12)}`;
  expect(file.suggestedFilename()).toBe(`${id}.yaml`);
  await inDialog(page, "Save as a workflow").click();
  await expect(region(page, "Graph")).toContainText("3 nodes");
  expect((await team.get(`/v1/workflows/${id}`)).source).toBe(readFileSync(await file.path(), "utf8"));
});

test("a chat goes on after a turn that failed and one that was cancelled", async ({ page, team, yard }) => {
  await team.set({ budget: { on_exceed: "fail" } });
  const { id } = await team.send("POST", "/v1/sessions", {
    agent: "assistant",
    title: "Thrift",
    budget_usd: 0.001,
  });
  await team.signIn(page);
  await link(page, "Thrift").click();
  const conversation = region(page, "Conversation");
  async function say(text: string) {
    await page.getByLabel("Message").fill(text);
    await button(page, "Send").click();
  }

  await say("Count the beans");
  await expect(conversation.getByRole("alert")).toContainText("Budget exceeded");
  await button(page, "Budget").click();
  await page.getByLabel("Budget in dollars").fill("4");
  await inDialog(page, "Save").click();
  await expect(page.getByText("$0.00 of $4.00")).toBeVisible();

  await team.send("PUT", "/v1/stop", {});
  await say("Count them again");
  await expect(conversation).toContainText(/Count them again.*Stopped/);
  await expect(button(page, "Send")).toBeDisabled();
  await button(page, "Cancel the turn").click();
  await expect(conversation).toContainText("This turn was cancelled.");
  await team.send("DELETE", "/v1/stop");
  yard.model.script("Count the beans", ["There are three."]);
  await say("Once more");
  await expect(conversation).toContainText("There are three.");

  const { items } = await team.get(`/v1/tasks?parent_id=${id}&status=failed`);
  await team.open(page, `tasks/${items[0].id}`);
  await expect(link(page, "Its chat")).toHaveAttribute("href", `#/chat/${id}`);
  await expect(button(page, "Reopen")).toBeHidden();
});
