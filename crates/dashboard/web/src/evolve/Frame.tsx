import type { JSX } from "preact";
import { type Contents, TabbedPage } from "../ui/TabbedPage";
import { EvolveStop, EvolveStopped } from "./Stop";

const TABS = { Goals: "#/goals", Bank: "#/bank", Cases: "#/cases" };

export function Frame({ title, action, children }: Contents<keyof typeof TABS>): JSX.Element {
  const actions = (
    <>
      {action}
      <EvolveStop />
    </>
  );
  return (
    <TabbedPage label="Evolve" tabs={TABS} title={title} action={actions}>
      <EvolveStopped />
      {children}
    </TabbedPage>
  );
}
