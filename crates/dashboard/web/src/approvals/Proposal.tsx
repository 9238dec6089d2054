// Exactly what an approval would let happen.

import type { ComponentChildren, JSX } from "preact";
import { useContext } from "preact/hooks";
import type { Approval, Schemas } from "../api/types";
import { Evidence } from "../bank/Evidence";
import { Proof } from "../runs/Proof";
import { LEVELS } from "../settings/autonomy";
import { Arguments } from "../task/ToolArguments";
import { Diff, MayComment } from "../ui/Diff";
import { Facts } from "../ui/Facts";
import { Fold } from "../ui/Fold";
import { counted, dollars, words } from "../ui/format";
import { Markdown } from "../ui/Markdown";
import { Notice } from "../ui/Notice";
import { Outside } from "../ui/Outside";
import { exactly, Verbatim } from "../ui/Verbatim";

/** A gate's summary is the start of its message, which the proposal shows whole. */
export function headingOf({ action, summary }: Approval): ComponentChildren {
  return "gate_type" in action ? `Gate “${action.gate}” in ${action.workflow}` : exactly(summary);
}

export function Proposal({ action }: { action: Schemas["Action"] }): JSX.Element {
  if ("request" in action) {
    return (
      <section class="stack tight">
        <h3>
          A write to {action.repo}, by <code>{action.tool}</code>
        </h3>
        <Arguments of={action.request} />
      </section>
    );
  }
  if ("reverts" in action) return <Breakage of={action.reverts} />;
  if ("resumes_after" in action) return <Breakage of={action.resumes_after} />;
  if ("record" in action) return <Rise of={action} />;
  if ("scores" in action) return <Promotion of={action} />;
  if ("executor" in action) {
    return (
      <section class="stack tight">
        <h3>
          A start of the executor <code>{action.executor}</code>
        </h3>
        <p>It cannot ask before it acts, so this approves whatever it does in the task's sandbox.</p>
        <Arguments of={{ command: action.command }} />
      </section>
    );
  }
  if ("tool" in action) {
    return (
      <section class="stack tight">
        <h3>
          A call of <code>{action.tool}</code>
        </h3>
        {action.diff ? (
          <>
            <Diff patch={action.diff} />
            <Fold summary={<span class="quiet">Its arguments</span>}>
              {() => <Arguments of={action.arguments} />}
            </Fold>
          </>
        ) : (
          <Arguments of={action.arguments} />
        )}
      </section>
    );
  }
  if ("allowance_microcents" in action) {
    const facts = {
      Spent: dollars(action.spent_microcents),
      Limit: dollars(action.limit_microcents),
      "Approving adds": <strong>{dollars(action.allowance_microcents)}</strong>,
    };
    return <Facts of={facts} />;
  }
  if ("gate_type" in action) return <Gate of={action} />;
  if ("commit" in action) return <Publication of={action} />;
  if ("ticket" in action) return <Start of={action} />;
  if ("plan" in action) {
    return (
      <section class="panel stack" aria-label="Plan">
        <h3>The plan that the developer would follow</h3>
        <ForAgents text={action.plan} />
      </section>
    );
  }
  if ("note" in action && action.replies?.length) {
    return <Replies on={`ticket ${action.ticket_id} of ${action.repo}`} replies={action.replies} />;
  }
  if ("subtask" in action) {
    return (
      <section class="stack tight">
        <h3>
          The subtask {action.subtask} conflicts in {action.paths.join(", ")}
        </h3>
        <Diff patch={action.diff} />
      </section>
    );
  }
  // Also whatever a later server asks about.
  return <Arguments of={action} />;
}

function Gate({ of: { message, on_reject, timeout_action } }: { of: Schemas["NodeGate"] }): JSX.Element {
  return (
    <section class="stack tight">
      <Markdown text={message} />
      <p class="quiet">
        {on_reject === "fail"
          ? "Unless it is approved, the run fails."
          : "The run goes on, whatever is decided."}
        {timeout_action === "approve" && " It approves itself when its time is up."}
      </p>
    </section>
  );
}

function Rise({ of: { agent, from, to, record } }: { of: Schemas["Rise"] }): JSX.Element {
  const facts = {
    Agent: <a href={`#/settings/agents?open=${agent}`}>{agent}</a>,
    "Its record": `${record.completed} completed, ${record.failed} failed`,
    Now: `${words(from)}. ${LEVELS[from]}`,
    "If approved": <strong>{`${words(to)}. ${LEVELS[to]}`}</strong>,
  };
  return (
    <div class="panel">
      <Facts of={facts} />
    </div>
  );
}

function Promotion({ of }: { of: Schemas["Promotion"] }): JSX.Element {
  return (
    <section class="panel stack">
      <h3>
        Version {of.version} of <a href={`#/bank/${of.agent}`}>{of.agent}</a>, in place of version{" "}
        {of.parent_version}
      </h3>
      <Evidence {...of} />
      <a href={`#/tasks/${of.round_id}`}>The round and its trials</a>
    </section>
  );
}

function Publication({ of }: { of: Schemas["Push"] | Schemas["Merge"] }): JSX.Element {
  const mayComment = useContext(MayComment);
  const facts = {
    Repository: `${of.repo} at ${of.url}`,
    Branch: "branch" in of && <code>{of.branch}</code>,
    Merges: "pull_request" in of && (
      <Outside to={of.pull_request.url}>Pull request {of.pull_request.number}</Outside>
    ),
    Commit: <code>{of.commit}</code>,
  };
  return (
    <>
      {of.dangerous_paths.length > 0 && (
        <Notice tone="warn">
          <strong>It touches dangerous areas</strong>
          <span class="detail">
            {of.dangerous_paths.map(({ path, area }) => `${path} (${area})`).join(", ")}
          </span>
        </Notice>
      )}
      <Proof
        verification={of.verification}
        account={of.account}
        screenshots={of.screenshots}
        review={of.review}
      />
      <section class="stack tight">
        <h3>The diff</h3>
        {mayComment && <p class="quiet">Press a line's number to write about it.</p>}
        <Diff patch={of.diff} />
      </section>
      <div class="panel">
        <Facts of={facts} />
      </div>
    </>
  );
}

function Breakage({ of }: { of: Schemas["Breakage"] }): JSX.Element {
  const facts = {
    Merged: <Outside to={of.pull_request.url}>Pull request {of.pull_request.number}</Outside>,
    Into: <code>{of.branch}</code>,
    As: <code>{of.merge_commit}</code>,
    "Failing since": of.failed_checks.join(", "),
  };
  return <Facts of={facts} />;
}

function Start({ of: { ticket, spec, ...start } }: { of: Schemas["Start"] }): JSX.Element {
  const text = [ticket.body, ...(ticket.comments ?? []), spec].filter(Boolean).join("\n\n---\n\n");
  const facts = {
    Ticket: <Outside to={ticket.url}>{`${start.repo} #${ticket.id}`}</Outside>,
    "Dangerous areas": start.dangerous_areas.join(", "),
    Criteria: start.acceptance_criteria.length > 0 && (
      <ul class="bulleted">
        {start.acceptance_criteria.map((criterion) => (
          <li key={criterion}>{exactly(criterion)}</li>
        ))}
      </ul>
    ),
  };
  return (
    <section class="panel stack">
      <h3>{exactly(ticket.title)}</h3>
      <Facts of={facts} />
      {text && <ForAgents text={text} />}
    </section>
  );
}

/** Markdown can hide words that an agent would read, in a link's title for one, so the source is there too. */
function ForAgents({ text }: { text: string }): JSX.Element {
  return (
    <>
      <Markdown text={text} />
      <Fold summary="The text as the agents get it">{() => <Verbatim text={text} />}</Fold>
    </>
  );
}

function Replies({ on, replies }: { on: string; replies: Schemas["Reply"][] }): JSX.Element {
  return (
    <section class="stack tight" aria-label="Replies">
      <h3>
        {counted(replies.length, "comment")} on {on}
      </h3>
      {replies.map(({ to, lead, facts, text }) => (
        <div key={to + lead} class="panel stack tight">
          {to && <p class="quiet">In reply to comment {to}</p>}
          <p>{exactly(lead)}</p>
          <Arguments
            of={{
              ...(facts && { "What the server saw": facts }),
              ...(text && { "The agent's words": text }),
            }}
          />
        </div>
      ))}
    </section>
  );
}
