import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";

interface Props {
  summary: ComponentChildren;
  startsOpen?: boolean;
  /** Drawn only once it has been opened, since it may be large. */
  children: () => ComponentChildren;
}

export function Fold({ summary, startsOpen = false, children }: Props): JSX.Element {
  const [{ isOpen, isDrawn }, setState] = useState({ isOpen: startsOpen, isDrawn: startsOpen });
  return (
    <details
      class="fold"
      open={isOpen}
      onToggle={(event) => setState({ isOpen: event.currentTarget.open, isDrawn: true })}
    >
      <summary>{summary}</summary>
      {isDrawn && <div class="folded">{children()}</div>}
    </details>
  );
}
