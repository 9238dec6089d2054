// Reads that several pages share.

import { useMay } from "../me";
import { api } from "./client";
import { type Key, type Read, useAll, useOne } from "./reads";
import type { Schemas } from "./types";

export function useAgents(): Read<Schemas["AgentView"][]> {
  return useAll(["configuration", "agents"], (query) => api.GET("/v1/agents", { params: { query } }));
}

export function useRepos(): Read<Schemas["RepoView"][]> {
  return useAll(["configuration", "repos"], (query) => api.GET("/v1/repos", { params: { query } }));
}

export function useSources(): Read<Schemas["SourceView"][]> {
  return useAll(["configuration", "sources"], (query) => api.GET("/v1/sources", { params: { query } }));
}

export function useSquads(): Read<Schemas["SquadView"][]> {
  return useAll(["configuration", "squads"], (query) => api.GET("/v1/squads", { params: { query } }));
}

export function useExecutors(): Read<Schemas["ExecutorView"][]> {
  return useAll(["configuration", "executors"], (query) => api.GET("/v1/executors", { params: { query } }));
}

export function useCases(): Read<Schemas["CaseView"][]> {
  return useAll(["configuration", "cases"], (query) => api.GET("/v1/cases", { params: { query } }));
}

/** Read only for an admin, like the next. */
export function useSecrets(): Read<Schemas["SecretView"][]> {
  return useAll(
    ["configuration", "secrets"],
    (query) => api.GET("/v1/secrets", { params: { query } }),
    useMay("admin"),
  );
}

export function useMcpServers(): Read<Schemas["McpServerView"][]> {
  return useAll(
    ["configuration", "mcp-servers"],
    (query) => api.GET("/v1/mcp-servers", { params: { query } }),
    useMay("admin"),
  );
}

export const SETTINGS_KEY: Key = ["configuration", "settings"];

export function useSettings(): Read<Schemas["Settings"]> {
  return useOne(SETTINGS_KEY, () => api.GET("/v1/settings"));
}

export function useStop(): Read<Schemas["StopView"]> {
  return useOne(["configuration", "stop"], () => api.GET("/v1/stop"));
}

/** Those in which a ticket may start a run. */
export function useOpenRepos(): string[] | undefined {
  const settings = useSettings().data;
  return settings && ((settings.loop_engineering?.enabled && settings.loop_engineering.allowed_repos) || []);
}

export function pathOf(repo: string): { owner: string; name: string } {
  const [owner, name, more] = repo.split("/");
  if (!owner || !name || more !== undefined) throw new Error("A repository's name is owner/name.");
  return { owner, name };
}
