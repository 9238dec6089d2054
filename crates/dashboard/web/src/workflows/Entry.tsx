// The field for one input, of a stored workflow or of the catalogue's.

import type { JSX } from "preact";
import { useId } from "preact/hooks";
import { useSecrets } from "../api/configuration";
import type { Schemas } from "../api/types";
import { Field, Options, Tick } from "../ui/Form";
import { choicesOf, controlName, hintOf, type Input, isNeeded, isTick } from "./inputs";

const FIELD_TYPES: Partial<Record<Schemas["InputFormat"], string>> = {
  email: "email",
  uri: "url",
  date: "date",
};

export function Entry({ input }: { input: Input }): JSX.Element {
  if (!isTick(input)) {
    return (
      <Field label={isNeeded(input) ? `${input.name} (required)` : input.name} hint={hintOf(input)}>
        <Control input={input} />
      </Field>
    );
  }
  return (
    <div>
      <Tick name={controlName(input)} isOn={input.default === true}>
        {input.name}
      </Tick>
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
