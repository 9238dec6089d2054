import type { JSX } from "preact";
import { api } from "../api/client";
import { useAll, usePages } from "../api/reads";
import type { Schemas } from "../api/types";
import { Badge } from "../ui/Badge";
import { Fold } from "../ui/Fold";
import { Table } from "../ui/Table";
import { Ago } from "../ui/Time";
import { Definitions, type Kind } from "./Definitions";

const WEBHOOK: Kind<Schemas["WebhookView"]> = {
  noun: "webhook",
  example: "alerts",
  nameOf: ({ id }) => id,
  blank: { enabled: true },
  derived: ["id"],
  schema: "Webhook",
  fields: [
    { path: "url", label: "Address", required: true },
    {
      path: "secret",
      label: "Signing key",
      required: true,
      hint: "The name of a secret that holds whsec_ and 24 to 64 bytes in base64.",
    },
    {
      path: "types",
      label: "Events",
      kind: "lines",
      required: true,
      hint: "One a line, such as approval.requested or task.*.",
    },
    { path: "format", label: "Format", of: "WebhookFormat" },
    { path: "enabled", label: "Events are sent", kind: "flag" },
  ],
  about: ({ id }) => <Fold summary="Its deliveries">{() => <Sent id={id} />}</Fold>,
  closesOnceMade: true,
  get: (id) => api.GET("/v1/webhooks/{id}", { params: { path: { id } } }),
  put: (id, webhook, header) =>
    api.PUT("/v1/webhooks/{id}", { params: { path: { id }, header }, body: webhook as Schemas["Webhook"] }),
  delete: (id) => api.DELETE("/v1/webhooks/{id}", { params: { path: { id } } }),
};

function Sent({ id }: { id: string }): JSX.Element {
  const deliveries = usePages(["fixed", "sent", id], (query) =>
    api.GET("/v1/webhooks/{id}/deliveries", { params: { path: { id }, query } }),
  );
  return (
    <Table
      read={deliveries}
      id={({ seq }) => seq}
      empty="Nothing has been sent."
      columns={{
        event: ({ type }) => <code>{type}</code>,
        status: ({ status }) => <Badge of={status} />,
        answer: ({ last_attempt: last }) => last?.error ?? last?.response_status,
        made: ({ created_at }) => <Ago at={created_at} />,
      }}
    />
  );
}

export function Webhooks(): JSX.Element {
  const webhooks = useAll(["configuration", "webhooks"], (query) =>
    api.GET("/v1/webhooks", { params: { query } }),
  );
  return (
    <Definitions
      kind={WEBHOOK}
      read={webhooks}
      // The rest of an address can be a credential.
      columns={{
        host: ({ url }) => new URL(url).host,
        events: ({ types }) => types.join(", "),
        state: ({ enabled }) => (enabled === false ? "Off" : "On"),
      }}
    />
  );
}
