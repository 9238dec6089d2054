import type { JSX } from "preact";
import { usePlace, useTitle } from "../place";
import { Tabs } from "../ui/Tabs";
import { CorePolicies } from "./CorePolicies";
import { NotePage } from "./NotePage";
import { Notes } from "./Notes";
import { SHARED } from "./shelves";

const TABS = { Notes: "#/memory", "Core policies": "#/memory/policies" };

export function Memory({ part }: { part?: string }): JSX.Element {
  const { query } = usePlace();
  const [shelf, key] = [query.get("shelf") ?? SHARED, query.get("key")];
  const showsPolicies = part === "policies";
  useTitle(key ?? "Memory");
  return (
    <div class="page stack">
      <h1>Memory</h1>
      <Tabs label="Parts of memory" tabs={TABS} current={showsPolicies ? "Core policies" : "Notes"} />
      {showsPolicies ? (
        <CorePolicies />
      ) : key ? (
        <NotePage key={`${shelf}/${key}`} name={{ shelf, key }} />
      ) : (
        <Notes shelf={shelf} q={query.get("q") ?? ""} />
      )}
    </div>
  );
}
