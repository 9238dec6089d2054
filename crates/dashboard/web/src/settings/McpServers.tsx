import type { JSX } from "preact";
import { api } from "../api/client";
import { useMcpServers } from "../api/configuration";
import type { Schemas } from "../api/types";
import { Badge } from "../ui/Badge";
import { Fold } from "../ui/Fold";
import { counted } from "../ui/format";
import { exactly, Json } from "../ui/Verbatim";
import { Definitions, type Kind } from "./Definitions";

const SERVER: Kind<Schemas["McpServerView"]> = {
  noun: "MCP server",
  example: "docs",
  nameOf: (server) => server.id,
  blank: {},
  derived: ["id", "tools"],
  fields: [
    { path: "url", label: "Address", hint: "For streamable HTTP." },
    { path: "command", label: "Command", hint: "Or a shell line, which runs in the task's sandbox." },
    { path: "headers", label: "Headers", kind: "pairs", hint: "Header=name of a secret, one a line." },
  ],
  get: (id) => api.GET("/v1/mcp-servers/{id}", { params: { path: { id } } }),
  put: (id, server, header) =>
    api.PUT("/v1/mcp-servers/{id}", {
      params: { path: { id }, header },
      body: server as Schemas["McpEndpoint"],
    }),
  delete: (id) => api.DELETE("/v1/mcp-servers/{id}", { params: { path: { id } } }),
  about: ({ tools }) => (
    <section class="stack tight" aria-label="Tools">
      <h3>{counted(tools.length, "tool")}</h3>
      {tools.map((tool) => (
        <Tool key={tool.name} tool={tool} />
      ))}
    </section>
  ),
};

/** Models are told all of this, so none of it may hide. */
function Tool({ tool }: { tool: Schemas["McpTool"] }): JSX.Element {
  const summary = (
    <>
      <code class="grow whole">{tool.name}</code>
      {tool.read_only && <Badge of="read_only" />}
    </>
  );
  return (
    <Fold summary={summary}>
      {() => (
        <div class="stack tight">
          <p class="detail">{exactly(tool.description)}</p>
          <Json value={tool.input_schema} />
        </div>
      )}
    </Fold>
  );
}

export function McpServers(): JSX.Element {
  return (
    <>
      <p class="quiet">
        A server is asked for its tools each time it is saved. Grant them in{" "}
        <a href="#/settings/agents">an agent's tools</a>.
      </p>
      <Definitions
        kind={SERVER}
        read={useMcpServers()}
        columns={{
          // The rest of an address can be a credential.
          reached_by: ({ url }) => (url ? new URL(url).host : "A command"),
          tools: ({ tools }) => (
            <span class="clamped">{tools.map((tool) => tool.remote_name).join(", ") || "None"}</span>
          ),
        }}
      />
    </>
  );
}
