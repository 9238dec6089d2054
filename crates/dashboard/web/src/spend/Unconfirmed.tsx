import type { JSX } from "preact";
import { api } from "../api/client";
import { usePages } from "../api/reads";
import type { Schemas } from "../api/types";
import { useMay } from "../me";
import { Prompt } from "../ui/Action";
import { Field } from "../ui/Form";
import { dollars } from "../ui/format";
import { TaskLink } from "../ui/Said";
import { Table } from "../ui/Table";

type Call = Schemas["CallView"];

export function Unconfirmed(): JSX.Element | null {
  const isAdmin = useMay("admin");
  const calls = usePages(["spend", "unconfirmed"], (paging) =>
    api.GET("/v1/ledger", { params: { query: { ...paging, state: "unconfirmed" } } }),
  );
  if (!calls.data?.length) return null;
  return (
    <section class="stack tight" aria-label="Unconfirmed calls">
      <h2>Unconfirmed calls</h2>
      <p class="quiet">
        Each was sent and may have been billed, but its answer gave no usage. It counts against the budgets at
        its worst case, until an admin enters what the provider's bill says.
      </p>
      <Table
        read={calls}
        id={({ id }) => id}
        empty=""
        columns={{
          task: ({ task_id }) => <TaskLink id={task_id} />,
          model: ({ provider, model }) => `${provider}/${model}`,
          sent: ({ created_at }) => (
            <time dateTime={created_at}>{new Date(created_at).toLocaleString()}</time>
          ),
          at_most: (call) => dollars(call.worst_case_microcents),
          ...(isAdmin && { settle: (call: Call) => <Settle call={call} /> }),
        }}
      />
    </section>
  );
}

function Settle({ call: { id } }: { call: Call }): JSX.Element {
  return (
    <Prompt
      label="Settle"
      title="Settle this call"
      send={({ cost_usd, comment }, { header }) =>
        api.POST("/v1/ledger/{id}/settle", {
          params: { path: { id }, header },
          body: { cost_usd: Number(cost_usd), comment: comment || undefined },
        })
      }
    >
      <Field label="What it cost, in dollars">
        <input name="cost_usd" type="number" min={0} step="any" required />
      </Field>
      <Field label="Comment" hint="For the audit trail.">
        <input name="comment" />
      </Field>
    </Prompt>
  );
}
