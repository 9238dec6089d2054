import { readFileSync } from "node:fs";
import { test as base, expect, type Page } from "@playwright/test";
import type { Team } from "./team";
import { Yard } from "./yard";

export { call, gate } from "./model";
export { expect };

export const PHONE = { width: 390, height: 844 };
export const RELEASE_NOTES = readFileSync(new URL("release-notes.yaml", import.meta.url), "utf8");

export const test = base.extend<{ team: Team }, { yard: Yard }>({
  yard: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
    async ({}, use) => {
      const yard = await Yard.start();
      await use(yard);
      await yard.remove();
    },
    { scope: "worker" },
  ],

  team: async ({ yard }, use) => {
    yard.model.forgetScripts();
    await use(await yard.tenant());
  },

  /** No test may end with an exception, a dialog, a breach of the policy or a request to another host. */
  page: async ({ page, yard }, use) => {
    const faults: string[] = [];
    const origin = yard.url;
    page.on("pageerror", (error) => faults.push(String(error)));
    page.on("dialog", (dialog) => faults.push(dialog.message()));
    page.on(
      "console",
      (line) => /Content.Security.Policy|Trusted/i.test(line.text()) && faults.push(line.text()),
    );
    page.on("request", (request) => {
      if (!request.isNavigationRequest() && !request.url().startsWith(origin)) faults.push(request.url());
    });
    await use(page);
    expect(faults).toEqual([]);
  },
});

/** Live text is not stored, so a test waits for the page to listen. */
export async function countSockets(page: Page) {
  const network = await page.context().newCDPSession(page);
  await network.send("Network.enable");
  let sockets = 0;
  network.on("Network.webSocketHandshakeResponseReceived", () => sockets++);
  return () => sockets;
}

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const link = (page: Page, name: string) => page.getByRole("link", { name, exact: true });
export const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
export const inDialog = (page: Page, name: string) =>
  page.getByRole("dialog").getByRole("button", { name, exact: true });
