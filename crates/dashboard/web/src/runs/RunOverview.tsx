import type { JSX } from "preact";
import { api } from "../api/client";
import { useRepos } from "../api/configuration";
import { type Read, useAll, useOne } from "../api/reads";
import type { Run } from "../api/types";
import { Asking } from "../approvals/Asking";
import { Decision, Reviewing } from "../approvals/Decision";
import { Proposal } from "../approvals/Proposal";
import { useApproval } from "../approvals/reads";
import { Changes } from "../task/Changes";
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
          {run.waiting_on?.approval_id ? (
            <Undecided key={run.waiting_on.approval_id} id={run.waiting_on.approval_id} run={run} />
          ) : (
            <Result run={run} />
          )}
          <Decisions id={id} />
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

function Result({
  run: { id, verification, account, screenshots, review },
}: {
  run: Run;
}): JSX.Element | null {
  if (!verification) return null;
  return (
    <>
      <Proof verification={verification} account={account} screenshots={screenshots} review={review} />
      <section class="stack tight" aria-label="The diff">
        <h2>The diff</h2>
        <Changes id={id} />
      </section>
    </>
  );
}

/** The approval of a push or a merge has the result in it, as of the commit that it is about. */
function Undecided({ id, run }: { id: string; run: Run }): JSX.Element {
  return (
    <Loaded read={useApproval(id)}>
      {(approval) =>
        "verification" in approval.action ? (
          <Reviewing approval={approval}>
            <Proposal action={approval.action} />
            {approval.status === "pending" && <Decision approval={approval} />}
          </Reviewing>
        ) : (
          <>
            <Asking approval={approval} />
            <Result run={run} />
          </>
        )
      }
    </Loaded>
  );
}

function Decisions({ id }: { id: string }): JSX.Element | null {
  const query = { run_id: id, status: "approved,rejected,changes_requested" };
  const decided = useAll(["approvals", query], (paging) =>
    api.GET("/v1/approvals", { params: { query: { ...paging, ...query } } }),
  ).data;
  if (!decided?.length) return null;
  return (
    <section class="stack tight" aria-label="Decisions">
      <h2>Decisions</h2>
      <ol class="list">
        {decided.map(({ id, summary, status, decided_by, comment }) => (
          <li key={id} class="stack tight">
            <div class="row">
              <a class="grow clamped" href={`#/approvals/${id}?show=decided`}>
                {summary}
              </a>
              <span class="quiet">{decided_by?.name}</span>
              <Badge of={status} />
            </div>
            {comment && <p class="detail">{comment}</p>}
          </li>
        ))}
      </ol>
    </section>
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

function Course({ run }: { run: Run }): JSX.Element {
  if (run.handed_over) return <HandedOver on={run.handed_over} />;
  const approval = run.waiting_on?.approval_id;
  return approval ? <AtApproval id={approval} run={run} /> : <Progress run={run} />;
}

/** The status is the same for a plan's approval as for a push's. */
function AtApproval({ id, run }: { id: string; run: Run }): JSX.Element {
  const action = useApproval(id).data?.action;
  return <Progress run={action && "plan" in action ? { ...run, status: "claimed_by_agent" } : run} />;
}

function Progress({ run: { status, repo, pull_request } }: { run: Run }): JSX.Element | null {
  const hasForge = useRepos().data?.some(({ name, forge }) => name === repo && forge);
  const getsPull = pull_request || (hasForge && status !== "done");
  const phases = Object.entries(PHASES).filter(([phase]) => getsPull || phase !== "Pull request");
  const reached = phases.findIndex(([, statuses]) => statuses.includes(status));
  if (reached < 0) return null;
  return (
    <ol class="progress" aria-label="Progress">
      {phases.map(([phase], place) => (
        <li key={phase} class={place <= reached ? "reached" : ""} aria-current={place === reached && "step"}>
          {phase}
        </li>
      ))}
    </ol>
  );
}
