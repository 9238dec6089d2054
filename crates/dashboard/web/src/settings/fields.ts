// A form is a list of fields of one JSON document, and what it sends is only what was changed.

import type { Schemas } from "../api/types";
import { lines } from "../ui/Form";
import { words } from "../ui/format";

export type Json = Record<string, unknown>;

/** How a value is typed. `pairs` is a map of texts, and `yes_no` a flag that can be left unset. */
export type Notation = "prose" | "lines" | "number" | "pairs" | "json" | "yes_no";

export interface FieldOf {
  /** Dotted. */
  path: string;
  label: string;
  hint?: string;
  kind?: Notation | "flag" | "several";
  /** The heading of the fold that it lies in. */
  fold?: string;
  /** The enum, in the API's description, whose values it takes. */
  of?: keyof Schemas;
  /** Values beside the enum's, or without an enum the names to choose from. */
  others?: string[];
  /** Values of the enum that this field does not take. */
  except?: string[];
  required?: boolean;
  /** Without this field, the object that holds it has no meaning. */
  ownsParent?: boolean;
  /** For a list or a map whose entries have parts. */
  rows?: RowsOf;
  /** Where it does not, the field is neither shown nor saved. */
  applies?(document: Json): boolean;
}

export interface RowsOf {
  noun: string;
  columns: Column[];
  /** A text for each column. */
  toRows(value: unknown): string[][];
  fromRows(rows: string[][]): unknown;
}

export interface Column {
  label: string;
  options?: string[];
  hasLines?: boolean;
  hint?: string;
  isOptional?: boolean;
  /** No two rows may have the same. */
  isKey?: boolean;
}

export const cellName = (path: string, column: number): string => `${path}[${column}]`;

export const isJson = (value: unknown): value is Json =>
  typeof value === "object" && !!value && !Array.isArray(value);

export function valueAt(document: unknown, path: string): unknown {
  return path.split(".").reduce((within, name) => (isJson(within) ? within[name] : undefined), document);
}

export function written(value: unknown, kind?: FieldOf["kind"]): string {
  if (value == null) return "";
  if (kind === "json") return JSON.stringify(value, null, 2);
  if (isJson(value))
    return Object.entries(value)
      .map(([name, text]) => `${name}=${text}`)
      .join("\n");
  return [value].flat().join("\n");
}

/** With a notation that can hold this value. Most would join or split a text of several lines. */
export function fitted(field: FieldOf, value: unknown): FieldOf {
  const hasLines = (text: unknown): boolean => typeof text === "string" && text.includes("\n");
  if (!field.kind && !field.rows && hasLines(value)) return { ...field, kind: "prose" };
  const isSplit =
    (field.kind === "lines" || field.kind === "pairs") && Object.values(value ?? []).some(hasLines);
  return isSplit ? { ...field, kind: "json", hint: "As JSON, since an entry has several lines." } : field;
}

/** Null for an empty one, which is then unset. */
export function readAs(kind: FieldOf["kind"], text: string, label: string): unknown {
  if (!text.trim()) return null;
  switch (kind) {
    case "lines":
      return lines(text);
    case "number":
      if (!Number.isFinite(Number(text))) throw new Error(`${label} is no number.`);
      return Number(text);
    case "yes_no":
      return text === "true";
    case "pairs":
      return Object.fromEntries(
        lines(text).map((line) => {
          const [, name, value] = /^([^=]+?)\s*=\s*(.*)$/.exec(line) ?? [];
          if (!name) throw new Error(`${label}: write “${line}” as NAME=value.`);
          return [name, value];
        }),
      );
    case "json":
      try {
        return JSON.parse(text);
      } catch {
        throw new Error(`${label} is not JSON. A text needs its double quotes.`);
      }
    default:
      return kind === "prose" ? text : text.trim();
  }
}

/** As the browser gives a text back. */
const asTyped = (text: unknown): string => String(text).replace(/\r\n?/g, "\n");

function cellsOf({ path }: FieldOf, rows: RowsOf, form: FormData): string[][] {
  const columns = rows.columns.map((_, at) => form.getAll(cellName(path, at)));
  return columns[0]?.map((_, row) => columns.map((cells) => asTyped(cells[row]))) ?? [];
}

function entered(field: FieldOf, form: FormData): unknown {
  const { path, label, kind, rows } = field;
  if (rows) return rows.fromRows(cellsOf(field, rows, form));
  if (kind === "flag") return form.has(path);
  return kind === "several" ? form.getAll(path) : readAs(kind, asTyped(form.get(path) ?? ""), label);
}

const inOrder = (_: string, value: unknown): unknown =>
  isJson(value)
    ? Object.fromEntries(Object.entries(value).sort(([one], [other]) => one.localeCompare(other)))
    : value;

export const isSame = (one: unknown, other: unknown): boolean =>
  JSON.stringify(one ?? null, inOrder) === JSON.stringify(other ?? null, inOrder);

/** Whether the form still shows `before`, which may hold more than a field can tell apart. */
function isUntouched(field: FieldOf, before: unknown, form: FormData): boolean {
  const { path, kind, rows } = field;
  if (rows)
    return isSame(
      rows.toRows(before).map((row) => row.map(asTyped)),
      cellsOf(field, rows, form),
    );
  if (kind === "flag") return form.has(path) === (before === true);
  if (kind === "several") return isSame([before ?? []].flat().sort(), form.getAll(path).sort());
  return asTyped(written(before, kind)) === asTyped(form.get(path) ?? "");
}

export function touchedIn(form: HTMLFormElement, fields: FieldOf[], document: Json): FieldOf[] {
  const data = new FormData(form);
  // One that has yet to be drawn has not been emptied.
  return fields
    .map((field) => fitted(field, valueAt(document, field.path)))
    .filter(
      (field) =>
        form.elements.namedItem(field.path) && !isUntouched(field, valueAt(document, field.path), data),
    );
}

/** A JSON merge patch, which makes the touched fields of `target` what the form shows. */
export function changesIn(form: HTMLFormElement, fields: FieldOf[], document: Json, target = document): Json {
  const data = new FormData(form);
  const patch: Json = {};
  for (const field of touchedIn(form, fields, document)) {
    const now = entered(field, data);
    const names = field.path.split(".").slice(0, field.ownsParent && now === null ? -1 : undefined);
    const last = names.pop() ?? "";
    let within: unknown = patch;
    for (const name of names) {
      if (isJson(within) && !(name in within)) within[name] = {};
      within = valueAt(within, name);
    }
    if (isJson(within)) within[last] = replacing(valueAt(target, field.path), now);
  }
  return patch;
}

/** A merge patch would drop the nulls inside a value that is typed as JSON. */
export function withJsonAsTyped(whole: Json, form: HTMLFormElement, touched: FieldOf[]): Json {
  for (const field of touched.filter(({ kind }) => kind === "json")) {
    const [names, value] = [field.path.split("."), entered(field, new FormData(form))];
    const last = names.pop() ?? "";
    const within = names.length ? valueAt(whole, names.join(".")) : whole;
    if (isJson(within) && value !== null) within[last] = value;
  }
  return whole;
}

/** A patch keeps the entries of a map that it does not name. */
function replacing(before: unknown, now: unknown): unknown {
  if (!isJson(before) || !isJson(now)) return now;
  return Object.fromEntries(
    Object.keys({ ...before, ...now }).map((name) => [name, replacing(before[name], now[name] ?? null)]),
  );
}

/** As RFC 7386 has it. */
export function patched(document: unknown, patch: Json): Json {
  const result = { ...(isJson(document) ? document : {}) };
  for (const [name, value] of Object.entries(patch)) {
    if (value === null) delete result[name];
    else result[name] = isJson(value) ? patched(result[name], value) : value;
  }
  return result;
}

export function choiceName(value: string): string {
  return { "": "Not set", true: "Yes", false: "No" }[value] ?? words(value);
}

/** A model's own name may have slashes. */
export function modelIn(line: string): Schemas["ModelRef"] {
  const [, provider, model] = /^([^/]+)\/(.+)$/.exec(line) ?? [];
  if (!provider || !model) throw new Error(`Write the model "${line}" as provider/model.`);
  return { provider, model };
}
