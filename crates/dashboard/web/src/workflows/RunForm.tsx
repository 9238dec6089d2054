import type { JSX } from "preact";
import { api, body } from "../api/client";
import type { Workflow } from "../api/types";
import { useMay } from "../me";
import { go } from "../place";
import { Form, type Submission } from "../ui/Form";
import { Entry } from "./Entry";
import { controlName, entered } from "./inputs";

export function RunForm({ workflow: { id, inputs } }: { workflow: Workflow }): JSX.Element {
  const mayRun = useMay("member");
  async function run(values: Record<string, string>, { header }: Submission): Promise<void> {
    const given = Object.fromEntries(
      inputs.map((input) => [input.name, entered(input, values[controlName(input)])]),
    );
    const started = await body(
      api.POST("/v1/workflows/{id}/runs", { params: { path: { id }, header }, body: { inputs: given } }),
    );
    go(`#/workflow-runs/${started.id}`);
  }
  return (
    <section class="panel stack" aria-label="Inputs">
      <h2>Inputs</h2>
      <Form submit={mayRun && "Run"} send={run}>
        {inputs.length === 0 && <p class="quiet">It takes none.</p>}
        {inputs.map((input) => (
          <Entry key={JSON.stringify(input)} input={input} />
        ))}
      </Form>
    </section>
  );
}
