import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { Field, Options } from "../ui/Form";
import { words } from "../ui/format";
import { type Column, cellName, type FieldOf, type RowsOf } from "./fields";

interface Props {
  field: FieldOf;
  rows: RowsOf;
  value: unknown;
}

export function Rows({ field: { path, label, hint, required }, rows: shape, value }: Props): JSX.Element {
  const blank = shape.columns.map((column) => column.options?.[0] ?? "");
  const [entered, setRows] = useState(() => shape.toRows(value));
  const rows = required && !entered.length ? [blank] : entered;
  return (
    <fieldset name={path} class="across stack tight">
      <legend>{label}</legend>
      {hint && <small>{hint}</small>}
      {rows.map((row, place) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: every cell of a row can change
        <div key={place} class="row cells">
          {shape.columns.map((column, at) => (
            <Cell
              key={column.label}
              name={cellName(path, at)}
              column={column}
              text={row[at] ?? ""}
              isTaken={!!column.isKey && rows.slice(0, place).some((other) => other[at] === row[at])}
              set={(text) => setRows(rows.with(place, row.with(at, text)))}
            />
          ))}
          <button
            type="button"
            class="drop"
            aria-label={`Remove ${shape.noun} ${place + 1}`}
            onClick={() => setRows(rows.toSpliced(place, 1))}
          >
            ×
          </button>
        </div>
      ))}
      <button type="button" class="link" onClick={() => setRows([...rows, blank])}>
        Add a {shape.noun}
      </button>
    </fieldset>
  );
}

interface CellProps {
  name: string;
  column: Column;
  text: string;
  isTaken: boolean;
  set(text: string): void;
}

function Cell({ name, column, text, isTaken, set }: CellProps): JSX.Element {
  const common = {
    name,
    value: text,
    required: !column.isOptional,
    onInput: (event: { currentTarget: { value: string } }) => set(event.currentTarget.value),
  };
  return (
    <Field label={column.label}>
      {column.options ? (
        <select {...common}>
          <Options of={[...new Set([...column.options, text])]} name={words} />
        </select>
      ) : column.hasLines ? (
        <textarea {...common} class="lines growing" rows={1} spellcheck={false} />
      ) : (
        <input {...common} ref={(input) => input?.setCustomValidity(isTaken ? "It is listed twice." : "")} />
      )}
    </Field>
  );
}
