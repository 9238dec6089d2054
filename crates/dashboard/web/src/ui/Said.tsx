import type { ComponentChildren, JSX } from "preact";
import { api } from "../api/client";
import { useUnchanging } from "../api/reads";

/** The page of settings that has a field, by a part of the field's name. */
const PAGES: [RegExp, string][] = [
  [/^budget\.|^(per_task_limit|total_monthly|per_agent_daily_limit)$/, "budgets"],
  [/^(default_model|model_aliases)/, "models"],
  [/^loop_engineering|^allowed_repos$/, "runs"],
  [/^(external_actions|approvals\.)/, "autonomy"],
  [/^(approval_timeout|task_defaults)/, "timeouts"],
  [/^(delegation|assignment)\./, "teamwork"],
];

const PIECES = /(`[^`\n]+`|(?<=\btask )[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b)/;

/** The server's words, with a link to each setting and task that they name, and without the marks meant for models. */
export function Said({ text }: { text: string }): JSX.Element {
  const pieces = text.replace(/<untrusted source="[^"]*">\n?|\n?<\/untrusted>/g, "").split(PIECES);
  return <>{pieces.map((piece, place) => (place % 2 ? named(piece) : piece))}</>;
}

function named(piece: string): ComponentChildren {
  if (!piece.startsWith("`")) return <TaskLink id={piece} />;
  const name = piece.slice(1, -1);
  const page = PAGES.find(([pattern]) => pattern.test(name))?.[1];
  return page ? <a href={`#/settings/${page}`}>{name}</a> : <code>{name}</code>;
}

/** It is read once, since a page may name dozens. */
export function TaskName({ id }: { id: string }): JSX.Element {
  const task = useUnchanging(["named", id], () =>
    api.GET("/v1/tasks/{id}", { params: { path: { id } } }),
  ).data;
  return <>{task?.title ?? `…${id.slice(-8)}`}</>;
}

export function TaskLink({ id }: { id: string }): JSX.Element {
  return (
    <a href={`#/tasks/${id}`}>
      <TaskName id={id} />
    </a>
  );
}
