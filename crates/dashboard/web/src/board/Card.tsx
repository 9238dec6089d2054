import type { JSX } from "preact";
import type { Task } from "../api/types";
import { Outcome } from "../task/Outcome";
import { homeOf, needsNoChange, Wait } from "../task/Standing";
import { Badge } from "../ui/Badge";
import { costOf, words } from "../ui/format";
import { Said } from "../ui/Said";
import { Ago } from "../ui/Time";

export function Card({ task }: { task: Task }): JSX.Element {
  const approval = task.waiting_on?.approval_id;
  return (
    <li class="card stack tight">
      <a class="title clamped" href={homeOf(task)}>
        {task.title}
      </a>
      {task.waiting_on && (
        <p class="why">
          <Wait on={task.waiting_on} />
        </p>
      )}
      {task.error && (
        <p class={`why clamped ${needsNoChange(task) ? "" : "bad-text"}`}>
          <Said text={task.error.message} />
        </p>
      )}
      <div class="row">
        {!task.waiting_on && <Outcome of={task} />}
        {["high", "critical"].includes(task.priority) && <Badge of={task.priority} />}
        {task.kind !== "task" && <Badge of={task.kind} />}
        {approval && (
          <a class="button small" href={`#/approvals/${approval}`}>
            Review
          </a>
        )}
      </div>
      <p class="quiet dotted">
        {task.type === "session" && <span>Chat</span>}
        <span>{task.assigned_to ?? task.repo ?? words(task.type)}</span>
        {task.executor && <span>{task.executor}</span>}
        {task.forked_from && <span>Fork</span>}
        <span>{costOf(task)}</span>
        <Ago at={task.created_at} />
      </p>
    </li>
  );
}
