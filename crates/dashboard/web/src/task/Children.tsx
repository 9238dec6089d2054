import type { JSX } from "preact";
import { api } from "../api/client";
import { useAll } from "../api/reads";
import { dollars, duration, words } from "../ui/format";
import { Since } from "../ui/Time";
import { hasEnded, TaskStatus } from "./Standing";

/** Oldest first, as they happened. */
export function Children({ id, heading }: { id: string; heading: string }): JSX.Element | null {
  const { data: children } = useAll(["board", "children", id], (paging) =>
    api.GET("/v1/tasks", { params: { query: { ...paging, parent_id: id } } }),
  );
  if (!children?.length) return null;
  return (
    <section class="stack tight" aria-label={heading}>
      <h2>{heading}</h2>
      <ol class="list">
        {children.toReversed().map((child) => (
          <li key={child.id} class="row">
            <a class="grow" href={`#/tasks/${child.id}`}>
              {child.title}
            </a>
            <span class="quiet dotted">
              <span>{child.assigned_to ?? words(child.type)}</span>
              {child.cost_microcents > 0 && <span>{dollars(child.cost_microcents)}</span>}
              {hasEnded(child) ? (
                <span>{duration(Date.parse(child.updated_at) - Date.parse(child.created_at))}</span>
              ) : (
                <Since at={child.created_at} />
              )}
            </span>
            <TaskStatus task={child} />
          </li>
        ))}
      </ol>
    </section>
  );
}
