// The tenant's settings, a few to a page.

import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { cache } from "../api/cache";
import { api, body } from "../api/client";
import { SETTINGS_KEY, useExecutors, useSettings } from "../api/configuration";
import { useMay } from "../me";
import { Facts } from "../ui/Facts";
import { Form } from "../ui/Form";
import { words } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { LEVELS } from "./autonomy";
import { changesIn, type FieldOf, type Json } from "./fields";
import { Inputs } from "./Inputs";

interface Props {
  heading: string;
  fields: FieldOf[];
  children?: ComponentChildren;
}

function Policy({ heading, fields, children }: Props): JSX.Element {
  const isAdmin = useMay("admin");
  // A field that was typed in stops following the settings, so each save draws them all afresh.
  const [saves, setSaves] = useState(0);
  async function save(patch: Json): Promise<void> {
    cache.setQueryData(SETTINGS_KEY, await body(api.PATCH("/v1/settings", { body: patch })));
    setSaves(saves + 1);
  }
  return (
    <section class="panel stack" aria-label={heading}>
      <h2>{heading}</h2>
      {children}
      <Loaded read={useSettings()}>
        {(settings) => (
          <Form
            submit={isAdmin && "Save"}
            done="Saved."
            send={(_, { form }) => save(changesIn(form, fields, settings))}
          >
            <Inputs key={saves} fields={fields} document={settings} />
          </Form>
        )}
      </Loaded>
    </section>
  );
}

const model = (path: string, label: string): FieldOf[] => [
  { path: `${path}.provider`, label: `${label}: provider`, ownsParent: true },
  { path: `${path}.model`, label: `${label}: model` },
];

const count = (path: string, label: string, hint?: string): FieldOf => ({
  path,
  label,
  hint,
  kind: "number",
  required: true,
});

export function Models(): JSX.Element {
  const aliases = ["small", "medium", "large"].flatMap((alias) =>
    model(`model_aliases.${alias}`, words(alias)),
  );
  return (
    <>
      <Policy heading="For agents that name none" fields={model("default_model", "Default")} />
      <Policy heading="Aliases" fields={aliases}>
        <p class="quiet">One that is not set means the default.</p>
      </Policy>
    </>
  );
}

export function WebSearch(): JSX.Element {
  const fields: FieldOf[] = [
    { path: "web_search.kind", label: "Engine", of: "SearchKind", ownsParent: true },
    {
      path: "web_search.url",
      label: "Address",
      hint: "Such as https://searx.example.com/search. Brave has a default.",
    },
    {
      path: "web_search.api_key_secret",
      label: "Key",
      hint: "The name of a secret: Brave's key, or SearXNG's Authorization header.",
    },
  ];
  return <Policy heading="Where the tool web_search asks" fields={fields} />;
}

export function Budgets(): JSX.Element {
  const fields: FieldOf[] = [
    { path: "budget.total_monthly", label: "The month", kind: "number", required: true },
    {
      path: "budget.per_agent_daily_limit",
      label: "Each agent's day",
      kind: "number",
      hint: "Empty for no limit.",
    },
    { path: "budget.per_task_limit", label: "Each task", kind: "number", required: true },
    { path: "budget.on_exceed", label: "When a task reaches its limit", of: "OnExceed", required: true },
  ];
  return (
    <Policy heading="Limits, in dollars" fields={fields}>
      <p class="quiet">No model call starts unless its worst-case price fits within all of these.</p>
    </Policy>
  );
}

export function Autonomy(): JSX.Element {
  const level: FieldOf[] = [
    { path: "autonomy.level", label: "Level", of: "AutonomyLevel", required: true },
    {
      path: "approvals.requester_may_approve",
      label: "People may approve work that they asked for",
      kind: "flag",
    },
  ];
  const permission = (name: string, label: string, hint?: string): FieldOf => ({
    path: `external_actions.${name}`,
    label,
    hint,
    of: "Permission",
    required: ["policy", "comment", "label"].includes(name),
  });
  const writes = [
    permission("policy", "Whatever is not set", "Deny beats all the others."),
    permission("push", "Push"),
    permission("pull_request", "Open a pull request"),
    permission("merge", "Merge", "Not set leaves merging to people."),
    permission("comment", "Comment"),
    permission("label", "Label, or move on a project board"),
  ];
  const trust: FieldOf[] = [
    { path: "trust.mode", label: "Mode", of: "TrustMode", required: true },
    count("trust.promote_after", "Completed tasks before a rise"),
    count("trust.min_success_percent", "Least success, in percent"),
    count("trust.demote_after", "Failures in a row before a fall"),
  ];
  return (
    <>
      <Policy heading="What agents do unasked" fields={level}>
        <Facts of={Object.fromEntries(Object.entries(LEVELS).map(([name, text]) => [words(name), text]))} />
      </Policy>
      <Policy heading="Writes to a forge" fields={writes} />
      <Policy heading="Trust" fields={trust}>
        <p class="quiet">
          Failures lower an agent's autonomy by themselves. Every rise needs a person's approval.
        </p>
      </Policy>
    </>
  );
}

export function LoopRuns(): JSX.Element {
  const executors = useExecutors().data?.map((executor) => executor.id) ?? [];
  const runs: FieldOf[] = [
    { path: "loop_engineering.enabled", label: "Tickets may start runs", kind: "flag" },
    {
      path: "loop_engineering.allowed_repos",
      label: "Repositories",
      kind: "lines",
      hint: "One name a line.",
    },
    {
      path: "loop_engineering.human_gates",
      label: "Gates",
      kind: "lines",
      hint: "One a line: spec, before-dev, plan, before-pr, before-merge.",
    },
    { path: "loop_engineering.triage_agent", label: "Triage agent", hint: "Empty for no triage." },
    {
      path: "loop_engineering.executor",
      label: "Executor",
      others: ["internal", ...executors],
      required: true,
      hint: "Who develops, also in a goal's run.",
    },
    count(
      "loop_engineering.question_timeout_seconds",
      "Seconds that a question waits",
      "Then the agent goes on with an assumption. With 0, nobody is asked.",
    ),
  ];
  const limit = (name: string, label: string): FieldOf => ({
    path: `loop_engineering.merge_policy.${name}`,
    label,
    kind: "number",
    required: true,
  });
  const merging: FieldOf[] = [
    limit("max_files", "Files at most"),
    limit("max_lines", "Lines at most"),
    limit("max_per_day", "Merges a day"),
    { path: "loop_engineering.merge_policy.method", label: "Method", of: "MergeMethod", required: true },
    { path: "loop_engineering.merge_policy.require_ci", label: "CI must have passed", kind: "flag" },
  ];
  return (
    <>
      <Policy heading="Starting" fields={runs} />
      <Policy heading="Merge policy" fields={merging} />
    </>
  );
}

export function Evolve(): JSX.Element {
  const fields: FieldOf[] = [
    { path: "evolve.cron", label: "When", required: true, hint: "Five fields of cron." },
    { path: "evolve.timezone", label: "Time zone", required: true },
    {
      path: "evolve.protected_paths",
      label: "Protected paths",
      kind: "lines",
      hint: "A pattern a line. A goal's run may change neither these nor policy and CI files.",
    },
  ];
  return (
    <Policy heading="Goals' runs" fields={fields}>
      <p class="quiet">
        At each slot, the next due <a href="#/goals">goal</a> becomes a loop run.
      </p>
    </Policy>
  );
}

export function Teamwork(): JSX.Element {
  const handing: FieldOf[] = [
    {
      path: "assignment.strategy",
      label: "Strategy",
      of: "Strategy",
      required: true,
      hint: "For a task that names no agent. It chooses among those with a role.",
    },
    count("delegation.max_children", "Children per task"),
    count("delegation.max_per_minute", "Tasks a minute", "From one agent to one other."),
  ];
  const digest: FieldOf[] = [
    { path: "digest.cron", label: "When", required: true, hint: "Five fields of cron." },
    { path: "digest.timezone", label: "Time zone", required: true },
    { path: "digest.notify_channel", label: "Webhook", hint: "Empty leaves it on the board." },
  ];
  return (
    <>
      <Policy heading="Assignment and delegation" fields={handing} />
      <Policy heading="The digest of routine work" fields={digest} />
    </>
  );
}
