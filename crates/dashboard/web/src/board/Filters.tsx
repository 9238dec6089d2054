import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { useAgents } from "../api/configuration";
import { vary } from "../place";
import { Options } from "../ui/Form";
import { words } from "../ui/format";
import { useKeys } from "../ui/keys";
import type { Filter } from "./columns";
import { PRIORITIES } from "./NewTask";

const NAMES = ["q", "assigned_to", "type", "priority"];
const TYPES =
  "agent session workflow_run loop_run repo_check digest proposal round backtest consolidation".split(" ");
const TYPING_PAUSE_MS = 200;

/** The server judges the values. */
export function filterIn(query: URLSearchParams): Filter {
  return Object.fromEntries([...query].filter(([name]) => NAMES.includes(name)));
}

export function Filters({ filter }: { filter: Filter }): JSX.Element {
  const agents = useAgents().data?.map((agent) => agent.id);
  const search = useRef<HTMLInputElement>(null);
  const pause = useRef<ReturnType<typeof setTimeout>>();
  useKeys({ "/": () => search.current?.focus() });
  useEffect(() => () => clearTimeout(pause.current), []);
  useEffect(() => {
    if (search.current && search.current !== document.activeElement) search.current.value = filter.q ?? "";
  }, [filter.q]);

  const choose = (name: string) => (event: JSX.TargetedEvent<HTMLSelectElement>) =>
    vary({ [name]: event.currentTarget.value });
  return (
    <search class="filters">
      <input
        ref={search}
        type="search"
        aria-label="Search"
        aria-keyshortcuts="/"
        placeholder="Search titles, tickets and ids"
        onInput={({ currentTarget }) => {
          clearTimeout(pause.current);
          pause.current = setTimeout(() => vary({ q: currentTarget.value.trim() }), TYPING_PAUSE_MS);
        }}
      />
      <select aria-label="Agent" onChange={choose("assigned_to")}>
        <option value="">Any agent</option>
        <Options of={agents} chosen={filter.assigned_to} />
      </select>
      <select aria-label="Type" onChange={choose("type")}>
        <option value="">Any type</option>
        <Options of={TYPES} chosen={filter.type} name={words} />
      </select>
      <select aria-label="Priority" onChange={choose("priority")}>
        <option value="">Any priority</option>
        <Options of={PRIORITIES} chosen={filter.priority} name={words} />
      </select>
    </search>
  );
}
