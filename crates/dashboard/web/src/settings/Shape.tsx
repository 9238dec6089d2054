// A JSON Schema, one level at a time.

import type { JSX } from "preact";
import { Fold } from "../ui/Fold";
import { Markdown } from "../ui/Markdown";
import { type Named, nameIn, resolved, type Schema, useOpenApi } from "./openapi";

function typeOf(given: Schema, named: Named): string {
  const schema = resolved(given, named);
  if (schema.items) return `list of ${typeOf(schema.items, named)}`;
  return (
    schema.enum?.join(" | ") ??
    [schema.type ?? (hasParts(schema, named) ? "object" : "any")].flat().join(" or ")
  );
}

function hasParts(given: Schema, named: Named): boolean {
  const schema = resolved(given, named);
  const inner = schema.items ?? schema.additionalProperties;
  return inner ? hasParts(inner, named) : !!(schema.properties ?? schema.oneOf ?? schema.allOf);
}

export function Shape({ schema: given }: { schema: Schema }): JSX.Element {
  const named = useOpenApi().data?.components.schemas ?? {};
  const schema = resolved(given, named);
  const inner = schema.items ?? schema.additionalProperties;
  if (inner) return <Shape schema={inner} />;
  const fieldsOf = (choice: Schema): string => {
    const { properties = {} } = resolved(choice, named);
    const tag = Object.values(properties).find((field) => field.enum?.length === 1)?.enum?.[0];
    return tag ?? (choice.$ref ? nameIn(choice.$ref) : Object.keys(properties).join(", "));
  };
  return (
    <div class="shape">
      {schema.allOf?.map((part) => (
        <Shape key={JSON.stringify(part)} schema={part} />
      ))}
      {schema.oneOf?.map((choice) => (
        <Fold key={fieldsOf(choice)} summary={`One form: ${fieldsOf(choice)}`}>
          {() => <Shape schema={choice} />}
        </Fold>
      ))}
      {Object.entries(schema.properties ?? {}).map(([name, field]) => (
        <div key={name} class="property">
          <p>
            <code>{name}</code>{" "}
            <span class="quiet">
              {typeOf(field, named)}
              {schema.required?.includes(name) && ", required"}
            </span>
          </p>
          <Markdown text={resolved(field, named).description ?? ""} />
          {hasParts(field, named) && <Fold summary={`Inside ${name}`}>{() => <Shape schema={field} />}</Fold>}
        </div>
      ))}
    </div>
  );
}
