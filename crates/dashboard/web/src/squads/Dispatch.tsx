import type { JSX } from "preact";
import { api, body } from "../api/client";
import type { Schemas } from "../api/types";
import { PRIORITIES } from "../board/NewTask";
import { go } from "../place";
import { Prompt } from "../ui/Action";
import { Field, Options, type Submission } from "../ui/Form";
import { words } from "../ui/format";
import { Entry } from "../workflows/Entry";
import { enteredFor, inputsOf } from "./inputs";

export function Dispatch({ entry }: { entry: Schemas["CatalogueEntry"] }): JSX.Element {
  async function dispatch(values: Record<string, string>, { header }: Submission): Promise<void> {
    const task = await body(
      api.POST("/v1/squads/{name}/workflows/{id}/dispatch", {
        params: { path: { name: entry.squad, id: entry.id }, header },
        body: {
          inputs: enteredFor(entry, values),
          priority: PRIORITIES.find((priority) => priority === values.priority),
          budget_usd: values.budget ? Number(values.budget) : undefined,
        },
      }),
    );
    go(`#/tasks/${task.id}`);
  }
  return (
    <Prompt label="Dispatch" title={entry.id} tone="primary" send={dispatch}>
      <p class="quiet">{entry.summary}</p>
      {inputsOf(entry).map((input) => (
        <Entry key={JSON.stringify(input)} input={input} />
      ))}
      <div class="columns">
        <Field label="Priority">
          <select name="priority">
            <Options of={PRIORITIES} chosen="medium" name={words} />
          </select>
        </Field>
        <Field label="Budget in dollars">
          <input name="budget" type="number" min={0} step="any" />
        </Field>
      </div>
    </Prompt>
  );
}
