import type { JSX } from "preact";
import { type Contents, TabbedPage } from "../ui/TabbedPage";

const TABS = { Squads: "#/squads", Catalogue: "#/catalogue", Schedules: "#/schedules" };

export function Frame(contents: Contents<keyof typeof TABS>): JSX.Element {
  return <TabbedPage label="Squads and their work" tabs={TABS} {...contents} />;
}
