import type { JSX } from "preact";
import { api } from "../api/client";
import { useAll } from "../api/reads";
import type { Schemas } from "../api/types";
import { Definitions, type Kind } from "./Definitions";

const PROVIDER: Kind<Schemas["ProviderView"]> = {
  noun: "provider",
  example: "our-gateway",
  nameOf: ({ id }) => id,
  blank: {},
  derived: ["id"],
  schema: "Provider",
  folds: { "Models and their prices": /^models/ },
  fields: [
    { path: "protocol", label: "Protocol", of: "Protocol", required: true },
    { path: "base_url", label: "Address", required: true },
    { path: "api_key_secret", label: "Key", hint: "The name of a secret." },
  ],
  get: (id) => api.GET("/v1/providers/{id}", { params: { path: { id } } }),
  put: (id, provider, header) =>
    api.PUT("/v1/providers/{id}", {
      params: { path: { id }, header },
      body: provider as Schemas["Provider"],
    }),
  delete: (id) => api.DELETE("/v1/providers/{id}", { params: { path: { id } } }),
};

export function Providers(): JSX.Element {
  const providers = useAll(["configuration", "providers"], (query) =>
    api.GET("/v1/providers", { params: { query } }),
  );
  return (
    <>
      <p class="quiet">
        The tenant's own, beside the operator's. Choose their models under{" "}
        <a href="#/settings/models">Models</a>.
      </p>
      <Definitions
        kind={PROVIDER}
        read={providers}
        columns={{ protocol: ({ protocol }) => protocol, address: ({ base_url }) => base_url }}
      />
    </>
  );
}
