import type { JSX } from "preact";
import { api, body } from "../api/client";
import { pathOf, useRepos, useSettings } from "../api/configuration";
import type { Schemas } from "../api/types";
import { useMay } from "../me";
import { go } from "../place";
import { Action } from "../ui/Action";
import { Definitions, type Kind } from "./Definitions";
import type { RowsOf } from "./fields";

/** Nothing is trimmed, since a space can be part of a pattern. */
export const CHECKS: RowsOf = {
  noun: "check",
  columns: [
    { label: "Command", hasLines: true },
    { label: "Paths", hasLines: true, isOptional: true },
  ],
  toRows: (entries: Schemas["VerifyEntry"][] = []) =>
    entries.map((entry) =>
      typeof entry === "string" ? [entry, ""] : [entry.command, entry.paths.join("\n")],
    ),
  fromRows: (rows) =>
    rows.map(([command, patterns = ""]) => {
      const paths = patterns.split("\n").filter((pattern) => pattern.trim());
      return paths.length ? { command, paths } : command;
    }),
};

const REPOSITORY: Kind<Schemas["RepoView"]> = {
  noun: "repository",
  example: "acme/api",
  nameOf: (repo) => repo.name,
  blank: {},
  derived: ["name"],
  schema: "Repo",
  folds: {
    Environment: /^(image|devcontainer|env|services|registries|worker_labels)/,
    "Pull requests and commits": /^(forge|commits)/,
  },
  fields: [
    { path: "url", label: "URL", required: true, hint: "HTTPS, SSH, or an allowed folder." },
    { path: "default_branch", label: "Branch", hint: "By default, the origin's." },
    {
      path: "verify",
      label: "Checks",
      rows: CHECKS,
      required: true,
      hint: "Commands that must pass. One with paths (a .gitignore pattern a line) is skipped for a change that lies wholly in the paths of others.",
    },
    { path: "setup", label: "Setup", kind: "lines", hint: "Commands that install dependencies." },
    { path: "allowed_domains", label: "Hosts that setup and the developer may reach", kind: "lines" },
    { path: "verify_network", label: "The checks may reach those hosts too", kind: "flag" },
    { path: "skip_fetching", label: "Submodules and LFS files to do without", kind: "lines" },
    { path: "ssh.key_secret", label: "Deploy key", ownsParent: true, hint: "For SSH: the name of a secret." },
    { path: "ssh.host_key", label: "Host key", hint: "For SSH: as ssh-keyscan prints it." },
    { path: "token_secret", label: "Token", hint: "The name of a secret." },
    {
      path: "forge.kind",
      label: "Forge",
      of: "ForgeKind",
      ownsParent: true,
      hint: "Without one, a run only pushes.",
    },
  ],
  get: (repo) => api.GET("/v1/repos/{owner}/{name}", { params: { path: pathOf(repo) } }),
  put: (repo, document, header) =>
    api.PUT("/v1/repos/{owner}/{name}", {
      params: { path: pathOf(repo), header },
      body: document as Schemas["Repo"],
    }),
  delete: (repo) => api.DELETE("/v1/repos/{owner}/{name}", { params: { path: pathOf(repo) } }),
};

async function check(repo: string): Promise<void> {
  const task = await body(api.POST("/v1/repos/{owner}/{name}/check", { params: { path: pathOf(repo) } }));
  go(`#/tasks/${task.id}`);
}

export function Repositories(): JSX.Element {
  const loops = useSettings().data?.loop_engineering;
  const mayCheck = useMay("member");
  return (
    <Definitions
      kind={REPOSITORY}
      read={useRepos()}
      columns={{
        address: (repo) => repo.url,
        runs: (repo) => (
          <a href="#/settings/runs">
            {loops?.enabled && loops.allowed_repos?.includes(repo.name) ? "Allowed" : "Off"}
          </a>
        ),
        ...(mayCheck && {
          readiness: (repo: Schemas["RepoView"]) => <Action run={() => check(repo.name)}>Check</Action>,
        }),
      }}
    />
  );
}
