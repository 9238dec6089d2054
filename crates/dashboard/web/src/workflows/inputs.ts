// How a workflow's input is asked for, and read back.

import type { Schemas } from "../api/types";

export type Input = Schemas["WorkflowInput"];

/** A control named `submit` or `reset` would hide the form's own method. */
export const controlName = (input: Input): string => `inputs.${input.name}`;

export const isNeeded = (input: Input): boolean => !!input.required && input.default == null;

/** A box cannot say "not set", so it is only for a boolean that always has a value. */
export function isTick(input: Input): boolean {
  return input.type === "boolean" && !input.validation?.enum && (!!input.required || input.default != null);
}

export function choicesOf(input: Input): unknown[] | undefined {
  return input.validation?.enum ?? (input.type === "boolean" ? [true, false] : undefined);
}

/** An empty field is left out, so that the default applies. A choice is sent by the form as JSON. */
export function entered(input: Input, text = ""): unknown {
  if (isTick(input)) return !!text;
  if (!text) return undefined;
  if (choicesOf(input)) return JSON.parse(text);
  return input.type === "number" ? Number(text) : text;
}

function range(least?: number | null, most?: number | null, unit = ""): string | false {
  const [from, to] = [least, most].map((bound) =>
    bound?.toLocaleString(undefined, { maximumFractionDigits: 20 }),
  );
  if (from && to) return `From ${from} to ${to}${unit}.`;
  return from ? `At least ${from}${unit}.` : !!to && `At most ${to}${unit}.`;
}

export function hintOf({ type, description, validation = {} }: Input): string {
  const { min, max, min_length, max_length, format, pattern } = validation;
  const sentences = [
    description,
    type === "secret" && "The name of a stored secret, never its value.",
    range(min, max),
    range(min_length, max_length, " characters"),
    format && `Format: ${format}.`,
    pattern && `Must match ${pattern}`,
  ];
  return sentences.filter(Boolean).join(" ");
}
