import type { JSX } from "preact";
import { api } from "../api/client";
import { type Read, useOne } from "../api/reads";
import type { Run } from "../api/types";
import { useApproval } from "../approvals/reads";
import { Children } from "../task/Children";
import { Badge, RiskBadge } from "../ui/Badge";
import { Facts } from "../ui/Facts";
import { shortSha } from "../ui/format";
import { Images } from "../ui/Images";
import { Loaded } from "../ui/Loaded";
import { Markdown } from "../ui/Markdown";
import { Notice } from "../ui/Notice";
import { Outside } from "../ui/Outside";
import { HandedOver } from "./HandOver";
import { Proof } from "./Proof";
import { PHASES } from "./phases";

export function useRun(id: string): Read<Run> {
  return useOne([`task:${id}`, "run"], () => api.GET("/v1/loop-runs/{id}", { params: { path: { id } } }));
}

export function ticketName({ repo, ticket, handed_over, pull_request }: Run): string {
  return `${repo} #${handed_over && pull_request ? pull_request.number : ticket.id}`;
}

export function RunOverview({ id, backtest }: { id: string; backtest?: string }): JSX.Element {
  return (
    <Loaded read={useRun(id)}>
      {(run) => (
        <>
          {backtest ? (
            <Notice tone="plain">
              This run is part of <a href={`#/backtests/${backtest}`}>a backtest</a>, so it publishes nothing
              and cannot be steered.
            </Notice>
          ) : (
            <Course run={run} />
          )}
          {run.verification && (
            <Proof
              verification={run.verification}
              account={run.account}
              screenshots={run.screenshots}
              review={run.review}
            />
          )}
          <div class="panel stack">
            <Facts of={factsOf(run)} />
            {run.ticket.body && <Markdown text={run.ticket.body} />}
            <Images of={run.images} />
          </div>
          <Children id={id} heading="Stages" />
        </>
      )}
    </Loaded>
  );
}

function factsOf(run: Run): Parameters<typeof Facts>[0]["of"] {
  const pull = run.pull_request;
  return {
    Ticket: (
      <>
        <Outside to={run.ticket.url}>{ticketName(run)}</Outside> <RiskBadge risk={run.risk} />
      </>
    ),
    "Pull request": pull && (
      <>
        <Outside to={pull.url}>#{pull.number}</Outside> {run.ci && <Badge of={run.ci}>CI {run.ci}</Badge>}
      </>
    ),
    Executor: run.executor,
    "Not honoured in devcontainer.json": run.environment.not_honoured?.join(", "),
    Repairs: run.repairs > 0 && run.repairs,
    Branch: <code>{run.branch}</code>,
    Commit: run.commit && <code>{shortSha(run.commit)}</code>,
    Gates: run.human_gates.join(", "),
    "Dangerous areas": run.dangerous_areas.join(", "),
    Source: run.source && <a href={`#/runs/deliveries?source=${run.source}`}>{run.source}</a>,
  };
}

function Course({ run: { handed_over, waiting_on, status } }: { run: Run }): JSX.Element {
  if (handed_over) return <HandedOver on={handed_over} />;
  const approval = waiting_on?.approval_id;
  return approval ? <AtApproval id={approval} status={status} /> : <Progress status={status} />;
}

/** The status is the same for a plan's approval as for a push's. */
function AtApproval({ id, status }: { id: string; status: Run["status"] }): JSX.Element {
  const action = useApproval(id).data?.action;
  return <Progress status={action && "plan" in action ? "claimed_by_agent" : status} />;
}

function Progress({ status }: { status: Run["status"] }): JSX.Element | null {
  const reached = Object.values(PHASES).findIndex((statuses) => statuses.includes(status));
  if (reached < 0) return null;
  return (
    <ol class="progress" aria-label="Progress">
      {Object.keys(PHASES).map((phase, place) => (
        <li key={phase} class={place <= reached ? "reached" : ""} aria-current={place === reached && "step"}>
          {phase}
        </li>
      ))}
    </ol>
  );
}
