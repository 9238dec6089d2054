import type { ComponentChildren, JSX } from "preact";
import { useTitle } from "../place";
import { Tabs } from "../ui/Tabs";
import { EvolveStop, EvolveStopped } from "./Stop";

const TABS = { Goals: "#/goals", Bank: "#/bank", Cases: "#/cases" };

interface Props {
  title: keyof typeof TABS;
  action?: ComponentChildren;
  children: ComponentChildren;
}

/** The three pages that share the entry Evolve, and its stop. */
export function Frame({ title, action, children }: Props): JSX.Element {
  useTitle(title);
  return (
    <div class="page stack">
      <div class="row headline">
        <h1 class="grow">{title}</h1>
        {action}
        <EvolveStop />
      </div>
      <Tabs label="Evolve" tabs={TABS} current={title} />
      <EvolveStopped />
      {children}
    </div>
  );
}
