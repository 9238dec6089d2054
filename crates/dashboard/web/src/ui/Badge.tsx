import type { ComponentChildren, JSX } from "preact";
import { words } from "./format";

export type Tone = "good" | "busy" | "warn" | "bad" | "plain";

/** What is not listed, and what a later server adds, is plain. */
const TONES: Record<Exclude<Tone, "plain">, string[]> = {
  good: ["completed", "done", "approved", "passed", "met", "ok", "green", "started", "proven"],
  busy: ["in_progress", "working", "in_review", "triage", "claimed_by_agent", "pr_open", "ci_review_repair"],
  warn: [
    ...["awaiting_approval", "needs_input", "suspended", "interrupted", "pending", "changes_requested"],
    ...["needs_spec", "spec_review", "human_review", "ready_to_merge", "unknown", "medium", "unproven"],
  ],
  bad: ["failed", "rejected", "denied", "red", "not_met", "high", "critical", "weakened"],
};

interface Props {
  of: string;
  tone?: Tone;
  children?: ComponentChildren;
}

export function toneOf(name: string): Tone {
  return (
    (Object.entries(TONES).find(([, names]) => names.includes(name))?.[0] as Tone | undefined) ?? "plain"
  );
}

export function Badge({ of, tone = toneOf(of), children }: Props): JSX.Element {
  return <span class={`badge ${tone}`}>{children ?? words(of)}</span>;
}

export function RiskBadge({ risk }: { risk: string }): JSX.Element {
  return <Badge of={risk}>{words(risk)} risk</Badge>;
}
