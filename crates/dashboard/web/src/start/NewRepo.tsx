import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api, asNew, ONLY_IF_NEW, randomText } from "../api/client";
import { pathOf } from "../api/configuration";
import type { Schemas } from "../api/types";
import { Field, Form, Options } from "../ui/Form";
import { words } from "../ui/format";
import { NO_CHECK, startCheck } from "./Commands";

const FORGES: Record<string, Schemas["ForgeKind"]> = { "github.com": "github", "gitlab.com": "gitlab" };

/** The last two parts of its path. */
function nameAt(url: string): string {
  return url
    .replace(/(\.git)?\/*$/, "")
    .split(/[/:]/)
    .slice(-2)
    .join("/");
}

/** It is registered without commands, since the first check is what proposes them. */
export function NewRepo(): JSX.Element {
  const [forge, setForge] = useState("");

  async function register(values: Record<string, string>): Promise<void> {
    const [url, value] = [values.url?.trim() ?? "", values.token?.trim()];
    const name = nameAt(url);
    const path = pathOf(name);
    const token_secret = value
      ? `${name.toLowerCase().replace(/[^a-z0-9]+/g, "-")}-${randomText().slice(0, 4)}`
      : undefined;
    const secret = { params: { path: { name: token_secret ?? "" } } };
    if (value) await api.PUT("/v1/secrets/{name}", { ...secret, body: { value } });
    const repo = {
      url,
      verify: [NO_CHECK],
      token_secret,
      forge: forge ? { kind: forge as Schemas["ForgeKind"] } : undefined,
    };
    try {
      await asNew(
        name,
        api.PUT("/v1/repos/{owner}/{name}", { params: { path, header: ONLY_IF_NEW }, body: repo }),
      );
    } catch (error) {
      if (value) await api.DELETE("/v1/secrets/{name}", secret);
      throw error;
    }
    await startCheck(name);
  }

  return (
    <Form submit="Add the repository" send={register}>
      <Field label="URL" hint="Such as https://github.com/acme/api.">
        <input
          name="url"
          required
          onInput={({ currentTarget }) => setForge(FORGES[currentTarget.value.split("/")[2] ?? ""] ?? forge)}
        />
      </Field>
      <div class="columns">
        <Field
          label="Token"
          hint="One that may push branches and open pull requests. It is stored encrypted, and no agent sees it."
        >
          <input name="token" type="password" autocomplete="off" />
        </Field>
        <Field label="Forge">
          <select name="forge" value={forge} onChange={(event) => setForge(event.currentTarget.value)}>
            <option value="">None: only push a branch</option>
            <Options of={["github", "gitlab", "gitea"]} chosen={forge} name={words} />
          </select>
        </Field>
      </div>
    </Form>
  );
}
