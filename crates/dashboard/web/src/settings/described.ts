// The fields that nobody has listed by hand are read off their schema, so whatever the server takes has a form.

import type { Schemas } from "../api/types";
import { words } from "../ui/format";
import {
  type FieldOf,
  type Json,
  type Notation,
  patched,
  type RowsOf,
  readAs,
  valueAt,
  written,
} from "./fields";
import { choicesOf, type Named, resolved, type Schema, useOpenApi } from "./openapi";

/** Each with the path of its field. */
type Leaf = [path: string[], schema: Schema, isRequired: boolean, ownsParent: boolean];

const PROSE = /prompt|template|^(transform|expression|merge_fn)$/;

function leavesOf(given: Schema, named: Named, path: string[] = []): Leaf[] {
  const { properties = {}, required = [] } = resolved(given, named);
  return Object.entries(properties).flatMap(([name, part]): Leaf[] => {
    const schema = resolved(part, named);
    if (schema.properties) return leavesOf(schema, named, [...path, name]);
    return [[[...path, name], schema, required.includes(name), path.length > 0 && name === required[0]]];
  });
}

function notationOf(name: string, schema: Schema, named: Named): Notation | undefined {
  const type = [schema.type].flat()[0];
  const inner = schema.items ?? schema.additionalProperties;
  const holdsTexts = !!inner && notationOf("", resolved(inner, named), named) === undefined;
  if (type === "integer" || type === "number") return "number";
  if (type === "boolean") return "yes_no";
  if (holdsTexts) return schema.items ? "lines" : "pairs";
  if (type === "string" || choicesOf(schema).length) return PROSE.test(name) ? "prose" : undefined;
  return "json";
}

const plain = (text?: string): string | undefined => text?.replaceAll("`", "");

/** For a list or a map of objects. */
function rowsOf(noun: string, schema: Schema, named: Named): RowsOf | undefined {
  const leaves = leavesOf(schema.items ?? (schema.additionalProperties || {}), named);
  if (!leaves.length) return undefined;
  const parts = leaves.map(([path, part, isRequired]) => {
    const [name, kind] = [path.join("."), notationOf("", part, named)];
    const choices = kind === "yes_no" ? ["true", "false"] : part.enum;
    const options = choices && (isRequired ? choices : ["", ...choices]);
    const hasLines = kind === "lines" || kind === "pairs" || kind === "json";
    return {
      name,
      kind,
      label: words(name),
      options,
      hasLines,
      isOptional: !isRequired,
      hint: plain(part.description),
    };
  });
  const cells = (entry: unknown): string[] =>
    parts.map(({ name, kind }) => written(valueAt(entry, name), kind));
  const entry = (row: string[]): Json =>
    patched(
      {},
      Object.fromEntries(
        parts.map(({ name, kind, label }, at) => [name, readAs(kind, row[at] ?? "", label)]),
      ),
    );
  if (schema.items) {
    return {
      noun,
      columns: parts,
      toRows: (list?: unknown[]) => list?.map(cells) ?? [],
      fromRows: (rows) => rows.map(entry),
    };
  }
  return {
    noun,
    columns: [{ label: "Name", isKey: true, options: schema.propertyNames?.enum }, ...parts],
    toRows: (map?: Json) => Object.entries(map ?? {}).map(([name, value]) => [name, ...cells(value)]),
    fromRows: (rows) => Object.fromEntries(rows.map(([name = "", ...row]) => [name.trim(), entry(row)])),
  };
}

/** All of a schema's, but for those that `listed` covers. A label leaves out the first `depth` parts of its path. */
export function describedBy(schema: Schema, named: Named, listed: string[], depth = 0): FieldOf[] {
  return leavesOf(schema, named)
    .map(([parts, leaf, , ownsParent]): FieldOf => {
      const path = parts.join(".");
      const label = words(parts.slice(Math.min(depth, parts.length - 1)).join(": "));
      const rows = rowsOf("row", leaf, named);
      const kind = rows ? undefined : notationOf(path, leaf, named);
      const form = { lines: "One a line.", pairs: "NAME=value, one a line.", json: "As JSON." }[String(kind)];
      const hint = [plain(leaf.description), form].filter(Boolean).join(" ");
      return { path, label, hint, kind, rows, others: leaf.enum, ownsParent };
    })
    .filter(({ path }) => !listed.some((known) => path === known || path.startsWith(`${known}.`)));
}

export function useDescribed(name: keyof Schemas | undefined, listed: FieldOf[], depth = 0): FieldOf[] {
  const named = useOpenApi().data?.components.schemas;
  const schema = name && named?.[name];
  return schema
    ? describedBy(
        schema,
        named,
        listed.map(({ path }) => path),
        depth,
      )
    : [];
}
