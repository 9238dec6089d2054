import type { ComponentChildren, JSX } from "preact";
import { useTitle } from "../place";
import { Tabs } from "./Tabs";

export interface Contents<Title extends string> {
  title: Title;
  action?: ComponentChildren;
  children: ComponentChildren;
}

interface Props extends Contents<string> {
  label: string;
  tabs: Record<string, string>;
}

/** One of several pages that share an entry of the menu. */
export function TabbedPage({ label, tabs, title, action, children }: Props): JSX.Element {
  useTitle(title);
  return (
    <div class="page stack">
      <div class="row headline">
        <h1 class="grow">{title}</h1>
        {action}
      </div>
      <Tabs label={label} tabs={tabs} current={title} />
      {children}
    </div>
  );
}
