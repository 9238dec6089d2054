// Each column reads one page and the counts come from the server, so the number of tasks does not matter.

import type { JSX } from "preact";
import { api } from "../api/client";
import { useOne, usePages } from "../api/reads";
import type { BoardColumn } from "../api/types";
import { useMay } from "../me";
import { usePlace, useTitle, varied, vary } from "../place";
import { Dialog } from "../ui/Dialog";
import { useKeys } from "../ui/keys";
import { Listed, Loaded } from "../ui/Loaded";
import { Card } from "./Card";
import { COLUMNS, type Filter, shown, useColumnCounts } from "./columns";
import { Filters, filterIn } from "./Filters";
import { NewTask } from "./NewTask";
import { Welcome } from "./Welcome";

export function Board(): JSX.Element {
  const { query } = usePlace();
  const mayFile = useMay("member");
  const filter = filterIn(query);
  const counts: Partial<Record<BoardColumn, number>> | undefined = useColumnCounts(filter).data;
  const newest = useOne(["board", "any"], () => api.GET("/v1/tasks", { params: { query: { limit: 1 } } }));
  useTitle(counts?.needs_person ? `(${counts.needs_person}) Board` : "Board");
  useKeys({ n: () => vary({ new: "task" }) });

  return (
    <Loaded read={newest}>
      {({ items }) =>
        items.length === 0 ? (
          <Welcome />
        ) : (
          <div class="board-page stack">
            <div class="row">
              <h1>Board</h1>
              <Filters filter={filter} />
              {mayFile && (
                <a class="button primary" href={varied({ new: "task" })} aria-keyshortcuts="n">
                  New task
                </a>
              )}
            </div>
            <div class="board">
              {(Object.keys(COLUMNS) as BoardColumn[]).map((column) => (
                <Tasks key={column} column={column} filter={filter} count={counts?.[column]} />
              ))}
            </div>
            {mayFile && query.has("new") && (
              <Dialog title="New task" onClose={() => vary({ new: "" })}>
                <NewTask />
              </Dialog>
            )}
          </div>
        )
      }
    </Loaded>
  );
}

function Tasks({
  column,
  filter,
  count,
}: {
  column: BoardColumn;
  filter: Filter;
  count?: number;
}): JSX.Element {
  const tasks = usePages(["board", column, filter], (paging) =>
    api.GET("/v1/tasks", { params: { query: { ...shown(filter), ...paging, column } } }),
  );
  return (
    <section class={`column ${column}`} aria-label={COLUMNS[column]}>
      <h2>
        {COLUMNS[column]} {count !== undefined && <span class="count">{count.toLocaleString()}</span>}
      </h2>
      <Listed read={tasks} empty={Object.keys(filter).length ? "No match here." : "Nothing here."}>
        {(items) => (
          <ul class="stack tight">
            {items.map((task) => (
              <Card key={task.id} task={task} />
            ))}
          </ul>
        )}
      </Listed>
    </section>
  );
}
