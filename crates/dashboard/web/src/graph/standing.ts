import type { Schemas } from "../api/types";
import type { Tone } from "../ui/Badge";
import { words } from "../ui/format";

export type NodeState = Schemas["NodeView"];

const USUAL: Partial<Record<NodeState["status"], [string, Tone]>> = {
  created: ["Not begun", "plain"],
  assigned: ["Queued", "busy"],
  in_progress: ["Working", "busy"],
  blocked: ["Waiting", "busy"],
  completed: ["Completed", "good"],
  failed: ["Failed", "bad"],
};

/** In words that are short enough for a node's box. */
export function standingOf({ status, waiting_on }: NodeState): [string, Tone] {
  return waiting_on?.needs_person ? ["Needs you", "warn"] : (USUAL[status] ?? [words(status), "plain"]);
}

/** Such as `3 completed, 1 working`. */
export function tally(states: NodeState[]): string {
  const counts = new Map<string, number>();
  for (const [word] of states.map(standingOf)) counts.set(word, (counts.get(word) ?? 0) + 1);
  return [...counts].map(([word, count]) => `${count} ${word.toLowerCase()}`).join(", ");
}
