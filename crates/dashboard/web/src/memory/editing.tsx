// Making, changing and deleting a note.

import type { JSX } from "preact";
import { api, asNew, ONLY_IF_NEW } from "../api/client";
import type { Note } from "../api/types";
import { go, vary } from "../place";
import { DocumentForm, type Edit } from "../settings/DocumentForm";
import type { FieldOf } from "../settings/fields";
import { Prompt } from "../ui/Action";
import { Opener } from "../ui/Dialog";
import { Field } from "../ui/Form";
import { linkTo, paramsOf } from "./shelves";

const CONTENT: FieldOf[] = [{ path: "content", label: "Content", kind: "prose" }];

export function NewNote({ shelf }: { shelf: string }): JSX.Element {
  async function save({ key = "", content = "" }: Record<string, string>): Promise<void> {
    const name = { shelf, key: key.trim() };
    await asNew(
      name.key,
      api.PUT("/v1/memory/{key}", { params: { ...paramsOf(name), header: ONLY_IF_NEW }, body: { content } }),
    );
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
      <Field label="Content">
        <textarea name="content" rows={8} />
      </Field>
    </Prompt>
  );
}

export function EditNote({ note }: { note: Note }): JSX.Element {
  const params = paramsOf(note);

  async function save({ whole, header }: Edit): Promise<void> {
    await api.PUT("/v1/memory/{key}", {
      params: { ...params, header },
      body: { content: String(whole.content ?? "") },
    });
  }

  return (
    <Opener label="Edit" title={note.key}>
      {(close) => (
        <DocumentForm
          document={note}
          fields={CONTENT}
          latest={() => api.GET("/v1/memory/{key}", { params })}
          save={(edit) => save(edit).then(close)}
          submit="Save"
        />
      )}
    </Opener>
  );
}

export function DeleteNote({ note }: { note: Note }): JSX.Element {
  async function remove(): Promise<void> {
    await api.DELETE("/v1/memory/{key}", {
      params: paramsOf(note),
      headers: { "If-Match": `"${note.version}"` },
    });
    vary({ key: "", version: "" });
  }

  return (
    <Prompt label="Delete" title={`Delete ${note.key}?`} tone="danger" subject={note} send={remove}>
      <p>None of its versions can be brought back.</p>
    </Prompt>
  );
}
