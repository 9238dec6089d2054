// A form is a list of fields of one JSON document, and what it sends is only what was changed.

import type { Schemas } from "../api/types";
import { lines } from "../ui/Form";

export type Json = Record<string, unknown>;

export interface FieldOf {
  /** Dotted. */
  path: string;
  label: string;
  hint?: string;
  kind?: "prose" | "lines" | "number" | "flag" | "several";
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
  isOptional?: boolean;
  /** No two rows may have the same. */
  isKey?: boolean;
}

export const cellName = (path: string, column: number): string => `${path}[${column}]`;

const isJson = (value: unknown): value is Json =>
  typeof value === "object" && !!value && !Array.isArray(value);

export function valueAt(document: unknown, path: string): unknown {
  return path.split(".").reduce((within, name) => (isJson(within) ? within[name] : undefined), document);
}

function entered({ path, kind, rows }: FieldOf, form: FormData): unknown {
  if (rows) {
    const columns = rows.columns.map((_, at) => form.getAll(cellName(path, at)));
    return rows.fromRows(columns[0]?.map((_, row) => columns.map((cells) => String(cells[row]))) ?? []);
  }
  const text = String(form.get(path) ?? "");
  switch (kind) {
    case "flag":
      return form.has(path);
    case "several":
      return form.getAll(path);
    case "lines":
      return lines(text);
    case "number":
      return text ? Number(text) : null;
    default:
      return (kind === "prose" ? text : text.trim()) || null;
  }
}

/** Whether the form still shows `before`, which may hold more than a field can tell apart. */
function isUntouched(field: FieldOf, before: unknown, now: unknown): boolean {
  if (field.rows) return JSON.stringify(field.rows.toRows(before)) === JSON.stringify(field.rows.toRows(now));
  const shown = Array.isArray(before) ? lines(before.join("\n")) : (before ?? []);
  const sorted = (value: unknown): string =>
    JSON.stringify(field.kind === "several" ? [value].flat().sort() : value);
  return sorted(shown) === sorted(now ?? []);
}

/** A JSON merge patch. */
export function changesIn(form: HTMLFormElement, fields: FieldOf[], document: Json): Json {
  const data = new FormData(form);
  const changes = fields
    // One that has yet to be drawn has not been emptied.
    .filter((field) => form.elements.namedItem(field.path))
    .map((field) => ({ field, now: entered(field, data) }))
    .filter(({ field, now }) => !isUntouched(field, valueAt(document, field.path), now));
  const patch: Json = {};
  for (const { field, now } of changes) {
    const names = field.path.split(".").slice(0, field.ownsParent && now === null ? -1 : undefined);
    const last = names.pop() ?? "";
    let within: unknown = patch;
    for (const name of names) {
      if (isJson(within) && !(name in within)) within[name] = {};
      within = valueAt(within, name);
    }
    if (isJson(within)) within[last] = replacing(valueAt(document, field.path), now);
  }
  return patch;
}

/** A patch keeps the entries of a map that it does not name. */
function replacing(before: unknown, now: unknown): unknown {
  if (!isJson(before) || !isJson(now)) return now;
  return { ...Object.fromEntries(Object.keys(before).map((name) => [name, null])), ...now };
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
