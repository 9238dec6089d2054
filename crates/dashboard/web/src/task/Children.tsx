// The tasks beneath a task, at every depth.

import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { api } from "../api/client";
import { type Key, useAll } from "../api/reads";
import type { Task } from "../api/types";
import { costOf, counting, duration, words } from "../ui/format";
import { Since } from "../ui/Time";
import { Outcome } from "./Outcome";
import { hasEnded, homeOf, useTask } from "./Standing";

/** Each branch costs a read, so among more stages, nodes or turns than this none is followed. */
const MAX_BRANCHES = 20;

/** Oldest first, as they happened. Beneath an ended task nothing moves, so events do not read it again. */
function useChildren(id: string, endedAt?: string): Task[] {
  const key: Key = endedAt ? ["fixed", "children", id, endedAt] : ["board", "children", id];
  const { data } = useAll(key, (paging) =>
    api.GET("/v1/tasks", { params: { query: { ...paging, parent_id: id } } }),
  );
  // They stay in view while the key changes.
  const known = useRef<Task[]>([]);
  if (data) known.current = data.toReversed();
  return known.current;
}

export function Children({ id, heading }: { id: string; heading: string }): JSX.Element | null {
  const children = useChildren(id);
  if (!children.length) return null;
  return (
    <section class="stack tight" aria-label={heading}>
      <h2>{heading}</h2>
      <div class="list tree">
        <Level tasks={children} />
      </div>
    </section>
  );
}

/** From the task that began the delegating, with `current` marked. */
export function WholeTree({ task, current }: { task: Task; current: string }): JSX.Element {
  if (task.delegated && task.parent_id) return <Above id={task.parent_id} current={current} />;
  return (
    <section class="stack tight" aria-label="Delegation">
      <h2>Delegation</h2>
      <div class="list tree">
        <Level tasks={[task]} current={current} />
      </div>
    </section>
  );
}

function Above({ id, current }: { id: string; current: string }): JSX.Element | null {
  const task = useTask(id).data;
  return task ? <WholeTree task={task} current={current} /> : null;
}

function Level({ tasks, current }: { tasks: Task[]; current?: string }): JSX.Element {
  const mayBranch = (task: Task): boolean =>
    task.type === "agent" && task.turns > 0 && (task.delegated || tasks.length <= MAX_BRANCHES);
  return (
    <ol>
      {tasks.map((task) => (
        <li key={task.id}>
          <Line task={task} isCurrent={task.id === current} />
          {mayBranch(task) && <Branch task={task} current={current} />}
        </li>
      ))}
    </ol>
  );
}

function Branch({ task, current }: { task: Task; current?: string }): JSX.Element | null {
  const children = useChildren(task.id, hasEnded(task) ? task.updated_at : undefined);
  return children.length ? <Level tasks={children} current={current} /> : null;
}

function Line({ task, isCurrent }: { task: Task; isCurrent: boolean }): JSX.Element {
  return (
    <div class="row">
      <a class="grow" href={homeOf(task)} aria-current={isCurrent && "page"}>
        {task.title}
      </a>
      <span class="quiet dotted">
        <span>{task.assigned_to ?? words(task.type)}</span>
        {counting(task) > 0 && <span>{costOf(task)}</span>}
        {hasEnded(task) ? (
          <span>{duration(Date.parse(task.updated_at) - Date.parse(task.created_at))}</span>
        ) : (
          <Since at={task.created_at} />
        )}
      </span>
      <Outcome of={task} />
    </div>
  );
}
