// What a repository's check is printing, or has found.

import type { JSX } from "preact";
import { useRepos } from "../api/configuration";
import type { Schemas, Task } from "../api/types";
import { useMay } from "../me";
import { Checks } from "../runs/Proof";
import { LiveText } from "../task/LiveText";
import { reportOf } from "../task/Outcome";
import { hasEnded } from "../task/Standing";
import { Action } from "../ui/Action";
import { Notice } from "../ui/Notice";
import { changeRepo, NO_CHECK, startCheck } from "./Commands";

/** On the check's own page. */
export function RepoReport({ task }: { task: Task }): JSX.Element {
  const repo = useRepos().data?.find(({ name }) => name === task.repo);
  return (
    <>
      <Findings task={task} repo={repo} />
      {repo && (
        <a href={`#/start?${new URLSearchParams({ repo: repo.name, check: task.id })}`}>
          Its commands, and those that its files suggest
        </a>
      )}
    </>
  );
}

export function Findings({ task, repo }: { task: Task; repo?: Schemas["RepoView"] }): JSX.Element | null {
  const isAdmin = useMay("admin");
  if (!hasEnded(task)) return <LiveText writer={task.id} />;
  const all = reportOf(task)?.checks;
  if (!all) return null;
  const checks = all.filter(({ command }) => command !== NO_CHECK);
  const hosts = [...new Set(checks.flatMap((check) => check.refused_hosts))].filter(
    (host) => !repo?.allowed_domains?.includes(host),
  );
  const failed = checks.find((check) => !check.passed);

  async function allow(name: string): Promise<void> {
    await changeRepo(name, ({ allowed_domains = [] }) => ({
      allowed_domains: [...new Set([...allowed_domains, ...hosts])],
    }));
    await startCheck(name);
  }

  return (
    <section class="stack tight" aria-label="Check">
      <Checks of={checks} />
      {hosts.length > 0 ? (
        <Notice tone="warn">
          <div class="row">
            <p class="grow">
              <strong>It needs hosts that are not allowed</strong>
              <span class="detail">{hosts.join(", ")}</span>
            </p>
            {isAdmin && repo && (
              <Action tone="primary" run={() => allow(repo.name)}>
                Allow them
              </Action>
            )}
          </div>
        </Notice>
      ) : failed ? (
        <Notice tone="warn">
          <code>{failed.command}</code> failed.{" "}
          {["clone", "push", "forge"].includes(failed.command) ? (
            <>
              Mend its <a href={`#/settings/repositories?open=${task.repo}`}>address or token</a>, and check
              again.
            </>
          ) : (
            "Change the commands, unless your ticket is to mend that."
          )}
        </Notice>
      ) : checks.length < all.length ? (
        <Notice tone="plain">The server can reach it. It has no commands yet.</Notice>
      ) : (
        <Notice tone="good">The repository is ready.</Notice>
      )}
    </section>
  );
}
