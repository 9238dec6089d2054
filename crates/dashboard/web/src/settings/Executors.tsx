import type { JSX } from "preact";
import { useExecutors } from "../api/configuration";
import { Table } from "../ui/Table";

export function Executors(): JSX.Element {
  return (
    <>
      <p class="quiet">
        Outside agents that can work in place of the server's own loop, <code>internal</code>, under the same
        budgets. Choose one for a new task, or for <a href="#/settings/runs">loop runs</a>.
      </p>
      <Table
        read={useExecutors()}
        id={(executor) => executor.id}
        empty="There is none. Only the operator can define one, in the config file."
        columns={{
          name: (executor) => executor.id,
          kind: (executor) => <code>{executor.kind}</code>,
          approvals: (executor) =>
            executor.can_ask ? "For each call that it asks about" : "Only for its start",
        }}
      />
    </>
  );
}
