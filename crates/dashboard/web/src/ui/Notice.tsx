import type { ComponentChildren, JSX } from "preact";
import { useTitle } from "../place";
import type { Tone } from "./Badge";

export function Notice({ tone, children }: { tone: Tone; children: ComponentChildren }): JSX.Element {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      {children}
    </div>
  );
}

export function NotFound(): JSX.Element {
  useTitle("Not found");
  return (
    <div class="page stack">
      <h1>There is no such page</h1>
      <a href="#/">Go to the board</a>
    </div>
  );
}
