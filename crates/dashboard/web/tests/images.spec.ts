import { button, expect, region, test } from "./rig";
import { inspect } from "./rig/inspect";
import { expectPainted, paste, picture } from "./rig/picture";

test("a new task takes eight images, and says why it refuses a file", async ({ page, team }) => {
  await team.signIn(page);
  const picker = page.locator("[type=file]");
  const first = await picture(page);
  // Bytes after its end make it another image.
  const nine = [..."123456789"].map((end) => ({
    ...first,
    buffer: Buffer.concat([first.buffer, Buffer.from(end)]),
  }));

  await picker.setInputFiles({ ...first, name: "notes.png", buffer: Buffer.from("no image") });
  await expect(page.getByRole("alert")).toContainText(/notes.png: .*PNG/);
  await picker.setInputFiles(nine);
  await expect(page.getByRole("alert")).toContainText("at most 8");
  await button(page, "Remove Image 8").click();
  await page.getByLabel("Title").fill("Look at these");
  await inspect(page, "new-task-images");
  await button(page, "File the task").click();

  await region(page, "Transcript").getByText("7 images").click();
  await expectPainted(region(page, "Transcript"), "Image 7");
  await button(page, "Image 1").first().click();
  await expectPainted(page.getByRole("dialog"));
});

test("an image that is pasted into a chat reaches the model", async ({ page, team, yard }) => {
  const { id } = await team.send("POST", "/v1/sessions", { agent: "assistant" });
  yard.model.script("What is this", ["A dashboard."]);
  await team.signIn(page, `chat/${id}`);

  await page.getByLabel("Message").fill("What is this?");
  await paste(page.getByLabel("Message"), await picture(page));
  await page.keyboard.press("Enter");

  await expect(region(page, "Conversation")).toContainText("A dashboard.");
  await expectPainted(page.getByRole("main"));
  await expect(button(page, "Remove Image 1")).toBeHidden();
  expect(yard.model.asked.at(-1)).toContain("data:image/png;base64,");
});
