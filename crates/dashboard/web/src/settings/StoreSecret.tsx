import type { JSX } from "preact";
import { api, asNew, ONLY_IF_NEW } from "../api/client";
import type { Schemas } from "../api/types";
import { Prompt } from "../ui/Action";
import { Field, lines, Tick } from "../ui/Form";

interface Props {
  label: string;
  /** What is known of it. Without this, it is a new one that the person names. */
  secret?: Partial<Schemas["SecretView"]>;
}

export function StoreSecret({ label, secret }: Props): JSX.Element {
  async function store({ name = "", value = "", hosts, plain }: Record<string, string>): Promise<void> {
    const params = { path: { name }, header: secret ? {} : ONLY_IF_NEW };
    await asNew(
      name,
      api.PUT("/v1/secrets/{name}", {
        params,
        body: { value: value.trim(), hosts: lines(hosts), plain: !!plain },
      }),
    );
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
        <input name="name" required pattern=".*[^. ].*" readOnly={!!secret} defaultValue={secret?.name} />
      </Field>
      {/* A password field would drop the line ends of a private key. */}
      <Field label="Value">
        <textarea name="value" class="lines masked" rows={2} required autocomplete="off" spellcheck={false} />
      </Field>
      <Field label="Hosts" hint="One a line. An agent's requests carry it only to these.">
        <textarea name="hosts" class="lines" rows={2} defaultValue={secret?.hosts?.join("\n")} />
      </Field>
      <Tick name="plain" isOn={secret?.plain}>
        Plain: it is no secret, and agents may read it
      </Tick>
    </Prompt>
  );
}
