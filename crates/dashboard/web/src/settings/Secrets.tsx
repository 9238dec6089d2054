import type { JSX } from "preact";
import { api } from "../api/client";
import { useSecrets } from "../api/configuration";
import type { Schemas } from "../api/types";
import { Prompt } from "../ui/Action";
import { Field, lines } from "../ui/Form";
import { Table } from "../ui/Table";

export function Secrets(): JSX.Element {
  const secrets = useSecrets();
  return (
    <>
      <p class="quiet">A secret is stored encrypted, and can never be read again.</p>
      <Table
        read={secrets}
        id={(secret) => secret.name}
        empty="There is no secret yet."
        columns={{
          name: ({ name }) => <code>{name}</code>,
          hosts: ({ hosts }) => hosts.join(", "),
          change: (secret) => (
            <div class="row">
              <Store secret={secret} />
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
        <Store taken={secrets.data?.map((secret) => secret.name)} />
      </div>
    </>
  );
}

function Store({ secret, taken }: { secret?: Schemas["SecretView"]; taken?: string[] }): JSX.Element {
  async function store({ name = "", value = "", hosts }: Record<string, string>): Promise<void> {
    if (taken?.includes(name)) throw new Error(`${name} exists already.`);
    await api.PUT("/v1/secrets/{name}", {
      params: { path: { name } },
      body: { value: value.trim(), hosts: lines(hosts) },
    });
  }
  const label = secret ? "Replace" : "New secret";
  return (
    <Prompt
      label={label}
      title={secret?.name ?? label}
      submit="Store"
      tone={secret ? undefined : "primary"}
      send={store}
    >
      <Field label="Name">
        <input name="name" required readOnly={!!secret} defaultValue={secret?.name} />
      </Field>
      {/* A password field would drop the line ends of a private key. */}
      <Field label="Value">
        <textarea name="value" class="lines masked" rows={2} required autocomplete="off" spellcheck={false} />
      </Field>
      <Field label="Hosts" hint="One a line. An agent's requests carry it only to these.">
        <textarea name="hosts" class="lines" rows={2} defaultValue={secret?.hosts.join("\n")} />
      </Field>
    </Prompt>
  );
}
