import type { JSX } from "preact";
import { api, body } from "../api/client";
import { useMay } from "../me";
import { go } from "../place";
import { Action } from "../ui/Action";
import { Opener } from "../ui/Dialog";
import { Field, Form } from "../ui/Form";
import { download, edited, store } from "../workflows/file";

export function Export({ id }: { id: string }): JSX.Element {
  const isAdmin = useMay("admin");
  const workflow = `chat-${id.slice(-12)}`;
  const exported = (): Promise<string> =>
    body(api.POST("/v1/sessions/{id}/export", { params: { path: { id } }, parseAs: "text" }));
  async function save(values: Record<string, string>): Promise<void> {
    const [name, source] = [values["its-name"]?.trim() ?? "", await exported()];
    await store(
      name,
      name === workflow ? source : edited(source, (file) => file.setIn(["workflow", "id"], name)),
    );
    go(`#/workflows/${name}`);
  }
  return (
    <Opener label="Export" title="Export as a workflow">
      {() => (
        <>
          <p>
            Each completed turn becomes a node of a workflow, which runs unchanged.
            {!isAdmin && " An admin can store the file."}
          </p>
          <div class="row">
            <Action tone="primary" run={async () => download(workflow, await exported())}>
              Download the YAML
            </Action>
          </div>
          {isAdmin && (
            <Form submit="Save as a workflow" send={save}>
              <Field label="Its id">
                <input name="its-name" required defaultValue={workflow} />
              </Field>
            </Form>
          )}
        </>
      )}
    </Opener>
  );
}
