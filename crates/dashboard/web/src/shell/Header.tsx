import type { ComponentChildren, JSX } from "preact";
import { signOut } from "../api/client";
import { useColumnCounts } from "../board/columns";
import icon from "../icon.svg";
import { useMe } from "../me";
import { usePlace } from "../place";
import { useStored } from "../stored";
import { Field } from "../ui/Form";
import { theme } from "./theme";

const PAGES = [
  ["", "Board"],
  ["chat", "Chat"],
  ["workflows", "Workflows"],
  ["squads", "Squads"],
  ["memory", "Memory"],
  ["approvals", "Approvals"],
  ["runs", "Runs"],
  ["goals", "Evolve"],
  ["spend", "Spend"],
  ["settings", "Settings"],
] as const;

/** The page under which a view without an entry of its own lies. */
const UNDER: Record<string, string> = {
  "workflow-runs": "workflows",
  catalogue: "squads",
  schedules: "squads",
  backtests: "runs",
  start: "runs",
  bank: "goals",
  cases: "goals",
};

export function Header({ children }: { children: ComponentChildren }): JSX.Element {
  const [first = ""] = usePlace().path;
  const page = UNDER[first] ?? first;
  const waiting = useColumnCounts({}).data?.needs_person ?? 0;
  return (
    <header class="top">
      <div class="bar">
        <a class="brand" href="#/">
          <img src={icon} alt="" width={24} height={24} /> Taskyard
        </a>
        <nav aria-label="Pages">
          {PAGES.map(([path, name]) => (
            <a key={path} href={`#/${path}`} aria-current={path === page && "page"}>
              {name}
              {path === "" && waiting > 0 && (
                <span class="count urgent">
                  {waiting.toLocaleString()}
                  <span class="unseen"> need a person</span>
                </span>
              )}
            </a>
          ))}
        </nav>
        <Account />
      </div>
      {children}
    </header>
  );
}

function Account(): JSX.Element {
  const { actor, role, tenant } = useMe();
  const chosen = useStored(theme);
  return (
    <>
      <button type="button" class="account" popovertarget="account" aria-label={`Account in ${tenant}`}>
        {tenant}
      </button>
      <div id="account" popover="auto" class="panel">
        <div class="stack">
          <p>
            Signed in as <strong>{actor.name}</strong>, {role} in {tenant}.
          </p>
          <Field label="Theme">
            <select value={chosen ?? ""} onChange={(event) => theme.set(event.currentTarget.value || null)}>
              <option value="">System</option>
              <option value="light">Light</option>
              <option value="dark">Dark</option>
            </select>
          </Field>
          <button type="button" onClick={signOut}>
            Sign out
          </button>
        </div>
      </div>
    </>
  );
}
