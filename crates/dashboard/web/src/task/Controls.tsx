import type { JSX } from "preact";
import { api } from "../api/client";
import { useAgents } from "../api/configuration";
import type { Task } from "../api/types";
import { useMay } from "../me";
import { Action, Prompt } from "../ui/Action";
import { Field, Options } from "../ui/Form";
import { budgetIn, NewBudget } from "./Budget";
import { backtestOf, hasEnded, useTask } from "./Standing";

/** A run's stages and nodes are steered through the run, and a backtest's runs not at all. */
export function Controls({ task }: { task: Task }): JSX.Element | null {
  const isStage = task.parent_id != null && task.parent_id === task.run_id;
  if (!useMay("member") || isStage || backtestOf(task)) return null;
  const revival = task.parent_id ? <ChildRevival task={task} id={task.parent_id} /> : <Revival task={task} />;
  return <div class="row">{hasEnded(task) ? revival : <Steering task={task} />}</div>;
}

/** Only a parent that is waiting can wait for a child again. */
function ChildRevival({ task, id }: { task: Task; id: string }): JSX.Element | null {
  const parent = useTask(id).data;
  return parent && !hasEnded(parent) && parent.status !== "in_progress" ? <Revival task={task} /> : null;
}

function Steering({ task }: { task: Task }): JSX.Element {
  const params = { path: { id: task.id } };
  const agents = useAgents().data?.map((agent) => agent.id);
  const waitsToResume =
    task.paused || (task.waiting_on?.reason === "restart" && task.waiting_on.needs_person);
  return (
    <>
      {task.status === "created" && (
        <Prompt
          label="Assign"
          title="Assign this task"
          tone="primary"
          send={({ agent }) => api.PATCH("/v1/tasks/{id}", { params, body: { assigned_to: agent } })}
        >
          <Field label="Agent">
            <select name="agent">
              <Options of={agents} chosen="assistant" />
            </select>
          </Field>
        </Prompt>
      )}
      {waitsToResume ? (
        <Action tone="primary" run={() => api.POST("/v1/tasks/{id}/resume", { params })}>
          Resume
        </Action>
      ) : (
        <Action run={() => api.POST("/v1/tasks/{id}/pause", { params })}>Pause</Action>
      )}
      <Prompt
        label="Cancel"
        title="Cancel this task?"
        submit="Cancel the task"
        tone="danger"
        send={() => api.POST("/v1/tasks/{id}/cancel", { params })}
      >
        <p>Nothing more starts, in it or in its children. What it has made so far is kept.</p>
      </Prompt>
    </>
  );
}

function Revival({ task }: { task: Task }): JSX.Element | null {
  const isBlockedRun =
    task.type === "loop_run" && task.status === "failed" && task.error?.code !== "rejected";
  // A session goes on with another turn, and never with an old one.
  const mayReopen = task.type === "agent" && !task.run_id && !task.session_id;
  if (!isBlockedRun && !mayReopen) return null;
  const [label, route] = isBlockedRun
    ? (["Retry", "/v1/loop-runs/{id}/retry"] as const)
    : (["Reopen", "/v1/tasks/{id}/reopen"] as const);
  return (
    <Prompt
      label={label}
      title={`${label} this ${isBlockedRun ? "run" : "task"}`}
      send={(values, { header }) =>
        api.POST(route, {
          params: { path: { id: task.id }, header },
          body: { comment: values.comment?.trim() || undefined, budget_usd: budgetIn(values) },
        })
      }
    >
      <Field label="What should the agent do now?" hint="It goes on from where it stopped, with its files.">
        <textarea name="comment" rows={4} required={task.status === "completed"} />
      </Field>
      <NewBudget of={task} />
    </Prompt>
  );
}
