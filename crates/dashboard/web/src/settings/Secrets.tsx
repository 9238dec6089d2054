import type { JSX } from "preact";
import { api } from "../api/client";
import { useSecrets } from "../api/configuration";
import { Prompt } from "../ui/Action";
import { Badge } from "../ui/Badge";
import { Table } from "../ui/Table";
import { StoreSecret } from "./StoreSecret";

export function Secrets(): JSX.Element {
  const secrets = useSecrets();
  return (
    <>
      <p class="quiet">
        A secret is stored encrypted, and can never be read again. Agents can read a plain entry.
      </p>
      <Table
        read={secrets}
        id={(secret) => secret.name}
        empty="There is no secret yet."
        columns={{
          name: ({ name, plain }) => (
            <>
              <code>{name}</code> {plain && <Badge of="plain" />}
            </>
          ),
          hosts: ({ hosts }) => hosts.join(", "),
          change: (secret) => (
            <div class="row">
              <StoreSecret label="Replace" secret={secret} />
              <Prompt
                label="Delete"
                title={`Delete ${secret.name}?`}
                tone="danger"
                send={() => api.DELETE("/v1/secrets/{name}", { params: { path: { name: secret.name } } })}
              >
                <p>Its value cannot be brought back.</p>
              </Prompt>
            </div>
          ),
        }}
      />
      <div>
        <StoreSecret label="New secret" />
      </div>
    </>
  );
}
