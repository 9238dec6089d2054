import type { JSX } from "preact";
import type { Approval, Schemas } from "../api/types";
import { useTask } from "../task/Standing";
import { Badge, RiskBadge } from "../ui/Badge";
import { Facts } from "../ui/Facts";
import { dollars, words } from "../ui/format";
import { Notice } from "../ui/Notice";
import { Ago, Left } from "../ui/Time";
import { Decision, Reviewing } from "./Decision";
import { headingOf, Proposal } from "./Proposal";

export function Detail({ approval, next }: { approval: Approval; next?: string }): JSX.Element {
  const id = approval.task_id;
  const task = useTask(id).data;
  const isPending = approval.status === "pending";
  const facts = {
    Task: <a href={`#/tasks/${id}`}>{task?.title ?? "Open it"}</a>,
    Chat: task?.session_id && <a href={`#/chat/${task.session_id}`}>Open the chat</a>,
    Run: (task?.node_id || task?.type === "workflow_run") && (
      <a href={`#/workflow-runs/${task.run_id}`}>Open the run</a>
    ),
    Files: "diff" in approval.action && !("tool" in approval.action) && (
      <a href={`#/tasks/${id}/changes`}>The run's changes</a>
    ),
    Kind: words(approval.kind),
    Asked: (
      <>
        <Ago at={approval.created_at} />, for {approval.requested_by.name}
      </>
    ),
    Time:
      isPending && (approval.expires_at ? <Left until={approval.expires_at} /> : "It waits without a limit"),
    Approvers: approval.approvers.join(", "),
  };
  return (
    <article class="stack" aria-label="Approval">
      <h2 class="large clamped">{headingOf(approval)}</h2>
      <div class="row">
        <RiskBadge risk={approval.risk} />
        <Badge of={approval.status} />
      </div>
      <div role="status">{!isPending && <Decided approval={approval} next={next} />}</div>
      <div class="panel">
        <Facts of={facts} />
      </div>
      {approval.history && <History of={approval.history} />}
      <Reviewing approval={approval}>
        <Proposal action={approval.action} />
        {isPending && <Decision approval={approval} />}
      </Reviewing>
    </article>
  );
}

export function History({ of }: { of: Schemas["History"] }): JSX.Element {
  const { tickets, merged } = of;
  const [median, most] = [dollars(of.median_cost_microcents), dollars(of.most_cost_microcents)];
  const [costs, merges] =
    tickets === 1
      ? [`ticket cost ${most}`, merged ? "it was merged" : "it was not merged"]
      : [
          `${tickets} tickets cost a median of ${median} and at most ${most}`,
          `${merged} of them ${merged === 1 ? "was" : "were"} merged`,
        ];
  return (
    <Notice tone="plain">
      This repository's last {costs}
      {merged != null && `, and ${merges}`}.
    </Notice>
  );
}

export function Decided({ approval, next }: { approval: Approval; next?: string }): JSX.Element {
  return (
    <Notice tone={approval.status === "approved" ? "good" : "plain"}>
      <div class="row">
        <p class="grow">
          <strong>
            {words(approval.status)} by {approval.decided_by?.name}
          </strong>
          {approval.comment && <span class="detail">{approval.comment}</span>}
        </p>
        {next && (
          <a class="button" href={next} aria-keyshortcuts="j">
            Next
          </a>
        )}
      </div>
    </Notice>
  );
}
