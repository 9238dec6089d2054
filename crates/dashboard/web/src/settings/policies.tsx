// The tenant's settings, a few to a page.

import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { cache } from "../api/cache";
import { api, body } from "../api/client";
import { SETTINGS_KEY, useSettings } from "../api/configuration";
import { useMay } from "../me";
import { Facts } from "../ui/Facts";
import { Form } from "../ui/Form";
import { words } from "../ui/format";
import { Loaded } from "../ui/Loaded";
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

const LEVELS = {
  Full: "Never asks.",
  Semi: "Asks before anything leaves the sandbox.",
  Supervised: "Asks before every change.",
  Locked: "Asks before every tool call.",
};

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
    permission("label", "Move on a project board"),
  ];
  return (
    <>
      <Policy heading="What agents do unasked" fields={level}>
        <Facts of={LEVELS} />
      </Policy>
      <Policy heading="Writes to a forge" fields={writes} />
    </>
  );
}

export function LoopRuns(): JSX.Element {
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
      hint: "One a line: spec, before-dev, before-pr, before-merge.",
    },
    { path: "loop_engineering.triage_agent", label: "Triage agent", hint: "Empty for no triage." },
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
