import type { JSX } from "preact";
import { exactly, Json } from "../ui/Verbatim";

const GISTS = [
  "command",
  "pattern",
  "url",
  "path",
  "title",
  "workflow",
  "query",
  "key",
  "question",
  "reason",
  "target",
];

function entriesOf(given: unknown): [string, unknown][] {
  return typeof given === "object" && given ? Object.entries(given) : [["arguments", given]];
}

/** The argument that says most about a call. */
export function gistOf(given: unknown): string {
  const gist = entriesOf(given).find(([name]) => GISTS.includes(name));
  return gist ? String(gist[1]) : "";
}

/** Each one whole, without JSON's escapes. */
export function Arguments({ of }: { of: unknown }): JSX.Element {
  return (
    <dl class="arguments stack tight">
      {entriesOf(of).map(([name, value]) => (
        <div key={name}>
          <dt>{exactly(name)}</dt>
          <dd>
            <Json value={value} />
          </dd>
        </div>
      ))}
    </dl>
  );
}
