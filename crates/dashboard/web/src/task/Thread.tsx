import type { JSX } from "preact";
import { api } from "../api/client";
import { useGrowing } from "../api/reads";
import type { Task } from "../api/types";
import { useMay } from "../me";
import { Images } from "../ui/Images";
import { Listed } from "../ui/Loaded";
import { Markdown } from "../ui/Markdown";
import { Said } from "../ui/Said";
import { Ago } from "../ui/Time";
import { CommentForm } from "./CommentForm";
import { hasEnded } from "./Standing";

const WITHOUT_AGENT: Task["type"][] = [
  "digest",
  "proposal",
  "backtest",
  "case_search",
  "repo_check",
  "consolidation",
];

function whoReads(task: Task): string {
  if (task.waiting_on?.asked_by) return "It counts as the answer to the question.";
  if (WITHOUT_AGENT.includes(task.type)) return "This task has no agent to read it.";
  if (task.type === "node") return "This node has no agent to read it.";
  if (task.type === "session") return "The agent reads it only during a turn.";
  if (hasEnded(task)) return "No agent reads it while the task has ended.";
  return "The agent reads it at its next turn.";
}

export function Thread({ task }: { task: Task }): JSX.Element {
  const path = { id: task.id };
  const mayReply = useMay("member");
  const comments = useGrowing([`task:${task.id}`, "comments"], (query) =>
    api.GET("/v1/tasks/{id}/comments", { params: { path, query } }),
  );
  return (
    <section class="panel stack" aria-label="Thread">
      <h2>Thread</h2>
      <Listed read={comments} empty="No comments yet.">
        {(items) => (
          <ol class="stack">
            {items.map(({ number, author, body, images, created_at }) => (
              <li key={number}>
                <p class="quiet dotted">
                  <strong>{author.name}</strong>
                  <Ago at={created_at} />
                </p>
                {author.kind === "system" ? (
                  <p class="detail">
                    <Said text={body} />
                  </p>
                ) : (
                  <Markdown text={body} />
                )}
                <Images of={images} />
              </li>
            ))}
          </ol>
        )}
      </Listed>
      {mayReply && (
        <CommentForm key={task.id} on={task.id} label="Reply" hint={whoReads(task)} submit="Send" />
      )}
    </section>
  );
}
