import type { JSX } from "preact";
import type { Task } from "../api/types";
import { Badge } from "../ui/Badge";

export function Plan({ steps }: { steps: Task["plan"] }): JSX.Element {
  return (
    <section class="stack tight" aria-label="Plan">
      <h2>Plan</h2>
      <ol class="list">
        {steps.map(({ text, status }, index) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: a step is named by its position
          <li key={index} class="step">
            <span class="quiet">{index + 1}</span>
            <span>{text}</span>
            <Badge of={status} tone={status === "pending" ? "plain" : undefined} />
          </li>
        ))}
      </ol>
    </section>
  );
}
