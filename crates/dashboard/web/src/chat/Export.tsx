import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api, body } from "../api/client";
import { useMay } from "../me";
import { go } from "../place";
import { Action } from "../ui/Action";
import { Dialog } from "../ui/Dialog";
import { download, store } from "../workflows/file";

export function Export({ id }: { id: string }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const isAdmin = useMay("admin");
  const workflow = `chat-${id.slice(-12)}`;
  const exported = (): Promise<string> =>
    body(api.POST("/v1/sessions/{id}/export", { params: { path: { id } }, parseAs: "text" }));
  async function save(): Promise<void> {
    await store(workflow, await exported());
    go(`#/workflows/${workflow}`);
  }
  return (
    <>
      <button type="button" onClick={() => setOpen(true)}>
        Export
      </button>
      {isOpen && (
        <Dialog title="Export as a workflow" onClose={() => setOpen(false)}>
          <p>
            Each completed turn becomes a node of the workflow <code>{workflow}</code>, which runs unchanged.
            {!isAdmin && " An admin can store the file."}
          </p>
          <div class="row">
            <Action tone="primary" run={async () => download(workflow, await exported())}>
              Download the YAML
            </Action>
            {isAdmin && <Action run={save}>Save as a workflow</Action>}
          </div>
        </Dialog>
      )}
    </>
  );
}
