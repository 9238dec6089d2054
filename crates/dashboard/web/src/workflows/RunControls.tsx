import type { JSX } from "preact";
import { api } from "../api/client";
import type { WorkflowRun } from "../api/types";
import { NewBudget } from "../task/Budget";
import { hasEnded } from "../task/Standing";
import { Prompt } from "../ui/Action";

export function RunControls({ run }: { run: WorkflowRun }): JSX.Element | null {
  const path = { id: run.id };
  if (!hasEnded(run)) {
    return (
      <Prompt
        key="cancel"
        label="Cancel"
        title="Cancel this run?"
        submit="Cancel the run"
        tone="danger"
        send={() => api.POST("/v1/workflow-runs/{id}/cancel", { params: { path } })}
      >
        <p>Its nodes stop, and it cannot be retried. What they have made so far is kept.</p>
      </Prompt>
    );
  }
  if (run.status !== "failed") return null;
  return (
    <Prompt
      key="retry"
      label="Retry"
      title="Retry this run"
      tone="primary"
      send={({ budget }, { header }) =>
        api.POST("/v1/workflow-runs/{id}/retry", {
          params: { path, header },
          body: { budget_usd: budget ? Number(budget) : undefined },
        })
      }
    >
      <p>It goes on from the node that failed. Those that completed do not run again.</p>
      <NewBudget of={run} />
    </Prompt>
  );
}
