import type { JSX } from "preact";
import type { Schemas } from "../api/types";
import { hasEnded } from "../task/Standing";
import { Badge } from "../ui/Badge";

/** As a task, a run is blocked for as long as its nodes work. */
export function RunStatus({ run }: { run: Schemas["WorkflowRunSummary"] }): JSX.Element {
  if (run.waiting_on?.needs_person) return <Badge of="needs_you" tone="warn" />;
  return <Badge of={hasEnded(run) ? run.status : "working"} />;
}
