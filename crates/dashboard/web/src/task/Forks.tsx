import type { JSX } from "preact";
import { api, body } from "../api/client";
import { usePages } from "../api/reads";
import type { Task } from "../api/types";
import { go } from "../place";
import { Opener } from "../ui/Dialog";
import { Field, Form, type Submission } from "../ui/Form";
import { costOf } from "../ui/format";
import { Table } from "../ui/Table";
import { Ago } from "../ui/Time";
import { BudgetField, budgetIn } from "./Budget";
import { Outcome } from "./Outcome";

export function Fork({ id, step }: { id: string; step: number }): JSX.Element {
  async function send(values: Record<string, string>, { header }: Submission): Promise<void> {
    const [provider = "", model = ""] = [values.provider?.trim(), values.model?.trim()];
    if (!provider !== !model) throw new Error("Give both a provider and a model, or neither.");
    const fork = await body(
      api.POST("/v1/tasks/{id}/fork", {
        params: { path: { id }, header },
        body: {
          step: Number(values.step),
          model: model ? { provider, model } : undefined,
          hint: values.hint?.trim() || undefined,
          budget_usd: budgetIn(values),
        },
      }),
    );
    go(`#/tasks/${fork.id}`);
  }
  return (
    <Opener label={`Fork after step ${step}`} title="Fork this task" tone="link">
      {() => (
        <Form submit="Fork" send={send}>
          <p>A new task goes on with the transcript and files as they were. This one stays as it is.</p>
          <Field label="Hint" hint="The agent reads it first.">
            <textarea name="hint" rows={3} />
          </Field>
          <div class="columns">
            <Field label="Steps to keep" hint="0 starts again from the brief.">
              <input name="step" type="number" min={0} required defaultValue={String(step)} />
            </Field>
            <BudgetField />
            <Field label="Provider">
              <input name="provider" placeholder="The original's" />
            </Field>
            <Field label="Model">
              <input name="model" placeholder="The original's" />
            </Field>
          </div>
        </Form>
      )}
    </Opener>
  );
}

export function Forks({ of: { id } }: { of: Task }): JSX.Element | null {
  const forks = usePages(["board", "forks", id], (paging) =>
    api.GET("/v1/tasks", { params: { query: { ...paging, forked_from: id } } }),
  );
  if (!forks.data?.length) return null;
  return (
    <section class="stack tight" aria-label="Forks">
      <h2>Forks</h2>
      <Table
        read={forks}
        id={(fork) => fork.id}
        empty=""
        columns={{
          fork: (fork) => <a href={`#/tasks/${fork.id}`}>After step {fork.forked_from?.step}</a>,
          status: (fork) => <Outcome of={fork} />,
          own_cost: (fork) => costOf(fork),
          filed: (fork) => <Ago at={fork.created_at} />,
          comparison: (fork) => <a href={`#/tasks/${fork.id}/compare`}>Compare</a>,
        }}
      />
    </section>
  );
}
