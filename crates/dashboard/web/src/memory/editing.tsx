// Making, changing and deleting a note.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api, Refusal } from "../api/client";
import type { Note } from "../api/types";
import { go, vary } from "../place";
import { Prompt } from "../ui/Action";
import { Dialog } from "../ui/Dialog";
import { Field, Form } from "../ui/Form";
import { linkTo, type NoteName, paramsOf } from "./shelves";

const guarded = (note: Note) => ({ params: paramsOf(note), headers: { "If-Match": `"${note.version}"` } });

async function exists(name: NoteName): Promise<boolean> {
  try {
    await api.GET("/v1/memory/{key}", { params: paramsOf(name) });
    return true;
  } catch (error) {
    if (error instanceof Refusal && error.status === 404) return false;
    throw error;
  }
}

function Content({ text }: { text?: string }): JSX.Element {
  return (
    <Field label="Content">
      <textarea name="content" class="lines" rows={14} defaultValue={text} />
    </Field>
  );
}

export function NewNote({ shelf }: { shelf: string }): JSX.Element {
  async function save({ key = "", content = "" }: Record<string, string>): Promise<void> {
    const name = { shelf, key: key.trim() };
    if (await exists(name)) throw new Error(`${name.key} exists already.`);
    await api.PUT("/v1/memory/{key}", { params: paramsOf(name), body: { content } });
    go(linkTo(name));
  }
  return (
    <Prompt label="New note" title="New note" submit="Save" tone="primary" send={save}>
      <Field label="Key" hint="A name or a path, such as deploys/rollback.">
        <input
          name="key"
          required
          pattern=".*[^. ].*"
          defaultValue={shelf.startsWith("squad:") ? "wiki/" : ""}
        />
      </Field>
      <Content />
    </Prompt>
  );
}

export function EditNote({ note }: { note: Note }): JSX.Element {
  // It stands still, so that its version guards against overwriting somebody's change.
  const [opened, setOpened] = useState<Note>();
  const close = (): void => setOpened(undefined);
  return (
    <>
      <button type="button" onClick={() => setOpened(note)}>
        Edit
      </button>
      {opened && (
        <Dialog title={opened.key} onClose={close}>
          <Form
            submit="Save"
            send={({ content = "" }) =>
              api.PUT("/v1/memory/{key}", { ...guarded(opened), body: { content } }).then(close)
            }
          >
            <Content text={opened.content} />
          </Form>
        </Dialog>
      )}
    </>
  );
}

export function DeleteNote({ note }: { note: Note }): JSX.Element {
  async function remove(): Promise<void> {
    await api.DELETE("/v1/memory/{key}", guarded(note));
    vary({ key: "", version: "" });
  }
  return (
    <Prompt label="Delete" title={`Delete ${note.key}?`} tone="danger" send={remove}>
      <p>None of its versions can be brought back.</p>
    </Prompt>
  );
}
