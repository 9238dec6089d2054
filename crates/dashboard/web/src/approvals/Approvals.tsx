import type { JSX } from "preact";
import { api } from "../api/client";
import { usePages } from "../api/reads";
import type { Approval } from "../api/types";
import { go, usePlace, useTitle } from "../place";
import { Badge, RiskBadge } from "../ui/Badge";
import { useKeys } from "../ui/keys";
import { Listed, Loaded } from "../ui/Loaded";
import { TaskName } from "../ui/Said";
import { Tabs } from "../ui/Tabs";
import { Ago, Left } from "../ui/Time";
import { Detail } from "./Detail";
import { useApproval } from "./reads";

const TABS = { Pending: "#/approvals", Decided: "#/approvals?show=decided" };
const DECIDED = { status: "approved,rejected,changes_requested,expired,cancelled", order: "newest" } as const;

export function Approvals({ id }: { id?: string }): JSX.Element {
  useTitle("Approvals");
  const showsDecided = usePlace().query.get("show") === "decided";
  const filter = showsDecided ? DECIDED : { status: "pending" };
  const approvals = usePages(["approvals", filter], (paging) =>
    api.GET("/v1/approvals", { params: { query: { ...filter, ...paging } } }),
  );
  const linkTo = (approval: Approval): string =>
    `#/approvals/${approval.id}${showsDecided ? "?show=decided" : ""}`;

  function move(step: number): void {
    const all = approvals.data ?? [];
    const next = all[Math.max(0, all.findIndex((approval) => approval.id === id) + step)];
    if (next) go(linkTo(next));
  }
  useKeys({ j: () => move(1), k: () => move(-1) });
  const next = showsDecided ? undefined : approvals.data?.find((approval) => approval.id !== id);

  return (
    <div class={`page inbox ${id ? "has-choice" : ""}`}>
      <div class="stack queue">
        <h1>Approvals</h1>
        <Tabs label="Approvals" tabs={TABS} current={showsDecided ? "Decided" : "Pending"} />
        <Listed
          read={approvals}
          empty={showsDecided ? "Nothing has been decided." : "Nothing waits for approval."}
        >
          {(items) => (
            <ul class="stack tight">
              {items.map((approval) => (
                <Entry
                  key={approval.id}
                  approval={approval}
                  href={linkTo(approval)}
                  isOpen={approval.id === id}
                />
              ))}
            </ul>
          )}
        </Listed>
      </div>
      {id ? (
        <Chosen key={id} id={id} next={next && linkTo(next)} />
      ) : (
        <p class="empty wide-only">
          Choose one, or press <kbd>j</kbd> and <kbd>k</kbd>.
        </p>
      )}
    </div>
  );
}

function Entry({
  approval,
  href,
  isOpen,
}: {
  approval: Approval;
  href: string;
  isOpen: boolean;
}): JSX.Element {
  const isPending = approval.status === "pending";
  return (
    <li class="card stack tight">
      <a class="title clamped" href={href} aria-current={isOpen}>
        {approval.summary}
      </a>
      <p class="quiet clamped">
        <TaskName id={approval.task_id} />
      </p>
      <div class="row">
        {isPending ? <RiskBadge risk={approval.risk} /> : <Badge of={approval.status} />}
        <span class="quiet dotted">
          <Ago at={approval.decided_at ?? approval.created_at} />
          {isPending && approval.expires_at && <Left until={approval.expires_at} />}
        </span>
      </div>
    </li>
  );
}

function Chosen({ id, next }: { id: string; next?: string }): JSX.Element {
  const approval = useApproval(id);
  return (
    <div class="stack">
      <a class="phone-only" href="#/approvals">
        ← All approvals
      </a>
      <Loaded read={approval}>{(approval) => <Detail approval={approval} next={next} />}</Loaded>
    </div>
  );
}
