import type { JSX } from "preact";
import { useId } from "preact/hooks";
import { api, body } from "../api/client";
import { useSecrets } from "../api/configuration";
import type { Schemas, Workflow } from "../api/types";
import { useMay } from "../me";
import { go } from "../place";
import { Field, Form, Options, type Submission } from "../ui/Form";
import { choicesOf, controlName, entered, hintOf, type Input, isNeeded, isTick } from "./inputs";

const FIELD_TYPES: Partial<Record<Schemas["InputFormat"], string>> = {
  email: "email",
  uri: "url",
  date: "date",
};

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

function Entry({ input }: { input: Input }): JSX.Element {
  if (!isTick(input)) {
    return (
      <Field label={isNeeded(input) ? `${input.name} (required)` : input.name} hint={hintOf(input)}>
        <Control input={input} />
      </Field>
    );
  }
  return (
    <div>
      <label class="tick">
        <input type="checkbox" name={controlName(input)} defaultChecked={input.default === true} />{" "}
        {input.name}
      </label>
      <small>{input.description}</small>
    </div>
  );
}

/** Patterns and lengths are left to the server: a browser reads the one and counts the other differently. */
function Control({ input }: { input: Input }): JSX.Element {
  const [name, required, choices] = [controlName(input), isNeeded(input), choicesOf(input)];
  if (choices) {
    return (
      <select name={name} required={required}>
        {input.default == null && <option value="">Not set</option>}
        {choices.map((choice) => (
          <option
            key={JSON.stringify(choice)}
            value={JSON.stringify(choice)}
            selected={choice === input.default}
          >
            {String(choice)}
          </option>
        ))}
      </select>
    );
  }
  const { min, max, format } = input.validation ?? {};
  const common = { name, required, defaultValue: String(input.default ?? "") };
  if (input.type === "secret") return <SecretName {...common} />;
  if (input.type === "number")
    return <input {...common} type="number" step="any" min={min ?? undefined} max={max ?? undefined} />;
  if (format) return <input {...common} type={FIELD_TYPES[format] ?? "text"} />;
  return <textarea {...common} class="growing" rows={2} />;
}

function SecretName(props: { name: string; required: boolean; defaultValue: string }): JSX.Element {
  const list = useId();
  const names = useSecrets().data?.map((secret) => secret.name);
  return (
    <>
      <input {...props} list={list} autocomplete="off" spellcheck={false} />
      <datalist id={list}>
        <Options of={names} />
      </datalist>
    </>
  );
}
