// The server's own description of itself, which feeds the reference and the forms' choices.

import type { Answer } from "../api/client";
import { api } from "../api/client";
import { type Read, useOne } from "../api/reads";

export interface Schema {
  $ref?: string;
  type?: string | string[];
  description?: string;
  enum?: string[];
  default?: unknown;
  items?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema;
  required?: string[];
  propertyNames?: Schema;
  const?: string;
  oneOf?: Schema[];
  anyOf?: Schema[];
  allOf?: Schema[];
}

export type Content = Record<string, { schema?: Schema }>;

export interface Operation {
  tags: string[];
  summary: string;
  description?: string;
  security: { bearer?: string[] }[];
  parameters: { name: string; in: string; required?: boolean; description?: string; schema: Schema }[];
  requestBody?: { content: Content };
  responses: Record<string, { description?: string; content?: Content }>;
}

export interface OpenApi {
  info: { description: string; version: string };
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: Record<string, Schema> };
}

export function choicesOf(schema?: Schema): string[] {
  return schema?.enum ?? schema?.anyOf?.flatMap(choicesOf) ?? [];
}

export function useOpenApi(): Read<OpenApi> {
  return useOne(["fixed", "openapi"], () => api.GET("/openapi.json") as Answer<OpenApi>);
}

export type Named = Record<string, Schema>;

export const nameIn = (reference: string): string => reference.slice(reference.lastIndexOf("/") + 1);

/** Without references, and without the `null` that stands beside an optional value. */
export function resolved(schema: Schema, named: Named): Schema {
  const choices = (schema.oneOf ?? schema.anyOf)?.filter((choice) => choice.type !== "null");
  const inner = schema.$ref ? named[nameIn(schema.$ref)] : choices?.length === 1 ? choices[0] : undefined;
  const found = inner ? resolved(inner, named) : { ...schema, oneOf: choices };
  return { ...found, description: schema.description ?? found.description };
}
