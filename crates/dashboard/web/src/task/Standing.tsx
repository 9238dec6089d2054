// Why work waits or has failed, and where a person can do something about it.

import type { JSX } from "preact";
import { api } from "../api/client";
import { type Read, useOne } from "../api/reads";
import type { Schemas, Task } from "../api/types";
import { useMay } from "../me";
import { words } from "../ui/format";
import { Markdown } from "../ui/Markdown";
import { Notice } from "../ui/Notice";
import { Said } from "../ui/Said";
import { Since } from "../ui/Time";
import { REASONS } from "./Outcome";
import { Question } from "./Question";

/** What its children spend is in its figures, and their events do not name it. */
export function useTask(id: string): Read<Task> {
  return useOne(["board", "task", id], () => api.GET("/v1/tasks/{id}", { params: { path: { id } } }));
}

export function hasEnded(task: { status: string }): boolean {
  return ["completed", "failed", "cancelled"].includes(task.status);
}

/** It ends as a failure does, but it is an agent's finding. */
export function needsNoChange({ error }: Pick<Task, "error">): boolean {
  return error?.code === "no_change";
}

/** Only a backtest has loop runs as its children. */
export function backtestOf({ type, parent_id }: Task): string | undefined {
  return (type === "loop_run" && parent_id) || undefined;
}

/** The page that shows it best. */
export function homeOf({ id, type }: Task): string {
  if (type === "session") return `#/chat/${id}`;
  if (type === "backtest") return `#/backtests/${id}`;
  return type === "workflow_run" ? `#/workflow-runs/${id}` : `#/tasks/${id}`;
}

export function Failed({ with: error }: { with: Schemas["Failure"] }): JSX.Element {
  const { code, message } = error;
  if (needsNoChange({ error })) {
    return (
      <section class="panel stack tight" aria-label="Finding">
        <h2>The agent found that no change is needed</h2>
        <Markdown text={message} />
        <p class="quiet">
          Its own word, which nothing has checked. A retry has the ticket worked on all the same.
        </p>
      </section>
    );
  }
  return (
    <Notice tone="bad">
      <strong>{words(code)}</strong>
      <span class="detail">
        <Said text={message} />
      </span>
    </Notice>
  );
}

/** For a chat or a workflow run. Pausing and resuming are on its task's page. */
export function Held({ id, on }: { id: string; on: Schemas["Waiting"] }): JSX.Element {
  if (on.asked_by) return <Question key={on.asked_by + on.since} asker={on.asked_by} on={on} shownOn={id} />;
  return (
    <Notice tone={on.needs_person ? "warn" : "plain"}>
      <div class="row">
        <p class="grow">
          <Wait on={on} />
        </p>
        <Remedy on={on} />
        <a href={`#/tasks/${id}`}>Open its task</a>
      </div>
    </Notice>
  );
}

/** Leads to where a person ends the wait. */
export function Remedy({ on }: { on: Schemas["Waiting"] }): JSX.Element | null {
  const isAdmin = useMay("admin");
  if (on.approval_id)
    return (
      <a class="button primary" href={`#/approvals/${on.approval_id}`}>
        Review
      </a>
    );
  if (on.reason !== "secret") return null;
  return isAdmin ? (
    <a class="button primary" href="#/settings/secrets">
      Open the secrets
    </a>
  ) : (
    <span>An admin can set it.</span>
  );
}

export function Wait({ on }: { on: Schemas["Waiting"] }): JSX.Element {
  return (
    <>
      <span class="dotted">
        <strong>{REASONS[on.reason] ?? "Waiting"}</strong>
        <Since at={on.since} />
      </span>
      <span class="detail clamped">{on.approval_id ? on.detail : <Said text={on.detail} />}</span>
    </>
  );
}
