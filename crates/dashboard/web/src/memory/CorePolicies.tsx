import type { JSX } from "preact";
import { api } from "../api/client";
import { useAll } from "../api/reads";
import type { Schemas } from "../api/types";
import { Definitions, type Kind } from "../settings/Definitions";

const POLICY: Kind<Schemas["PolicyView"]> = {
  noun: "policy",
  example: "no-friday-deploys",
  nameOf: (policy) => policy.id,
  blank: {},
  derived: ["id"],
  fields: [{ path: "text", label: "Text", kind: "prose", required: true }],
  get: (id) => api.GET("/v1/policies/{id}", { params: { path: { id } } }),
  put: (id, policy, header) =>
    api.PUT("/v1/policies/{id}", { params: { path: { id }, header }, body: policy as Schemas["CorePolicy"] }),
  delete: (id) => api.DELETE("/v1/policies/{id}", { params: { path: { id } } }),
};

export function CorePolicies(): JSX.Element {
  const policies = useAll(["configuration", "policies"], (query) =>
    api.GET("/v1/policies", { params: { query } }),
  );
  return (
    <>
      <p class="quiet">Each is in every agent's prompt. Only an admin writes one.</p>
      <Definitions
        kind={POLICY}
        read={policies}
        columns={{ text: ({ text }) => <span class="detail">{text}</span> }}
      />
    </>
  );
}
