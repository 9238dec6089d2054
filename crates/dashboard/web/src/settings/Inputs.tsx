import type { JSX } from "preact";
import { useDrafts } from "../ui/drafts";
import { Fold } from "../ui/Fold";
import { Field, Group, Options, Tick } from "../ui/Form";
import { Loaded } from "../ui/Loaded";
import { choiceName, type FieldOf, fitted, type Json, valueAt, written } from "./fields";
import { choicesOf, type Named, useOpenApi } from "./openapi";
import { Rows } from "./Rows";

export function Inputs({ fields, document }: { fields: FieldOf[]; document: Json }): JSX.Element {
  const begun = useDrafts()().map(({ name }) => name);
  const folds = [...new Set(fields.flatMap(({ fold }) => fold ?? []))];
  const within = (fold: string | undefined, schemas: Named): JSX.Element => (
    <div class="columns">
      {fields
        .filter((field) => field.fold === fold)
        .map((field) => (
          <Input
            key={field.path}
            field={fitted(field, valueAt(document, field.path))}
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
  );
  return (
    <Loaded read={useOpenApi()}>
      {({ components: { schemas } }) => (
        <>
          {within(undefined, schemas)}
          {folds.map((fold) => (
            <Fold
              key={fold}
              summary={fold}
              startsOpen={fields.some((field) => field.fold === fold && begun.includes(field.label))}
            >
              {() => within(fold, schemas)}
            </Fold>
          ))}
        </>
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
      <Tick name={name} isOn={value === true} isWide>
        {label}
      </Tick>
    );
  }
  if (kind === "several") {
    const ticked = Array.isArray(value) ? value.map(String) : [];
    // A value without a box would be dropped at the next save.
    const boxes = [...new Set([...(options ?? []), ...ticked])];
    return (
      <Group name={name} label={label} hint={hint}>
        <div class="row">
          {boxes.map((option) => (
            <Tick key={option} name={name} value={option} isOn={ticked.includes(option)}>
              {option}
            </Tick>
          ))}
        </div>
      </Group>
    );
  }
  const text = written(value, kind);
  const common = { name, required, defaultValue: text };
  const choices = kind === "yes_no" ? ["true", "false"] : options;
  return (
    <Field label={label} hint={hint}>
      {choices ? (
        <select name={name} required={required}>
          {!(required && value) && <option value="">Not set</option>}
          {/* A value that is not on offer would be replaced at the next save. */}
          <Options
            of={text ? [...new Set([...choices, text])] : choices}
            chosen={text}
            name={of || kind ? choiceName : String}
          />
        </select>
      ) : kind && kind !== "number" ? (
        <textarea {...common} class={kind === "prose" ? kind : "lines"} rows={kind === "prose" ? 8 : 2} />
      ) : (
        <input {...common} type={kind ?? "text"} step="any" />
      )}
    </Field>
  );
}
