import type { JSX } from "preact";
import { api } from "../api/client";
import { useSources } from "../api/configuration";
import type { Schemas } from "../api/types";
import { Facts } from "../ui/Facts";
import { words } from "../ui/format";
import { Definitions, type Kind } from "./Definitions";

const SOURCE: Kind<Schemas["SourceView"]> = {
  noun: "source",
  example: "github",
  nameOf: (source) => source.id,
  blank: { label: "agent" },
  derived: ["id", "events", "token_scopes", "webhook_path", "webhook_url"],
  fields: [
    { path: "kind", label: "System", of: "SourceKind", required: true },
    { path: "label", label: "Label", required: true, hint: "Adding it to a ticket starts a run." },
    { path: "secret", label: "Webhook secret", hint: "The name of a secret." },
    {
      path: "poll_seconds",
      label: "Poll every, in seconds",
      kind: "number",
      hint: "If webhooks cannot get here.",
    },
    { path: "repo", label: "Repository", hint: "For Linear and Jira." },
    { path: "token_secret", label: "Token", hint: "For Linear and Jira: the name of a secret." },
    { path: "api_url", label: "API address", hint: "For Jira." },
    { path: "defaults.spec_level", label: "Spec level", of: "SpecLevel" },
  ],
  get: (id) => api.GET("/v1/sources/{id}", { params: { path: { id } } }),
  put: (id, source, header) =>
    api.PUT("/v1/sources/{id}", { params: { path: { id }, header }, body: source as Schemas["Source"] }),
  delete: (id) => api.DELETE("/v1/sources/{id}", { params: { path: { id } } }),
  about: (source) => (
    <Facts
      of={{
        "Webhook address": source.secret && <code>{source.webhook_url}</code>,
        "Events to tick": source.secret && source.events.join(", "),
        "The token needs": <span class="detail">{source.token_scopes.join("\n")}</span>,
      }}
    />
  ),
};

export function Sources(): JSX.Element {
  return (
    <Definitions
      kind={SOURCE}
      read={useSources()}
      columns={{
        system: (source) => words(source.kind),
        label: (source) => source.label,
        log: (source) => <a href={`#/runs/deliveries?source=${source.id}`}>Deliveries</a>,
      }}
    />
  );
}
