import type { Schemas } from "../api/types";
import { outcomeOf } from "../task/Outcome";
import type { Tone } from "../ui/Badge";

export type NodeState = Schemas["NodeView"];

export function standingOf(state: NodeState): [string, Tone] {
  return state.status === "created" ? ["Not begun", "plain"] : outcomeOf(state);
}

/** Such as `3 completed, 1 working`. */
export function tally(states: NodeState[]): string {
  const counts = new Map<string, number>();
  for (const [word] of states.map(standingOf)) counts.set(word, (counts.get(word) ?? 0) + 1);
  return [...counts].map(([word, count]) => `${count} ${word.toLowerCase()}`).join(", ");
}
