// Agents, repositories, sources and the like are all named documents, and are listed and edited alike.

import type { ComponentChildren, JSX } from "preact";
import type { Answer } from "../api/client";
import { asNew, ONLY_IF_NEW } from "../api/client";
import type { Read } from "../api/reads";
import { useSnapshot } from "../api/reads";
import type { Schemas } from "../api/types";
import { useMay } from "../me";
import { usePlace, varied, vary } from "../place";
import { Prompt } from "../ui/Action";
import { Dialog } from "../ui/Dialog";
import { Field } from "../ui/Form";
import { Loaded } from "../ui/Loaded";
import { Table } from "../ui/Table";
import { DocumentForm, type Edit } from "./DocumentForm";
import { useDescribed } from "./described";
import { type FieldOf, type Json, patched } from "./fields";

export interface Kind<T> {
  noun: string;
  /** What a name may look like. */
  example: string;
  nameOf(item: T): string;
  fields: FieldOf[];
  /** Its other fields follow those, in folds. */
  schema?: keyof Schemas;
  /** By heading, the paths in each fold but the last. */
  folds?: Record<string, RegExp>;
  /** What a new one starts from. */
  blank: Json;
  /** Fields of the answer that are no part of the definition. */
  derived: string[];
  get(name: string): Answer<T>;
  put(
    name: string,
    document: Json,
    header: { "If-Match"?: string; "If-None-Match"?: string },
  ): Promise<unknown>;
  delete(name: string): Promise<unknown>;
  /** Shown above the form of one that exists. */
  about?(item: T): ComponentChildren;
  /** Shown below the fields, from what they hold at the moment. */
  guide?(draft: Json, name: string): ComponentChildren;
  /** Whether that says nothing of a new one. */
  closesOnceMade?: boolean;
}

interface Props<T> {
  kind: Kind<T>;
  read: Read<T[]>;
  columns: Record<string, (item: NoInfer<T>) => ComponentChildren>;
}

export function Definitions<T extends object>({ kind, read, columns }: Props<T>): JSX.Element {
  const { query } = usePlace();
  const isAdmin = useMay("admin");
  const name = query.get("open");
  const close = (): void => vary({ open: "", new: "" });
  const link = (item: T): JSX.Element => (
    <a href={varied({ open: kind.nameOf(item) })}>{kind.nameOf(item)}</a>
  );
  const removal = (item: T): JSX.Element => (
    <Prompt
      label="Delete"
      title={`Delete ${kind.nameOf(item)}?`}
      tone="danger"
      subject={item}
      send={() => kind.delete(kind.nameOf(item))}
    >
      <p>The {kind.noun}'s definition cannot be brought back.</p>
    </Prompt>
  );
  return (
    <>
      <Table
        read={read}
        id={kind.nameOf}
        empty={`There is no ${kind.noun} yet.`}
        columns={{ name: link, ...columns, ...(isAdmin && { remove: removal }) }}
      />
      {isAdmin && (
        <div>
          <a class="button primary" href={varied({ new: kind.noun })}>
            New {kind.noun}
          </a>
        </div>
      )}
      {name && (
        <Dialog key={name} title={name} onClose={close}>
          <Existing kind={kind} name={name} onSaved={close} />
        </Dialog>
      )}
      {isAdmin && query.has("new") && (
        <Dialog title={`New ${kind.noun}`} onClose={close}>
          <Editor
            kind={kind}
            document={kind.blank}
            save={async ({ whole, values }) => {
              const name = values["its-name"]?.trim() ?? "";
              await asNew(name, kind.put(name, whole, ONLY_IF_NEW));
              vary({ new: "", open: kind.about && !kind.closesOnceMade ? name : "" });
            }}
          >
            <Field label="Name">
              <input name="its-name" required pattern=".*[^. ].*" placeholder={kind.example} />
            </Field>
          </Editor>
        </Dialog>
      )}
    </>
  );
}

function Existing<T extends object>({
  kind,
  name,
  onSaved,
}: {
  kind: Kind<T>;
  name: string;
  onSaved(): void;
}): JSX.Element {
  const underived = Object.fromEntries(kind.derived.map((field) => [field, null]));
  return (
    <Loaded read={useSnapshot([kind.noun, name], () => kind.get(name))}>
      {(item) => (
        <>
          {kind.about?.(item)}
          <Editor
            kind={kind}
            name={name}
            document={item as Json}
            save={({ whole, header }) => kind.put(name, patched(whole, underived), header).then(onSaved)}
          />
        </>
      )}
    </Loaded>
  );
}

interface EditorProps<T> {
  kind: Kind<T>;
  /** Of one that exists. */
  name?: string;
  document: Json;
  save(edit: Edit): Promise<unknown>;
  children?: ComponentChildren;
}

function Editor<T extends object>({ kind, name, ...form }: EditorProps<T>): JSX.Element {
  const foldOf = (path: string): string =>
    Object.entries(kind.folds ?? {}).find(([, paths]) => paths.test(path))?.[0] ?? "More fields";
  const others = useDescribed(kind.schema, kind.fields).map((field) => ({
    ...field,
    fold: foldOf(field.path),
  }));
  return (
    <DocumentForm
      {...form}
      fields={[...kind.fields, ...others]}
      latest={name ? () => kind.get(name) : undefined}
      submit={useMay("admin") && "Save"}
      guide={(draft, values) => kind.guide?.(draft, name ?? String(values.get("its-name") ?? "").trim())}
    />
  );
}
