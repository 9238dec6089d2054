import type { JSX } from "preact";
import { api, body } from "../api/client";
import { useAgents, useRepos } from "../api/configuration";
import { useAll } from "../api/reads";
import type { Schemas } from "../api/types";
import { useMay } from "../me";
import { go } from "../place";
import { Last } from "../schedules/ScheduleTable";
import { Definitions, type Kind } from "../settings/Definitions";
import { changesIn, type FieldOf } from "../settings/fields";
import { Inputs } from "../settings/Inputs";
import { Action, Prompt } from "../ui/Action";
import { Badge } from "../ui/Badge";
import type { Submission } from "../ui/Form";
import { counted } from "../ui/format";
import { Frame } from "./Frame";

type Goal = Schemas["GoalView"];

/** Only the schedule heeds these, so a goal that is not kept has none of them. */
const SCHEDULING: FieldOf[] = [
  { path: "priority", label: "Priority", of: "Priority", required: true },
  {
    path: "every_days",
    label: "Days until it is due again",
    kind: "number",
    hint: "Empty for once, and again after an edit.",
  },
  { path: "enabled", label: "The schedule may run it", kind: "flag" },
];

const GOAL: Omit<Kind<Goal>, "fields"> = {
  noun: "goal",
  example: "fewer-warnings",
  nameOf: (goal) => goal.id,
  blank: { priority: "medium", enabled: true },
  derived: ["id", "due", "last_run_id", "last_run_at"],
  get: (id) => api.GET("/v1/goals/{id}", { params: { path: { id } } }),
  put: (id, goal, header) =>
    api.PUT("/v1/goals/{id}", { params: { path: { id }, header }, body: goal as Schemas["Goal"] }),
  delete: (id) => api.DELETE("/v1/goals/{id}", { params: { path: { id } } }),
};

function useFields(): FieldOf[] {
  const repos = useRepos().data?.map((repo) => repo.name) ?? [];
  const agents = useAgents().data?.map((agent) => agent.id) ?? [];
  return [
    { path: "title", label: "Title", required: true },
    { path: "repo", label: "Repository", others: repos, required: true },
    { path: "description", label: "Description", kind: "prose" },
    { path: "acceptance_criteria", label: "Acceptance criteria", kind: "lines", hint: "One a line." },
    { path: "agent_profile", label: "Agent", others: agents, hint: "By default, developer." },
    { path: "budget_usd", label: "Budget in dollars", kind: "number", hint: "For each run." },
  ];
}

export function Goals(): JSX.Element {
  const goals = useAll(["evolve", "goals"], (query) => api.GET("/v1/goals", { params: { query } }));
  const fields = useFields();
  const mayRun = useMay("member");
  return (
    <Frame title="Goals" action={mayRun && <RunOnce fields={fields} />}>
      <p class="quiet">
        At each slot of <a href="#/settings/evolve">the schedule</a>, the next due goal becomes a loop run.
      </p>
      <Definitions
        kind={{ ...GOAL, fields: [...fields, ...SCHEDULING] }}
        read={goals}
        columns={{
          goal: (goal) => (
            <>
              {goal.title}
              <span class="quiet detail">
                {goal.repo}, {goal.priority} priority
              </span>
            </>
          ),
          schedule: (goal) => <Standing goal={goal} />,
          last_run: ({ last_run_id: id }) => id && <Last id={id} />,
          ...(mayRun && { run: (goal: Goal) => <RunNow id={goal.id} /> }),
        }}
      />
    </Frame>
  );
}

function Standing({ goal: { enabled, due, every_days } }: { goal: Goal }): JSX.Element {
  if (enabled === false) return <Badge of="off" />;
  return (
    <>
      <Badge of={due ? "due" : "not_due"} tone={due ? "busy" : "plain"} />
      <span class="quiet detail">{every_days ? `Every ${counted(every_days, "day")}` : "Once"}</span>
    </>
  );
}

function RunNow({ id }: { id: string }): JSX.Element {
  return (
    <div class="row steering">
      <Action run={() => api.POST("/v1/goals/{id}/run", { params: { path: { id } } })}>Run now</Action>
    </div>
  );
}

function RunOnce({ fields }: { fields: FieldOf[] }): JSX.Element {
  async function send(_: unknown, { form, header }: Submission): Promise<void> {
    const goal = changesIn(form, fields, {}) as Schemas["Goal"];
    const run = await body(api.POST("/v1/evolve/runs", { params: { header }, body: goal }));
    go(`#/tasks/${run.id}`);
  }
  return (
    <Prompt label="Run a goal once" title="Run a goal without keeping it" submit="Run" send={send}>
      <Inputs fields={fields} document={{}} />
    </Prompt>
  );
}
