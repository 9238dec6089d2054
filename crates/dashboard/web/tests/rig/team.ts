import { createHmac } from "node:crypto";
import { expect, type Page } from "@playwright/test";
import { Forge } from "./forge";
import { call } from "./model";
import type { Yard } from "./yard";

/** A tenant, as one of its keys. */
export class Team {
  constructor(
    readonly yard: Yard,
    readonly id: string,
    readonly key: string,
  ) {}

  /** A text or a buffer is sent as it is. */
  async send(method: string, path: string, given?: object | string) {
    const headers = { authorization: `Bearer ${this.key}` };
    const body = Buffer.isBuffer(given)
      ? new Uint8Array(given)
      : typeof given === "string"
        ? given
        : JSON.stringify(given);
    const response = await fetch(this.yard.url + path, { method, headers, body });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${text}`);
    return JSON.parse(text || "null");
  }

  get = (path: string) => this.send("GET", path);
  set = (settings: object) => this.send("PATCH", "/v1/settings", settings);

  /** Returns once it has ended or needs a person. */
  file = (title: string, more: object = {}) => this.send("POST", "/v1/tasks?wait=60", { title, ...more });

  async colleague(role: string) {
    return new Team(this.yard, this.id, (await this.send("POST", "/v1/keys", { name: role, role })).key);
  }

  async signIn(page: Page, view = "") {
    await page.goto((await this.send("POST", "/v1/sign-in/links")).url);
    await expect(page.getByRole("navigation", { name: "Pages" })).toBeVisible();
    await this.open(page, view);
  }

  open = (page: Page, view: string) => page.goto(`${this.yard.url}/#/${view}`);

  /** Adds `acme/shop`, whose test fails, and scripts the agents that mend it. */
  async addShop() {
    const forge = new Forge(`${this.yard.folder}/${this.id}`);
    const url = `${await forge.serve()}/acme/shop`;
    await this.send("PUT", "/v1/secrets/forge-token", { value: "the-forges-token" });
    const repo = {
      url,
      verify: ["sh test.sh"],
      token_secret: "forge-token",
      forge: { kind: "github", poll_seconds: 1 },
    };
    await this.send("PUT", "/v1/repos/acme/shop", repo);
    await this.set({ loop_engineering: { enabled: true, allowed_repos: ["acme/shop"], human_gates: [] } });
    const edit = { path: "invoice.sh", old: "cents * percent / 100", new: "(cents * percent + 50) / 100" };
    const criteria = [{ criterion: "Halves are rounded up", met: true }];
    const { model } = this.yard;
    model.script("Plan the work", ["Add half a cent before dividing."]);
    model.script("Resolve the ticket", [call("edit_file", edit)], ["Tax is rounded now."]);
    model.script("Review the change", [
      call("submit_review", {
        approved: true,
        findings: "It rounds halves up, and touches no test.",
        criteria,
      }),
    ]);
    return forge;
  }

  /** Returns a task with a plan, once its grandchild has asked a person something. */
  async delegate() {
    const tools = ["create_task", "update_task_status"];
    for (const [id, loop_type] of Object.entries({ lead: "hybrid", writer: "react", checker: "react" })) {
      await this.send("PUT", `/v1/agents/${id}`, { system_prompt: "Work.", tools, loop_type });
    }
    const hand = (assigned_to: string, title: string) =>
      call("create_task", { assigned_to, title, context: "Soon." });
    const plan = call("set_plan", { steps: ["Have the page written", "Announce it"] });
    const ask = call("update_task_status", { status: "needs_input", blocked_on: "Which **currency**?" });
    const { model } = this.yard;
    model.script(
      "Launch the new plans",
      [plan],
      [hand("writer", "Write the pricing page"), call("finish_step")],
      ["Waiting."],
      [call("finish_step")],
    );
    model.script("Write the pricing page", [hand("checker", "Check the prices")], ["Waiting."]);
    model.script("Check the prices", [ask]);
    return this.file("Launch the new plans", { assigned_to: "lead" });
  }

  /** Sends a source a webhook that calls for nothing. */
  async deliver(source: string, secret: string) {
    const signature = `sha256=${createHmac("sha256", secret).update("{}").digest("hex")}`;
    const headers = { "x-github-event": "star", "x-hub-signature-256": signature };
    await fetch(`${this.yard.url}/internal/loop-runs/${this.id}/${source}`, {
      method: "POST",
      body: "{}",
      headers,
    });
  }

  postTicket(ticket: object = {}, more: object = {}) {
    const usual = {
      id: "412",
      title: "Round tax to the nearest cent",
      body: "999 cents at 19% should give **190**.",
    };
    const run = {
      repo: "acme/shop",
      ticket: { ...usual, ...ticket },
      acceptance_criteria: ["Halves are rounded up"],
    };
    return this.send("POST", "/internal/loop-runs?wait=60", { ...run, ...more });
  }
}
