import type { JSX } from "preact";
import type { Schemas } from "../api/types";
import { Badge } from "../ui/Badge";
import { Fold } from "../ui/Fold";
import { counted, duration } from "../ui/format";
import { Images } from "../ui/Images";
import { Markdown } from "../ui/Markdown";
import { Notice } from "../ui/Notice";
import { exactly, Verbatim } from "../ui/Verbatim";
import { Verdict } from "./Verdict";

interface Props {
  verification: Schemas["Verification"];
  account?: string | null;
  screenshots?: Schemas["Screenshot"][];
  review?: Schemas["Review"] | null;
}

/** What the server saw for itself, and apart from that what the agents said. */
export function Proof({ verification, account, screenshots = [], review }: Props): JSX.Element {
  const { proof, checks, changes } = verification;
  return (
    <>
      {!!verification.credentials?.length && (
        <Notice tone="bad">
          <strong>It adds what looks like a credential, and a push would publish that</strong>
          <span class="detail">{verification.credentials.join("\n")}</span>
        </Notice>
      )}
      {proof && <Verdict proof={proof} />}
      <section class="stack tight" aria-label="Checks">
        <h2>Checks that the server ran</h2>
        <Checks of={checks} />
        <p class="quiet">
          On a clean checkout, which changes {counted(changes.lines, "line")} in{" "}
          {changes.is_abridged && "more than "}
          {counted(changes.files.length, "file")}.
        </p>
        {changes.tests.length > 0 && (
          <p class="quiet">
            It changes existing tests:{" "}
            {changes.tests.map(({ path, change }) => `${path} (${change})`).join(", ")}
          </p>
        )}
      </section>
      {(account || screenshots.length > 0) && (
        <section class="panel stack tight" aria-label="The agent's account">
          <h2>The agent's account</h2>
          <p class="quiet">Its own word, which nothing has checked.</p>
          {account && <Markdown text={account} />}
          <Images of={screenshots} />
        </section>
      )}
      {review && (
        <section class="panel stack tight" aria-label="Review">
          <h2 class="row">
            The reviewing agent <Badge of={review.approved ? "approved" : "rejected"} />
          </h2>
          <Markdown text={review.findings} />
          <ul class="stack tight">
            {review.criteria?.map(({ criterion, met }) => (
              <li key={criterion}>
                <Badge of={met ? "met" : "not_met"} /> {criterion}
              </li>
            ))}
          </ul>
        </section>
      )}
    </>
  );
}

export function Checks({ of }: { of: Schemas["Check"][] }): JSX.Element {
  return (
    <div class="stack tight">
      {of.map((check) => (
        <Check key={check.command} check={check} />
      ))}
    </div>
  );
}

function Check({ check }: { check: Schemas["Check"] }): JSX.Element {
  const summary = (
    <>
      <code class="grow whole">{exactly(check.command)}</code>
      <span class="quiet dotted">
        {check.passed_on_base != null && (
          <span>{check.passed_on_base ? "passed" : "failed"} on the base</span>
        )}
        {check.duration_ms > 0 && (
          <span>{check.duration_ms < 1000 ? `${check.duration_ms} ms` : duration(check.duration_ms)}</span>
        )}
      </span>
      <Badge of={check.passed ? "passed" : "failed"} />
    </>
  );
  const refused = check.refused_hosts.length ? `\nRefused hosts: ${check.refused_hosts.join(", ")}` : "";
  return (
    <Fold summary={summary} startsOpen={!check.passed}>
      {() => <Verbatim text={check.output + refused || "It printed nothing."} />}
    </Fold>
  );
}
