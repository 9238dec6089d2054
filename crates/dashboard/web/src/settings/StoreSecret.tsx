import type { JSX } from "preact";
import { api } from "../api/client";
import type { Schemas } from "../api/types";
import { Prompt } from "../ui/Action";
import { Field, lines } from "../ui/Form";

interface Props {
  label: string;
  /** What is known of it. Without this, it is a new one that the person names. */
  secret?: Partial<Schemas["SecretView"]>;
  taken?: string[];
}

export function StoreSecret({ label, secret, taken }: Props): JSX.Element {
  async function store({ name = "", value = "", hosts, plain }: Record<string, string>): Promise<void> {
    if (taken?.includes(name)) throw new Error(`${name} exists already.`);
    await api.PUT("/v1/secrets/{name}", {
      params: { path: { name } },
      body: { value: value.trim(), hosts: lines(hosts), plain: !!plain },
    });
  }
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
        <textarea name="hosts" class="lines" rows={2} defaultValue={secret?.hosts?.join("\n")} />
      </Field>
      <label class="tick">
        <input type="checkbox" name="plain" defaultChecked={secret?.plain} /> Plain: it is no secret, and
        agents may read it
      </label>
    </Prompt>
  );
}
