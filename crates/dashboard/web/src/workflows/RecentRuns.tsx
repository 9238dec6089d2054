import type { JSX } from "preact";
import { api } from "../api/client";
import { usePages } from "../api/reads";
import { Outcome } from "../task/Outcome";
import { costOf } from "../ui/format";
import { Table } from "../ui/Table";
import { Ago } from "../ui/Time";

/** Of one workflow, or of all. */
export function RecentRuns({ workflow }: { workflow?: string }): JSX.Element {
  const runs = usePages(["board", "workflow-runs", workflow], (paging) =>
    api.GET("/v1/workflow-runs", { params: { query: { ...paging, workflow } } }),
  );
  return (
    <section class="stack tight" aria-label="Recent runs">
      <h2>Recent runs</h2>
      <Table
        read={runs}
        id={(run) => run.id}
        empty="No runs yet."
        columns={{
          run: (run) => <a href={`#/workflow-runs/${run.id}`}>{run.title}</a>,
          status: (run) => <Outcome of={run} />,
          version: (run) => run.version,
          cost: (run) => costOf(run),
          by: (run) => run.created_by.name,
          started: (run) => <Ago at={run.created_at} />,
        }}
      />
    </section>
  );
}
