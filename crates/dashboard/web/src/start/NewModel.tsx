import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api, randomText } from "../api/client";
import type { Schemas } from "../api/types";
import { Field, Form, Options } from "../ui/Form";

const SERVICES: Record<string, Schemas["Provider"]> = {
  Anthropic: { protocol: "anthropic", base_url: "https://api.anthropic.com" },
  OpenAI: { protocol: "openai-responses", base_url: "https://api.openai.com/v1" },
  OpenRouter: { protocol: "openai-chat", base_url: "https://openrouter.ai/api/v1" },
  Another: { protocol: "openai-chat", base_url: "" },
};

/** Stores the key, a provider of the tenant's own, and the default model. */
export function NewModel(): JSX.Element {
  const [service, setService] = useState("Anthropic");
  // What a refused try has stored, the next may replace.
  const [name] = useState(() => randomText().slice(0, 4));
  const known = SERVICES[service];

  async function save({
    key,
    default_model = "",
    base_url,
    input,
    output,
  }: Record<string, string>): Promise<void> {
    const [id, model] = [`${known?.base_url ? service.toLowerCase() : "own"}-${name}`, default_model.trim()];
    const secret = key?.trim() ? `${id}-key` : undefined;
    const prices =
      input && output
        ? { [model]: { input_usd_per_mtok: Number(input), output_usd_per_mtok: Number(output) } }
        : undefined;
    if (secret)
      await api.PUT("/v1/secrets/{name}", {
        params: { path: { name: secret } },
        body: { value: key?.trim() ?? "" },
      });
    const provider = {
      protocol: "openai-chat" as const,
      ...known,
      base_url: base_url?.trim() ?? known?.base_url ?? "",
      api_key_secret: secret,
      models: prices,
    };
    await api.PUT("/v1/providers/{id}", { params: { path: { id } }, body: provider });
    await api.PATCH("/v1/settings", { body: { default_model: { provider: id, model } } });
  }

  return (
    <Form submit="Use this model" send={save}>
      <div class="columns">
        <Field label="Service">
          <select onChange={(event) => setService(event.currentTarget.value)}>
            <Options of={Object.keys(SERVICES)} chosen={service} />
          </select>
        </Field>
        <Field label="API key" hint="It is stored encrypted.">
          <input name="key" type="password" autocomplete="off" required={!!known?.base_url} />
        </Field>
        {!known?.base_url && (
          <Field label="Address" hint="Of a server that speaks OpenAI's chat protocol, with its /v1.">
            <input name="base_url" type="url" required />
          </Field>
        )}
        <Field label="Model" hint="As the service names it.">
          <input name="default_model" required />
        </Field>
        <Field label="Input price" hint="Dollars for a million tokens. Not needed for well-known models.">
          <input name="input" type="number" min={0} step="any" />
        </Field>
        <Field label="Output price">
          <input name="output" type="number" min={0} step="any" />
        </Field>
      </div>
    </Form>
  );
}
