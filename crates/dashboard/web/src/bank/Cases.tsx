import type { JSX } from "preact";
import { api, asNew, ONLY_IF_NEW } from "../api/client";
import { useAgents, useCases, useRepos } from "../api/configuration";
import type { Schemas, Task } from "../api/types";
import { Frame } from "../evolve/Frame";
import { useMay } from "../me";
import { go } from "../place";
import { Definitions, type Kind } from "../settings/Definitions";
import type { FieldOf } from "../settings/fields";
import { Prompt } from "../ui/Action";
import { Field, lines, Tick } from "../ui/Form";
import { shortSha } from "../ui/format";

const HELD_OUT = "Held out: the proposer never sees it, and no candidate may lose on it";

const CASE: Omit<Kind<Schemas["CaseView"]>, "fields"> = {
  noun: "case",
  example: "tax-rounding",
  nameOf: ({ id }) => id,
  blank: {},
  derived: ["id"],
  schema: "Case",
  get: (id) => api.GET("/v1/cases/{id}", { params: { path: { id } } }),
  put: (id, whole, header) =>
    api.PUT("/v1/cases/{id}", { params: { path: { id }, header }, body: whole as Schemas["Case"] }),
  delete: (id) => api.DELETE("/v1/cases/{id}", { params: { path: { id } } }),
};

export function Cases(): JSX.Element {
  const agents = useAgents().data?.map((agent) => agent.id) ?? [];
  const repos = useRepos().data?.map((repo) => repo.name) ?? [];
  const fields: FieldOf[] = [
    { path: "agent", label: "Agent", others: agents, required: true },
    { path: "repo", label: "Repository", others: repos, required: true },
    { path: "brief", label: "Brief", kind: "prose", required: true },
    { path: "commit", label: "Commit", required: true, hint: "Its whole id." },
    {
      path: "check",
      label: "Check",
      kind: "lines",
      required: true,
      hint: "A command a line. All must pass.",
    },
    {
      path: "protected_paths",
      label: "Protected paths",
      kind: "lines",
      hint: "A pattern a line. A trial that changes one fails.",
    },
    { path: "held_out", label: HELD_OUT, kind: "flag" },
  ];
  return (
    <Frame title="Cases">
      <p class="quiet">A round tries an agent, and each edit of it, on that agent's cases.</p>
      <Definitions
        kind={{ ...CASE, fields }}
        read={useCases()}
        columns={{
          agent: ({ agent }) => <a href={`#/bank/${agent}`}>{agent}</a>,
          brief: ({ brief, from_task }) => (
            <>
              <span class="clamped">{brief}</span>
              {from_task && <a href={`#/tasks/${from_task}`}>Saved from a task</a>}
            </>
          ),
          repository: ({ repo, commit }) => (
            <>
              {repo} at <code>{shortSha(commit)}</code>
            </>
          ),
          held_out: ({ held_out }) => (held_out ? "Yes" : "No"),
        }}
      />
    </Frame>
  );
}

/** A stage is saved through its run. */
export function SaveAsCase({ task }: { task: Task }): JSX.Element | null {
  const isWhole = task.type === "loop_run" || (task.type === "agent" && !task.run_id);
  if (!useMay("admin") || !isWhole || !task.repo) return null;
  async function send({ name = "", check, held_out }: Record<string, string>): Promise<void> {
    const [id, commands] = [name.trim(), lines(check)];
    await asNew(
      id,
      api.PUT("/v1/cases/{id}", {
        params: { path: { id }, header: ONLY_IF_NEW },
        body: { from_task: task.id, check: commands.length ? commands : undefined, held_out: !!held_out },
      }),
    );
    go("#/cases");
  }
  return (
    <Prompt label="Save as case" title="Save this as a case" submit="Save" send={send}>
      <p>The case gets its agent, its brief and the commit that it started from.</p>
      <Field label="Name">
        <input name="name" required placeholder={CASE.example} />
      </Field>
      <Field label="Check" hint="A command a line. By default, the repository's own checks.">
        <textarea name="check" class="lines" rows={2} />
      </Field>
      <Tick name="held_out">{HELD_OUT}</Tick>
    </Prompt>
  );
}
