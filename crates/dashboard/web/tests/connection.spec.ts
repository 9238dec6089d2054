import { expect, link, region, test } from "./rig";

test("after a kill of the server the page catches up from its cursor, without a reload", async ({
  page,
  team,
  yard,
}) => {
  const cursors: number[] = [];
  page.on("websocket", (socket) => cursors.push(Number(new URL(socket.url()).searchParams.get("after"))));
  await team.signIn(page);
  await team.file("Before the kill");
  await expect(region(page, "Ended")).toContainText("Before the kill");
  const { as_of_seq: seen } = await team.get("/v1/me");
  let loads = 0;
  page.on("load", () => loads++);
  const [banner, port] = [page.getByText("Connection lost"), new URL(yard.url).port];

  await yard.end("SIGKILL");
  await expect(banner).toBeVisible();
  await expect(link(page, "Before the kill")).toBeVisible();
  // On another port, so that the page is sure to miss it.
  await yard.boot("0");
  await team.file("While it was away");
  await yard.end("SIGTERM");
  await yard.boot(port);

  await expect(region(page, "Ended")).toContainText("While it was away");
  await expect(banner).toBeHidden();
  expect([cursors.at(-1), loads]).toEqual([seen, 0]);
});

test("a socket that has gone silent is replaced", async ({ page, team }) => {
  let sockets = 0;
  await page.routeWebSocket(/events\/ws/, (socket) => sockets++ > 0 && socket.connectToServer());
  await page.clock.install();
  await team.signIn(page);
  await expect(page.getByText("Nothing has been filed")).toBeVisible();

  await team.file("Unheard");

  await expect(async () => {
    await page.clock.fastForward(10_000);
    await expect(link(page, "Unheard")).toBeVisible({ timeout: 1000 });
  }).toPass();
  expect(sockets).toBeGreaterThan(1);
});
