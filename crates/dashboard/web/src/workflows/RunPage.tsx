import type { JSX } from "preact";
import { api } from "../api/client";
import { useOne, usePages } from "../api/reads";
import type { WorkflowRun } from "../api/types";
import { Asking } from "../approvals/Asking";
import { Explorer } from "../graph/Explorer";
import { useMay } from "../me";
import { useTitle } from "../place";
import { Outcome } from "../task/Outcome";
import { Failed, Held, useTask } from "../task/Standing";
import { Arguments } from "../task/ToolArguments";
import { Facts } from "../ui/Facts";
import { spent } from "../ui/format";
import { Listed, Loaded } from "../ui/Loaded";
import { Ago } from "../ui/Time";
import { RunControls } from "./RunControls";

export function RunPage({ id }: { id: string }): JSX.Element {
  const maySteer = useMay("member");
  const run = useOne([`task:${id}`, "workflow-run"], () =>
    api.GET("/v1/workflow-runs/{id}", { params: { path: { id } } }),
  );
  const paused = useTask(id).data?.paused;
  useTitle(run.data?.title ?? "Workflow run");
  return (
    <div class="page stack">
      <Loaded read={run}>
        {(run) => (
          <>
            <div class="row">
              <h1>{run.title}</h1>
              <span class="grow" role="status">
                <Outcome of={{ ...run, paused }} />
              </span>
              {maySteer && <RunControls run={run} />}
            </div>
            {run.error && <Failed with={run.error} />}
            {run.waiting_on && !run.waiting_on.approval_id && <Held id={id} on={run.waiting_on} />}
            <Questions id={id} />
            <Explorer graph={run.graph} states={run.nodes}>
              <Values heading="Outputs" of={run.outputs} />
              <About run={run} />
              <Values heading="Inputs" of={run.inputs} />
            </Explorer>
          </>
        )}
      </Loaded>
    </div>
  );
}

/** Its gates, its agents' calls and its budget. Several can wait at once. */
function Questions({ id }: { id: string }): JSX.Element | null {
  const approvals = usePages(["approvals", "run", id], (paging) =>
    api.GET("/v1/approvals", { params: { query: { ...paging, run_id: id, status: "pending" } } }),
  );
  if (!approvals.data?.length && !approvals.error) return null;
  return (
    <Listed read={approvals} empty="Nothing waits for approval.">
      {(items) => items.map((approval) => <Asking key={approval.id} approval={approval} />)}
    </Listed>
  );
}

function Values({ heading, of }: { heading: string; of?: object | null }): JSX.Element | null {
  if (!of || !Object.keys(of).length) return null;
  return (
    <section class="panel stack tight" aria-label={heading}>
      <h2>{heading}</h2>
      <Arguments of={of} />
    </section>
  );
}

function About({ run }: { run: WorkflowRun }): JSX.Element {
  const facts = {
    Workflow: (
      <>
        <a href={`#/workflows/${run.workflow}`}>{run.workflow}</a>, version {run.version}
      </>
    ),
    Cost: spent(run),
    Started: (
      <>
        <Ago at={run.created_at} /> by {run.created_by.name}
      </>
    ),
    Task: <a href={`#/tasks/${run.id}`}>Its thread and changes</a>,
  };
  return (
    <section class="panel" aria-label="About the run">
      <Facts of={facts} />
    </section>
  );
}
