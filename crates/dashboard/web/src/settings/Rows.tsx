import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { enter, useDraft } from "../ui/drafts";
import { Field, Group, Options } from "../ui/Form";
import { type Column, cellName, choiceName, type FieldOf, type RowsOf } from "./fields";

interface Props {
  field: FieldOf;
  rows: RowsOf;
  value: unknown;
}

export function Rows({ field: { path, label, hint, required }, rows: shape, value }: Props): JSX.Element {
  const blank = shape.columns.map((column) => column.options?.[0] ?? "");
  const [first] = useState(() => JSON.stringify(shape.toRows(value)));
  const [text, setText] = useState(first);
  // The rows pass through one hidden control, and so are kept and discarded like any text.
  const whole = useRef<HTMLTextAreaElement>(null);
  const setRows = (rows: string[][]): void =>
    void (whole.current && enter(whole.current, JSON.stringify(rows)));
  const entered: string[][] = JSON.parse(text);
  useDraft(whole, label);
  const rows = required && !entered.length ? [blank] : entered;
  return (
    <Group name={path} label={label} hint={hint}>
      <textarea
        ref={whole}
        hidden
        defaultValue={first}
        onInput={(event) => setText(event.currentTarget.value)}
      />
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
    </Group>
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
  const refuseTwin = (control: HTMLInputElement | HTMLSelectElement | null): void =>
    control?.setCustomValidity(isTaken ? "It is listed twice." : "");
  const common = {
    name,
    value: text,
    required: !column.isOptional,
    title: column.hint,
    onInput: (event: { currentTarget: { value: string } }) => set(event.currentTarget.value),
  };
  return (
    <Field label={column.label} isControlled>
      {column.options ? (
        <select {...common} ref={refuseTwin}>
          {" "}
          <Options of={[...new Set([...column.options, text])]} name={choiceName} />
        </select>
      ) : column.hasLines || text.includes("\n") ? (
        <textarea {...common} class="lines growing" rows={1} spellcheck={false} />
      ) : (
        <input {...common} ref={refuseTwin} />
      )}
    </Field>
  );
}
