// The tenant's settings, a few to a page.

import type { ComponentChildren, JSX } from "preact";
import { cache } from "../api/cache";
import { api, body } from "../api/client";
import { SETTINGS_KEY, useExecutors, useRepos, useSettings } from "../api/configuration";
import type { Schemas } from "../api/types";
import { useMay } from "../me";
import { DraftScope } from "../ui/drafts";
import { Facts } from "../ui/Facts";
import { lines } from "../ui/Form";
import { words } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { LEVELS } from "./autonomy";
import { DocumentForm, type Edit } from "./DocumentForm";
import { useDescribed } from "./described";
import { type FieldOf, modelIn, type RowsOf } from "./fields";

interface Props {
  heading: string;
  fields?: FieldOf[];
  /** The paths of further fields, which are read off the schema. */
  rest?: RegExp;
  children?: ComponentChildren;
}

function Policy({ heading, fields = [], rest, children }: Props): JSX.Element {
  const isAdmin = useMay("admin");
  const others = useDescribed("Settings", fields, 2).filter(({ path }) => rest?.test(path));

  async function save({ patch, header }: Edit): Promise<void> {
    cache.setQueryData(
      SETTINGS_KEY,
      await body(api.PATCH("/v1/settings", { params: { header }, body: patch })),
    );
  }

  return (
    <section class="panel stack" aria-label={heading}>
      <h2>{heading}</h2>
      {children}
      <Loaded read={useSettings()}>
        {(settings) => (
          <DraftScope.Provider value={heading}>
            <DocumentForm
              document={settings}
              fields={[...fields, ...others]}
              latest={() => api.GET("/v1/settings")}
              save={save}
              submit={isAdmin && "Save"}
              done="Saved."
            />
          </DraftScope.Provider>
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

const ALIASES: RowsOf = {
  noun: "choice",
  columns: [
    { label: "Alias", options: ["small", "medium", "large"], isKey: true },
    { label: "Models", hasLines: true },
    { label: "Of several", options: ["", "cheapest", "fastest"], isOptional: true },
  ],
  toRows: (aliases: Record<string, Schemas["AliasTarget"]> = {}) =>
    Object.entries(aliases).map(([alias, target]) => [
      alias,
      (target.candidates ?? [target]).map(({ provider, model }) => `${provider}/${model}`).join("\n"),
      target.choose ?? "",
    ]),
  fromRows: (rows) =>
    Object.fromEntries(
      rows.map(([alias, models, choose]) => {
        const candidates = lines(models).map(modelIn);
        return [
          alias,
          candidates.length > 1 || choose ? { candidates, choose: choose || undefined } : candidates[0],
        ];
      }),
    ),
};

export function Models(): JSX.Element {
  const aliases: FieldOf[] = [
    {
      path: "model_aliases",
      label: "What each means",
      rows: ALIASES,
      hint: "A model a line, as provider/model.",
    },
  ];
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
  const onlyWarns = useSettings().data?.budget?.on_exceed === "warn";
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
    <>
      <Policy heading="Limits, in dollars" fields={fields} rest={/^budget\.(?!quotas)/}>
        <p class="quiet">
          {onlyWarns
            ? "No model call starts unless its worst-case price fits within the month and the agent's day. A task that passes its own limit is only marked."
            : "No model call starts unless its worst-case price fits within all of these."}
        </p>
      </Policy>
      <Policy heading="Subscriptions" rest={/^budget\.quotas/}>
        <p class="quiet">A call that does not fit its provider's quota waits for the next period.</p>
      </Policy>
    </>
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
      <Policy heading="Who is who on a forge" rest={/^approvals\.logins/} />
      <Policy heading="Trust" fields={trust}>
        <p class="quiet">
          Failures lower an agent's autonomy by themselves. Every rise needs a person's approval.
        </p>
      </Policy>
    </>
  );
}

export function Timeouts(): JSX.Element {
  const policy: FieldOf[] = [
    { path: "approval_timeout.policy", label: "Policy", of: "TimeoutPolicy", required: true },
  ];
  return (
    <>
      <Policy heading="When nobody decides an approval" fields={policy} rest={/^approval_timeout/} />
      <Policy heading="For a task that names no limits" rest={/^task_defaults/} />
      <Policy heading="When a service is away" rest={/^outages/} />
    </>
  );
}

export function LoopRuns(): JSX.Element {
  const repos = useRepos().data?.map((repo) => repo.name) ?? [];
  const executors = useExecutors().data?.map((executor) => executor.id) ?? [];
  const runs: FieldOf[] = [
    { path: "loop_engineering.enabled", label: "Tickets may start runs", kind: "flag" },
    {
      path: "loop_engineering.allowed_repos",
      label: "Repositories",
      kind: "several",
      others: repos,
    },
    {
      path: "loop_engineering.human_gates",
      label: "Gates",
      kind: "several",
      others: ["spec", "before-dev", "plan", "before-pr", "before-merge"],
      hint: "Where a person must agree.",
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
      <Policy heading="Merge policy" fields={merging} rest={/\.merge_policy/} />
      <Policy heading="Work in parallel" rest={/\.workspace_isolation/} />
      <Policy heading="Dangerous areas" rest={/\.dangerous_areas/}>
        <p class="quiet">
          A ticket with one of these labels, or a change to one of these paths, needs a person.
        </p>
      </Policy>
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
      <Policy heading="Consolidating memory" rest={/^memory/} />
    </>
  );
}
