import type { JSX } from "preact";
import type { Schemas } from "../api/types";
import { Badge } from "../ui/Badge";
import { exactly } from "../ui/Verbatim";

const MEANINGS: Record<Schemas["ProofVerdict"], string> = {
  proven: "A test fails on the old code and passes on the new, and nothing is weakened.",
  unproven: "The checks pass, but no test tells the new code from the old.",
  weakened: "The checks pass, but no longer hold the code to all that the base's did.",
};

export function Verdict({ proof }: { proof: Schemas["Proof"] }): JSX.Element {
  const { verdict, head, base, hunks, limits, runners, skipped = [] } = proof;
  const lists = {
    Weakened: proof.weakened,
    "Failing on the old code, passing on the new": proof.proving,
    [`Hunks that no test noticed being undone (${hunks.tried} of ${hunks.total} tried)`]: hunks.unnoticed,
    Flaky: proof.flaky,
    "Checks that were skipped, since the change is outside their paths": {
      total: skipped.length,
      names: skipped,
    },
    "Limits of this proof": { total: limits.length, names: limits },
  };
  return (
    <section class="panel stack tight" aria-label="Verdict">
      <h2 class="row">
        The server's verdict <Badge of={verdict} />
      </h2>
      <p>{MEANINGS[verdict]}</p>
      <p class="quiet">
        {runners.length === 0
          ? "No test runner was recognised, so this goes by exit codes."
          : `${runners.join(", ")}: ${head.passed} passed, ${head.failed} failed, ${head.skipped} skipped. On the base, ${base.passed} passed.`}
      </p>
      {Object.entries(lists).map(
        ([heading, list]) => list.total > 0 && <Names key={heading} heading={heading} {...list} />,
      )}
    </section>
  );
}

function Names({ heading, names, total }: Schemas["Listed"] & { heading: string }): JSX.Element {
  return (
    <>
      <h3>{heading}</h3>
      <ul class="bulleted">
        {names.map((name) => (
          <li key={name} class="whole">
            {exactly(name)}
          </li>
        ))}
        {total > names.length && <li class="quiet">and {total - names.length} more</li>}
      </ul>
    </>
  );
}
