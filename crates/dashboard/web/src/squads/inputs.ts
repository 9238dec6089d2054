// The catalogue's inputs, in the terms of a stored workflow's, so that one set of fields asks for both.

import type { Schemas } from "../api/types";
import { controlName, entered, type Input, isNeeded } from "../workflows/inputs";

type Workflow = Schemas["SquadWorkflow"];

const TYPES: Partial<Record<Schemas["SquadInputType"], Input["type"]>> = {
  integer: "number",
  number: "number",
  boolean: "boolean",
};

const isJsonText = (input?: Schemas["SquadInput"]): boolean => input?.type === "object" && !input.enum;
const shown = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));

/** The server lists them by name. Those that must be given come first here. */
export function inputsOf({ inputs }: Workflow): Input[] {
  const all: Input[] = Object.entries(inputs).map(([name, input]) => ({
    name,
    type: (input.type && TYPES[input.type]) ?? "string",
    required: input.required,
    default: isJsonText(input) && input.default != null ? shown(input.default) : input.default,
    description: [
      input.description?.replace(/\.$/, ""),
      isJsonText(input) && "A JSON object",
      input.example != null && `For example: ${shown(input.example)}`,
    ]
      .filter(Boolean)
      .join(". "),
    validation: { enum: input.enum },
  }));
  return all.toSorted((a, b) => Number(isNeeded(b)) - Number(isNeeded(a)));
}

export function enteredFor(workflow: Workflow, values: Record<string, string>): Record<string, unknown> {
  const given = inputsOf(workflow).map((input) => {
    const value = entered(input, values[controlName(input)]);
    if (typeof value !== "string" || !isJsonText(workflow.inputs[input.name])) return [input.name, value];
    try {
      return [input.name, JSON.parse(value)];
    } catch {
      throw new Error(`${input.name} is not JSON. Write an object, such as {"name": "value"}.`);
    }
  });
  return Object.fromEntries(given);
}
