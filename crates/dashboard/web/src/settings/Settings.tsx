import type { JSX } from "preact";
import type { Role } from "../api/types";
import { useMay } from "../me";
import { useTitle } from "../place";
import { NotFound } from "../ui/Notice";
import { Tabs } from "../ui/Tabs";
import { Agents } from "./Agents";
import { Audit } from "./Audit";
import { Executors } from "./Executors";
import { Keys } from "./Keys";
import { McpServers } from "./McpServers";
import { Providers } from "./Providers";
import { Autonomy, Budgets, Evolve, LoopRuns, Models, Teamwork, Timeouts, WebSearch } from "./policies";
import { Reference } from "./Reference";
import { Repositories } from "./Repositories";
import { Secrets } from "./Secrets";
import { Sources } from "./Sources";
import { StopSwitch } from "./StopSwitch";
import { Webhooks } from "./Webhooks";

/** Each with its path, its name, its page and the least role that may see it. */
const PARTS: [string, string, () => JSX.Element, Role?][] = [
  ["agents", "Agents", Agents],
  ["executors", "Executors", Executors],
  ["repositories", "Repositories", Repositories],
  ["sources", "Sources", Sources],
  ["mcp", "MCP servers", McpServers, "admin"],
  ["search", "Web search", WebSearch],
  ["secrets", "Secrets", Secrets, "admin"],
  ["keys", "Keys", Keys, "admin"],
  ["webhooks", "Webhooks", Webhooks, "admin"],
  ["providers", "Providers", Providers],
  ["models", "Models", Models],
  ["budgets", "Budgets", Budgets],
  ["autonomy", "Autonomy", Autonomy],
  ["timeouts", "Timeouts", Timeouts],
  ["teamwork", "Teamwork", Teamwork],
  ["runs", "Loop runs", LoopRuns],
  ["evolve", "Evolve", Evolve],
  ["stop", "Stop switch", StopSwitch],
  ["audit", "Audit trail", Audit],
  ["api", "API reference", Reference],
];

export function Settings({ part = "agents" }: { part?: string }): JSX.Element {
  const isAdmin = useMay("admin");
  const parts = PARTS.filter(([, , , role]) => isAdmin || !role);
  const [, name = "", Page] = parts.find(([path]) => path === part) ?? [];
  useTitle(name || "Not found");
  if (!Page) return <NotFound />;
  const tabs = Object.fromEntries(parts.map(([path, name]) => [name, `#/settings/${path}`]));
  return (
    <div class="page settings">
      <Tabs label="Settings" tabs={tabs} current={name} />
      <div class="stack">
        <h1>{name}</h1>
        <Page key={part} />
      </div>
    </div>
  );
}
