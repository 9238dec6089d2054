import type { ComponentChildren, JSX } from "preact";
import { useTitle } from "../place";
import { Tabs } from "../ui/Tabs";

const TABS = { Squads: "#/squads", Catalogue: "#/catalogue", Schedules: "#/schedules" };

interface Props {
  title: keyof typeof TABS;
  action?: ComponentChildren;
  children: ComponentChildren;
}

/** The three pages that share the entry Squads. */
export function Frame({ title, action, children }: Props): JSX.Element {
  useTitle(title);
  return (
    <div class="page stack">
      <div class="row headline">
        <h1 class="grow">{title}</h1>
        {action}
      </div>
      <Tabs label="Squads and their work" tabs={TABS} current={title} />
      {children}
    </div>
  );
}
