// How any work stands, in the same words and colours on every page.

import type { JSX } from "preact";
import type { Schemas, Task } from "../api/types";
import { isJson } from "../settings/fields";
import { Badge, type Tone, toneOf } from "../ui/Badge";
import { words } from "../ui/format";
import { hasEnded, needsNoChange } from "./Standing";

export const REASONS: Record<Schemas["WaitReason"], string> = {
  approval: "Needs approval",
  assignee: "Unassigned",
  budget: "Waiting for budget",
  children: "Working",
  dependencies: "Waiting for a task",
  disk: "Waiting for room on the disk",
  heartbeat: "Waiting for a heartbeat",
  input: "Has a question",
  paused: "Paused",
  provider: "Waiting for the provider",
  pull_request: "In review",
  restart: "Interrupted",
  secret: "Needs a secret",
  spec: "Needs a spec",
  stopped: "Stopped",
  worker: "Waiting for a worker",
};

/** A task, a run of either kind, a node, a session or a backtest. */
interface Work extends Partial<Pick<Task, "type" | "waiting_on" | "error" | "output" | "paused">> {
  status: string;
}

/** Their task completes whether or not their commands pass. */
const CHECKING: Work["type"][] = ["verify", "repo_check", "case_check"];

export function reportOf({
  type,
  output,
}: Work): Pick<Schemas["RepoReport"], "passed" | "checks"> | undefined {
  const isReport = CHECKING.includes(type) && typeof output === "object" && !!output && "checks" in output;
  return isReport ? (output as Schemas["RepoReport"]) : undefined;
}

export function outcomeOf(work: Work): [string, Tone] {
  const { type, status, waiting_on: waiting } = work;
  const report = status === "completed" && reportOf(work);
  if (needsNoChange(work)) return ["No change", "plain"];
  if (report) return report.passed ? ["Passed", "good"] : ["Did not pass", "bad"];
  if (
    status === "completed" &&
    isJson(work.output) &&
    work.output.approved === false &&
    "findings" in work.output
  )
    return ["Sent it back", "warn"];
  // Between its turns a session stands as completed.
  if (type === "session" && status === "completed") return ["Idle", "plain"];
  if (work.paused && !hasEnded(work)) return [waiting ? REASONS.paused : "Pausing", "warn"];
  // A run's status says more of these two.
  if (waiting && waiting.reason !== "children" && waiting.reason !== "pull_request") {
    return [REASONS[waiting.reason] ?? "Waiting", waiting.needs_person ? "warn" : "plain"];
  }
  if (status === "blocked")
    return work.error ? ["Blocked", "bad"] : [REASONS[waiting?.reason ?? "children"], "busy"];
  return status === "busy" ? [REASONS.children, "busy"] : [words(status), toneOf(status)];
}

export function Outcome({ of }: { of: Work }): JSX.Element {
  const [text, tone] = outcomeOf(of);
  return <Badge of={text} tone={tone} />;
}

/** The transcript has one outcome for all of these, and words that tell them apart. */
const DENIALS: [RegExp, string][] = [
  [/^Not run: a person rejected/, "rejected"],
  [/^Not run: a person asked for changes/, "changes_requested"],
  [/^Not run: nobody approved/, "expired"],
  [/^Not run: the arguments are invalid/, "invalid"],
  [/^Not run/, "not_run"],
  [/^Refused/, "refused"],
];

interface CallProps {
  result?: { outcome: Schemas["ToolOutcome"]; content: string };
  task: Task;
  /** Whether it is the first of its reply's calls that has no result. */
  isNext: boolean;
}

export function CallOutcome({ result, task, isNext }: CallProps): JSX.Element {
  if (result?.outcome === "denied") {
    const denial = DENIALS.find(([start]) => start.test(result.content))?.[1];
    return denial ? <Badge of={denial} /> : <Badge of="not_allowed" tone="bad" />;
  }
  if (result) return <Badge of={result.outcome} />;
  if (hasEnded(task)) return <Badge of="no_result" />;
  if (!isNext) return <Badge of="queued" />;
  return task.status === "in_progress" ? <Badge of="running" tone="busy" /> : <Outcome of={task} />;
}
