import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api, body } from "../api/client";
import type { Schemas, Task } from "../api/types";
import { useMay } from "../me";
import { Action } from "../ui/Action";
import { counted } from "../ui/format";
import { Notice } from "../ui/Notice";
import { Table } from "../ui/Table";
import { ARCHIVE, linkTo, nameOf } from "./shelves";

export function Consolidation({ task: { id, output } }: { task: Task }): JSX.Element {
  const archived = Array.isArray(output) ? (output as Schemas["Archived"][]) : [];
  const [undone, setUndone] = useState<Schemas["Undone"]>();
  const isAdmin = useMay("admin");

  async function undo(): Promise<void> {
    setUndone(await body(api.POST("/v1/consolidations/{id}/undo", { params: { path: { id } } })));
  }

  return (
    <>
      <Table
        read={{ data: archived, error: null }}
        id={({ copy }) => copy}
        empty="No note has been merged or archived."
        columns={{
          note: ({ note }) => note.key,
          shelf: ({ note }) => nameOf(note.shelf),
          now: ({ note, left_version }) =>
            left_version ? <a href={linkTo(note)}>Has the others' lines</a> : "Archived",
          as_it_was: ({ copy }) => <a href={linkTo({ shelf: ARCHIVE, key: copy })}>In the archive</a>,
        }}
      />
      <div role="status">
        {undone && (
          <Notice tone="plain">
            Restored {counted(undone.restored.length, "note")}.
            {undone.left.length > 0 &&
              ` These have been changed or restored since, and stay as they are: ${undone.left.map(({ key }) => key).join(", ")}`}
          </Notice>
        )}
      </div>
      {isAdmin && archived.length > 0 && !undone && (
        <div class="row">
          <Action run={undo}>Undo</Action>
        </div>
      )}
    </>
  );
}
