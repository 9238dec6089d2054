import type { JSX } from "preact";
import type { Approval } from "../api/types";
import { RiskBadge } from "../ui/Badge";
import { Left } from "../ui/Time";
import { Decision, Reviewing } from "./Decision";
import { History } from "./Detail";
import { headingOf, Proposal } from "./Proposal";

/** An approval that is decided on the page of the work that waits for it. */
export function Asking({ approval }: { approval: Approval }): JSX.Element | null {
  if (approval.status !== "pending") return null;
  return (
    <article class="asking panel stack" aria-label="Approval">
      <div class="row">
        <h2 class="grow clamped">{headingOf(approval)}</h2>
        <span class="quiet dotted">
          {approval.approvers.length > 0 && <span>For {approval.approvers.join(", ")}</span>}
          {approval.expires_at && <Left until={approval.expires_at} />}
        </span>
        <RiskBadge risk={approval.risk} />
      </div>
      {approval.history && <History of={approval.history} />}
      <Reviewing approval={approval}>
        <Proposal action={approval.action} />
        <Decision approval={approval} isInline />
      </Reviewing>
    </article>
  );
}
