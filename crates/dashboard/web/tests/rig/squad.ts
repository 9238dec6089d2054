import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Team } from "./team";

const MANIFEST = {
  name: "help-desk",
  version: "1.2.0",
  description: "Answers customers, and sums up each day.",
  author: "Acme",
  agents: ["clerk"],
  required_tool_permissions: ["browser"],
  required_vault_secrets: [{ key: "desk.inbox", label: "The address to read", type: "string" }],
  workflows: [
    {
      id: "desk.answer",
      summary: "Answer one ticket.",
      outcome: "The customer has a reply.",
      agent: "clerk",
      inputs: {
        ticket: { type: "integer", description: "Its number", example: 412 },
        tone: { type: "enum", enum: ["warm", "brief"], default: "warm" },
        customer: { type: "object", required: false },
        since: "ISO date (optional)",
      },
    },
    {
      id: "desk.sum_up",
      summary: "Sum up the day's tickets.",
      outcome: "A short report names what is still open, and why.",
      agent: "clerk",
      secrets: ["desk.inbox"],
    },
  ],
};

const schedule = { kind: "cron", expr: "0 18 1 1 *", tz: "Europe/Paris" };

const FILES = {
  "manifest.json": MANIFEST,
  "SQUAD.md": "---\ntags: [support]\n---\n# Help desk\n\nOne clerk, who asks **only when unsure**.",
  "ONBOARD.md": "Set `desk.inbox`.",
  "agents/clerk/agent.json": { id: "clerk", description: "Answers tickets." },
  "agents/clerk/IDENTITY.md": "You are the clerk.",
  "agents/clerk/SOUL.md": "Be kind.",
  "crons/jobs.json": { version: 1, jobs: [{ id: "sum-up", schedule, workflow: "desk.sum_up" }] },
};

/** The squad `help-desk` as a .tar.gz, with some files replaced. */
export function helpDesk(team: Team, changes: Record<string, string> = {}) {
  const folder = mkdtempSync(`${team.yard.folder}/squad-`);
  for (const [path, content] of Object.entries({ ...FILES, ...changes })) {
    mkdirSync(dirname(`${folder}/${path}`), { recursive: true });
    writeFileSync(`${folder}/${path}`, typeof content === "string" ? content : JSON.stringify(content));
  }
  return execFileSync("tar", ["-czf", "-", "-C", folder, "."]);
}
