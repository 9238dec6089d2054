import type { JSX } from "preact";
import { api } from "../api/client";
import { usePages } from "../api/reads";
import type { FeedEvent, Schemas } from "../api/types";
import { Fold } from "../ui/Fold";
import { words } from "../ui/format";
import { Listed } from "../ui/Loaded";
import { TaskLink } from "../ui/Said";
import { Table } from "../ui/Table";
import { Ago } from "../ui/Time";
import { Json } from "../ui/Verbatim";

function changesOf({ data }: FeedEvent): Schemas["Difference"][] {
  return ("changes" in data && (data.changes as Schemas["Difference"][])) || [];
}

function headline(event: FeedEvent): string {
  switch (event.type) {
    case "definition.saved":
      return `Saved the ${event.data.kind} ${event.data.name}`;
    case "definition.deleted":
      return `Deleted the ${event.data.kind} ${event.data.name}`;
    case "key.created":
      return `Made the ${event.data.role} key ${event.data.name}`;
    case "key.revoked":
      return `Revoked the key ${event.data.name}`;
    case "token.revoked":
      return event.data.all ? `Revoked the tokens of ${event.data.holder}` : "Signed out";
    case "approval.decided":
      return `${words(event.data.status)}: ${event.data.summary || "an approval"}`;
    case "settings.updated":
      return `Changed ${
        changesOf(event)
          .map(({ field }) => field)
          .join(", ") || "the settings"
      }`;
    case "task.updated":
      return `Changed a task's ${event.data.fields.join(", ")}`;
    case "schedule.paused":
      return `${event.data.paused ? "Paused" : "Resumed"} the schedule ${event.data.schedule}`;
    case "trust.changed":
      return `Moved ${event.data.agent} from ${event.data.from} to ${event.data.to}`;
    case "bank.harness_changed":
      return `Moved ${event.data.agent} from version ${event.data.from} to ${event.data.to}`;
    case "stop.engaged":
    case "stop.released":
      return `${words(event.type.replace(".", " "))}${event.data.scope === "evolve" ? " for evolve" : ""}`;
    default:
      return words(event.type.replace(".", " "));
  }
}

export function Audit(): JSX.Element {
  const events = usePages(["audit"], (paging) =>
    api.GET("/v1/audit", { params: { query: { ...paging, order: "newest" } } }),
  );
  return (
    <Listed read={events} empty="Nothing has been decided or changed.">
      {(items) => (
        <ol class="stack tight">
          {items.map((event) => (
            <li key={event.seq}>
              <Entry event={event} />
            </li>
          ))}
        </ol>
      )}
    </Listed>
  );
}

function Entry({ event }: { event: FeedEvent }): JSX.Element {
  const changes = changesOf(event);
  const side = (value: unknown): JSX.Element =>
    value == null ? <span class="quiet">Not set</span> : <Json value={value} />;
  const summary = (
    <>
      <span class="grow clamped">{headline(event)}</span>
      <span class="quiet dotted">
        <span>{event.actor.name}</span>
        <Ago at={event.at} />
      </span>
    </>
  );
  return (
    <Fold summary={summary}>
      {() => (
        <div class="stack tight">
          {"approval_id" in event.data && (
            <a href={`#/approvals/${event.data.approval_id}?show=decided`}>The approval</a>
          )}
          {event.task_id && <TaskLink id={event.task_id} />}
          {changes.length > 0 && (
            <Table
              read={{ data: changes, error: null }}
              id={({ field }) => field}
              empty=""
              columns={{
                field: ({ field }) => <code>{field}</code>,
                from: ({ from }) => side(from),
                to: ({ to }) => side(to),
              }}
            />
          )}
          <Fold summary={<span class="quiet">The whole event</span>}>{() => <Json value={event} />}</Fold>
        </div>
      )}
    </Fold>
  );
}
