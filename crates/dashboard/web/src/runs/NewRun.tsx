import type { JSX } from "preact";
import { api, body } from "../api/client";
import { useOpenRepos } from "../api/configuration";
import type { Schemas } from "../api/types";
import { go } from "../place";
import { BudgetField, budgetIn } from "../task/Budget";
import { Attach, useAttachments } from "../ui/Attach";
import { Opener } from "../ui/Dialog";
import { Field, Form, lines, Options, type Submission, Tick } from "../ui/Form";

export function NewRun(): JSX.Element {
  const repos = useOpenRepos();
  return (
    <Opener label="New run" tone="primary">
      {() =>
        repos?.length ? (
          <TicketForm repos={repos} />
        ) : (
          <p>
            No repository takes runs yet. <a href="#/start">Set one up</a>.
          </p>
        )
      }
    </Opener>
  );
}

export function TicketForm({ repos }: { repos: string[] }): JSX.Element {
  const attached = useAttachments();

  async function start(values: Record<string, string>, { header }: Submission): Promise<void> {
    // A repeat after a lost answer must name the same ticket.
    const id = values.ticket?.trim() || `web-${header["Idempotency-Key"].slice(0, 6)}`;
    const criteria = lines(values.acceptance_criteria);
    const asked: Schemas["NewRun"] = {
      repo: values.repo ?? "",
      ticket: { id, title: values.title ?? "", body: values.body },
      acceptance_criteria: criteria,
      human_gates: values.plan ? ["plan"] : [],
      images: await attached.settled(),
      budget_usd: budgetIn(values),
    };
    const run = await body(api.POST("/internal/loop-runs", { params: { header }, body: asked }));
    go(`#/tasks/${run.id}`);
  }

  return (
    <Form submit="Start the run" send={start}>
      <Field label="Title">
        <input name="title" required />
      </Field>
      <div class="stack tight">
        <Field label="Description" hint="What is wrong or wanted. Markdown works.">
          <textarea name="body" rows={5} onPaste={attached.paste} />
        </Field>
        <Attach to={attached} />
      </div>
      <Field label="Acceptance criteria" hint="One a line. The reviewing agent judges each.">
        <textarea name="acceptance_criteria" rows={2} />
      </Field>
      <div class="columns">
        <Field label="Repository">
          <select name="repo">
            <Options of={repos} />
          </select>
        </Field>
        <Field label="Ticket's id" hint="If it has one elsewhere.">
          <input name="ticket" />
        </Field>
        <BudgetField />
        <Tick name="plan">Show me the plan first</Tick>
      </div>
    </Form>
  );
}
