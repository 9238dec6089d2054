import type { JSX } from "preact";
import { api } from "../api/client";
import { useGrowing } from "../api/reads";
import type { Task } from "../api/types";
import { useMay } from "../me";
import { Field, Form, type Submission } from "../ui/Form";
import { Listed } from "../ui/Loaded";
import { Markdown } from "../ui/Markdown";
import { Ago } from "../ui/Time";
import { hasEnded } from "./Standing";

function whoReads(task: Task): string {
  if (task.waiting_on?.asked_by) return "It counts as the answer to the question.";
  if (task.type === "digest" || task.type === "proposal") return "This task has no agent to read it.";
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
  async function reply({ body = "" }: Record<string, string>, { header, form }: Submission): Promise<void> {
    await api.POST("/v1/tasks/{id}/comments", { params: { path, header }, body: { body } });
    form.reset();
  }

  return (
    <section class="panel stack" aria-label="Thread">
      <h2>Thread</h2>
      <Listed read={comments} empty="No comments yet.">
        {(items) => (
          <ol class="stack">
            {items.map(({ number, author, body, created_at }) => (
              <li key={number}>
                <p class="quiet dotted">
                  <strong>{author.name}</strong>
                  <Ago at={created_at} />
                </p>
                <Markdown text={body} />
              </li>
            ))}
          </ol>
        )}
      </Listed>
      {mayReply && (
        <Form submit="Send" send={reply}>
          <Field label="Reply" hint={whoReads(task)}>
            <textarea name="body" rows={3} required />
          </Field>
        </Form>
      )}
    </section>
  );
}
