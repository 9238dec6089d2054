import type { JSX } from "preact";
import { api } from "../api/client";
import { type Pages, useOne } from "../api/reads";
import type { Schedule } from "../api/types";
import { useMay } from "../me";
import { Outcome } from "../task/Outcome";
import { homeOf } from "../task/Standing";
import { Action, Prompt } from "../ui/Action";
import { Badge } from "../ui/Badge";
import { duration } from "../ui/format";
import { Table } from "../ui/Table";
import { Ago, Due } from "../ui/Time";

export function ScheduleTable({ read }: { read: Pages<Schedule> }): JSX.Element {
  const maySteer = useMay("member");
  return (
    <Table
      read={read}
      id={(schedule) => schedule.id}
      empty="Nothing is scheduled."
      columns={{
        schedule: ({ id, type, title }) => (
          <>
            {type === "workflow" ? (
              <a href={`#/workflows/${title}`}>{title}</a>
            ) : type === "goal" ? (
              <a href="#/goals">{title}</a>
            ) : (
              title
            )}
            <span class="quiet detail">{id}</span>
          </>
        ),
        when: ({ cron, timezone, every_seconds }) =>
          cron ? (
            <>
              <code>{cron}</code> in {timezone}
            </>
          ) : (
            `Every ${interval(every_seconds ?? 0)}`
          ),
        next_firing: (schedule) => <Next schedule={schedule} />,
        last_task: ({ last_task_id: id }) => id && <Last id={id} />,
        ...(maySteer && { steer: (schedule: Schedule) => <Steering schedule={schedule} /> }),
      }}
    />
  );
}

/** `duration` rounds down, and would call 90 minutes an hour. */
function interval(seconds: number): string {
  const [unit, size] = seconds % 3600 ? ["min", 60] : ["h", 3600];
  return seconds % size ? duration(seconds * 1000) : `${seconds / size} ${unit}`;
}

function Next({ schedule }: { schedule: Schedule }): JSX.Element {
  const { paused, next_run_at } = schedule;
  const missing = [
    ...schedule.missing_secrets,
    ...schedule.missing_identities.map((site) => `a sign-in at ${site}`),
  ];
  if (next_run_at) {
    const moment = new Date(next_run_at).toLocaleString(undefined, {
      dateStyle: "medium",
      timeStyle: "short",
    });
    return (
      <>
        <Due at={next_run_at} />
        <span class="quiet detail">{moment}</span>
      </>
    );
  }
  if (!paused && !missing.length) return <>Never</>;
  return (
    <>
      <Badge of={paused ? "paused" : "held"} tone="warn" />
      {missing.length > 0 && <span class="quiet detail">Needs {missing.join(", ")}</span>}
    </>
  );
}

/** Only its own events read it again, since there is one for each row. */
export function Last({ id }: { id: string }): JSX.Element | null {
  const task = useOne([`task:${id}`, "itself"], () =>
    api.GET("/v1/tasks/{id}", { params: { path: { id } } }),
  ).data;
  if (!task) return null;
  return (
    <div class="row">
      <a href={homeOf(task)}>
        <Ago at={task.created_at} />
      </a>
      <Outcome of={task} />
    </div>
  );
}

function Steering({ schedule }: { schedule: Schedule }): JSX.Element {
  const isAdmin = useMay("admin");
  const params = { path: { id: schedule.id } };
  // Any other comes and goes with its squad, its workflow or the server.
  const isAgentsOwn = schedule.type === "task" && !schedule.squad;
  return (
    <div class="row steering">
      {!schedule.missing_secrets.length && !schedule.missing_identities.length && (
        <Action run={() => api.POST("/v1/schedules/{id}/run", { params })}>Run now</Action>
      )}
      {!schedule.paused && (
        <Action run={() => api.POST("/v1/schedules/{id}/pause", { params })}>Pause</Action>
      )}
      {schedule.paused && isAdmin && (
        <Action run={() => api.POST("/v1/schedules/{id}/resume", { params })}>Resume</Action>
      )}
      {isAdmin && isAgentsOwn && (
        <Prompt
          label="Delete"
          title={`Delete ${schedule.id}?`}
          tone="danger"
          send={() => api.DELETE("/v1/schedules/{id}", { params })}
        >
          <p>Its agent can make it again. To prevent that, pause it instead.</p>
        </Prompt>
      )}
    </div>
  );
}
