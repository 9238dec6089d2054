import type { JSX } from "preact";
import { api } from "../api/client";
import { useSources } from "../api/configuration";
import type { Schemas } from "../api/types";
import { Facts } from "../ui/Facts";
import { words } from "../ui/format";
import { Definitions, type Kind } from "./Definitions";
import type { Json, RowsOf } from "./fields";
import { SlackManifest } from "./SlackManifest";

const isForge = ({ kind }: Json): boolean => ["github", "gitlab", "gitea"].includes(String(kind));
const isSlack = ({ kind }: Json): boolean => kind === "slack";
const hasOwnToken = (source: Json): boolean => !!source.kind && !isForge(source);

const PEOPLE: RowsOf = {
  noun: "person",
  columns: [
    { label: "Member id", isKey: true },
    { label: "Name here" },
    { label: "Role", options: ["member", "approver", "admin", "viewer", "intake"] },
  ],
  toRows: (people: Record<string, Schemas["Person"]> = {}) =>
    Object.entries(people).map(([member, { name, role }]) => [member, name, role]),
  fromRows: (rows) =>
    Object.fromEntries(rows.map(([member, name, role]) => [member?.trim(), { name: name?.trim(), role }])),
};

const SOURCE: Kind<Schemas["SourceView"]> = {
  noun: "source",
  example: "github",
  nameOf: (source) => source.id,
  blank: { label: "agent" },
  derived: ["id", "events", "token_scopes", "webhook_path", "webhook_url"],
  schema: "Source",
  folds: { "GitHub Project": /^project/ },
  fields: [
    { path: "kind", label: "System", of: "SourceKind", required: true },
    {
      path: "label",
      label: "Label",
      required: true,
      hint: "Adding it to a ticket starts a run.",
      applies: (source) => !isSlack(source),
    },
    { path: "secret", label: "Webhook secret", hint: "The name of a secret." },
    {
      path: "poll_seconds",
      label: "Poll every, in seconds",
      kind: "number",
      hint: "If webhooks cannot get here.",
      applies: isForge,
    },
    {
      path: "mention",
      label: "Mention",
      hint: "The name that hands over a pull request. By default, taskyard.",
      applies: isForge,
    },
    {
      path: "repo",
      label: "Repository",
      hint: "Linear and Jira need one. For Slack, where a mention names none.",
    },
    { path: "token_secret", label: "Token", hint: "The name of a secret.", applies: hasOwnToken },
    { path: "api_url", label: "API address", hint: "Jira needs one.", applies: hasOwnToken },
    { path: "defaults.spec_level", label: "Spec level", of: "SpecLevel" },
    {
      path: "people",
      label: "People",
      rows: PEOPLE,
      required: true,
      hint: "Nobody else can do anything. Give each the name of their key or user, so that they count as one person.",
      applies: isSlack,
    },
  ],
  guide: (source, name) => isSlack(source) && <SlackManifest source={name} />,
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
