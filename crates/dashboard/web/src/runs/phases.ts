import type { Run } from "../api/types";

/** The way of a run, with the statuses of each stretch. */
export const PHASES: Record<string, Run["status"][]> = {
  Spec: ["inbox", "triage", "needs_spec", "spec_review", "ready_for_dev"],
  Plan: ["claimed_by_agent"],
  Develop: ["in_progress"],
  Approve: ["human_review"],
  "Pull request": ["pr_open", "ci_review_repair", "ready_to_merge"],
  Done: ["done"],
};
