import type { JSX } from "preact";
import { Field, Options } from "../ui/Form";
import { words } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { type FieldOf, type Json, valueAt } from "./fields";
import { choicesOf, useOpenApi } from "./openapi";
import { Rows } from "./Rows";

export function Inputs({ fields, document }: { fields: FieldOf[]; document: Json }): JSX.Element {
  return (
    <Loaded read={useOpenApi()}>
      {({ components: { schemas } }) => (
        <div class="columns">
          {fields.map((field) => (
            <Input
              key={field.path}
              field={field}
              value={valueAt(document, field.path)}
              options={
                field.of
                  ? [...choicesOf(schemas[field.of]), ...(field.others ?? [])].filter(
                      (option) => !field.except?.includes(option),
                    )
                  : field.others
              }
            />
          ))}
        </div>
      )}
    </Loaded>
  );
}

interface Props {
  field: FieldOf;
  value: unknown;
  options?: string[];
}

function Input({ field, value, options }: Props): JSX.Element {
  const { path: name, label, hint, kind, of, required, rows } = field;
  if (rows) return <Rows field={field} rows={rows} value={value} />;
  if (kind === "flag") {
    return (
      <label class="tick across">
        <input type="checkbox" name={name} defaultChecked={value === true} /> {label}
      </label>
    );
  }
  if (kind === "several") {
    const ticked = Array.isArray(value) ? value.map(String) : [];
    // A value without a box would be dropped at the next save.
    const boxes = [...new Set([...(options ?? []), ...ticked])];
    return (
      <fieldset class="across">
        <legend>{label}</legend>
        <div class="row">
          {boxes.map((option) => (
            <label key={option} class="tick">
              <input type="checkbox" name={name} value={option} defaultChecked={ticked.includes(option)} />
              {option}
            </label>
          ))}
        </div>
      </fieldset>
    );
  }
  const common = { name, required, defaultValue: [value ?? ""].flat().join("\n") };
  return (
    <Field label={label} hint={hint}>
      {options ? (
        <select name={name} required={required}>
          {!(required && value) && <option value="">Not set</option>}
          {/* A value that is not on offer would be replaced at the next save. */}
          <Options
            of={value ? [...new Set([...options, String(value)])] : options}
            chosen={value}
            name={of ? words : String}
          />
        </select>
      ) : kind === "prose" || kind === "lines" ? (
        <textarea {...common} class={kind} rows={kind === "prose" ? 8 : 2} />
      ) : (
        <input {...common} type={kind ?? "text"} step="any" />
      )}
    </Field>
  );
}
