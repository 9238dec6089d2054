// A person's own pull request, as the ticket of a run.

import type { JSX } from "preact";
import { api, body } from "../api/client";
import { useRepos } from "../api/configuration";
import type { Schemas } from "../api/types";
import { go } from "../place";
import { BudgetField, budgetIn } from "../task/Budget";
import { Prompt } from "../ui/Action";
import { Field, Options, type Submission } from "../ui/Form";
import { words } from "../ui/format";
import { Notice } from "../ui/Notice";

const EVERYTHING = "see to its CI, its review and its conflicts";
const JOBS: Record<Schemas["Only"], string> = {
  ci: "mend its CI",
  review: "address its review",
  proof: "get only its proof",
};

async function handOver(values: Record<string, string>, { header }: Submission): Promise<void> {
  const asked: Schemas["NewHandover"] = {
    repo: values.repo ?? "",
    number: Number(values.number),
    only: (values.only || undefined) as Schemas["Only"] | undefined,
    budget_usd: budgetIn(values),
  };
  const run = await body(api.POST("/v1/handovers", { params: { header }, body: asked }));
  go(`#/tasks/${run.id}`);
}

export function HandOver(): JSX.Element | null {
  const repos = useRepos().data?.flatMap((repo) => (repo.forge ? repo.name : []));
  if (!repos?.length) return null;
  const title = "Hand over a pull request";
  return (
    <Prompt label={title} title={title} submit="Hand it over" send={handOver}>
      <div class="columns">
        <Field label="Repository">
          <select name="repo">
            <Options of={repos} />
          </select>
        </Field>
        <Field label="Number" hint="Its author needs triage rights.">
          <input name="number" type="number" min={1} required />
        </Field>
        <Field label="Job" hint="The proof comes with each.">
          <select name="only">
            <option value="">{words(EVERYTHING)}</option>
            {Object.entries(JOBS).map(([only, job]) => (
              <option key={only} value={only}>
                {words(job)}
              </option>
            ))}
          </select>
        </Field>
        <BudgetField />
      </div>
    </Prompt>
  );
}

export function HandedOver({ on: { only, read_only } }: { on: Schemas["HandedOver"] }): JSX.Element {
  return (
    <Notice tone={read_only ? "warn" : "plain"}>
      <strong>A pull request, handed over to {only ? JOBS[only] : EVERYTHING}</strong>
      <span class="detail">
        {read_only ? `Nothing is pushed, since ${read_only}.` : "The run never merges it."}
      </span>
    </Notice>
  );
}
