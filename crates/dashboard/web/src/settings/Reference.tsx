import type { JSX } from "preact";
import { BASE_URL } from "../api/client";
import { usePlace, vary } from "../place";
import { Badge } from "../ui/Badge";
import { Fold } from "../ui/Fold";
import { words } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { Markdown } from "../ui/Markdown";
import { type Content, type OpenApi, type Operation, useOpenApi } from "./openapi";
import { Shape } from "./Shape";

export function Reference(): JSX.Element {
  const sought = usePlace().query.get("q") ?? "";
  return (
    <Loaded read={useOpenApi()}>
      {(document) => (
        <>
          <p class="quiet">
            {document.info.description} The whole is at <a href={`${BASE_URL}/openapi.json`}>openapi.json</a>.
          </p>
          <input
            type="search"
            aria-label="Search the routes"
            placeholder="Search the routes"
            defaultValue={sought}
            onInput={(event) => vary({ q: event.currentTarget.value })}
          />
          <Routes document={document} sought={sought.toLowerCase()} />
        </>
      )}
    </Loaded>
  );
}

function Routes({ document, sought }: { document: OpenApi; sought: string }): JSX.Element {
  const routes = Object.entries(document.paths)
    .flatMap(([path, operations]) =>
      Object.entries(operations).map(([method, it]) => ({ ...it, path, method })),
    )
    .filter(({ method, path, summary }) => `${method} ${path} ${summary}`.toLowerCase().includes(sought));
  const tags = [...new Set(routes.flatMap((route) => route.tags))].sort();
  if (!tags.length) return <p class="empty">No route matches.</p>;
  return (
    <>
      {tags.map((tag) => (
        <section key={tag} class="stack tight">
          <h2>{words(tag)}</h2>
          {routes
            .filter((route) => route.tags.includes(tag))
            .map((route) => (
              <Fold
                key={route.method + route.path}
                summary={
                  <>
                    <strong class="method">{route.method}</strong>
                    <code class="grow whole">{route.path}</code>
                    <Badge of="role">
                      {route.security.flatMap((way) => way.bearer ?? "open").join(", ")}
                    </Badge>
                  </>
                }
              >
                {() => <Route operation={route} />}
              </Fold>
            ))}
        </section>
      ))}
    </>
  );
}

function Route({ operation }: { operation: Operation }): JSX.Element {
  const { summary, description = "", parameters, requestBody, responses } = operation;
  const properties = parameters.map((it) => [
    it.name,
    { ...it.schema, description: `In the ${it.in}. ${it.description ?? ""}` },
  ]);
  const required = parameters.filter((it) => it.required).map((it) => it.name);
  return (
    <div class="stack">
      <Markdown text={`${summary}\n\n${description}`} />
      {parameters.length > 0 && (
        <div>
          <h3>Parameters</h3>
          <Shape schema={{ properties: Object.fromEntries(properties), required }} />
        </div>
      )}
      {requestBody && <Body heading="Request" content={requestBody.content} />}
      {Object.entries(responses).map(
        ([status, { content }]) =>
          !status.endsWith("XX") && <Body key={status} heading={`Answer ${status}`} content={content} />,
      )}
    </div>
  );
}

function Body({ heading, content = {} }: { heading: string; content?: Content }): JSX.Element {
  const schema = Object.values(content)[0]?.schema;
  return (
    <div>
      <h3>
        {heading} <span class="quiet">{Object.keys(content).join(", ")}</span>
      </h3>
      {schema && <Shape schema={schema} />}
    </div>
  );
}
