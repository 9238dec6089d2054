// Agents, repositories, sources and MCP servers are all named documents, and are listed and edited alike.

import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { parse, stringify } from "yaml";
import type { Answer } from "../api/client";
import type { Read } from "../api/reads";
import { useSnapshot } from "../api/reads";
import { useMay } from "../me";
import { usePlace, varied, vary } from "../place";
import { Prompt } from "../ui/Action";
import { Dialog } from "../ui/Dialog";
import { Field, Form, type Submission } from "../ui/Form";
import { Loaded } from "../ui/Loaded";
import { Table } from "../ui/Table";
import { changesIn, type FieldOf, type Json, patched } from "./fields";
import { Inputs } from "./Inputs";

export interface Kind<T> {
  noun: string;
  /** What a name may look like. */
  example: string;
  nameOf(item: T): string;
  fields: FieldOf[];
  /** What a new one starts from. */
  blank: Json;
  /** Fields of the answer that are no part of the definition. */
  derived: string[];
  get(name: string): Answer<T>;
  put(name: string, document: Json, header: { "If-Match"?: string }): Promise<unknown>;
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
            save={async (document, name = "") => {
              if (read.data?.map(kind.nameOf).includes(name)) throw new Error(`${name} exists already.`);
              await kind.put(name, document, {});
              vary({ new: "", open: kind.about && !kind.closesOnceMade ? name : "" });
            }}
          >
            <Field label="Name">
              <input name="its-name" required placeholder={kind.example} />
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
  return (
    <Loaded read={useSnapshot([kind.noun, name], () => kind.get(name))}>
      {({ data, version }) => (
        <>
          {kind.about?.(data)}
          <Editor
            kind={kind}
            name={name}
            document={patched(data, Object.fromEntries(kind.derived.map((field) => [field, null])))}
            save={(document) => kind.put(name, document, { "If-Match": version }).then(onSaved)}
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
  save(document: Json, name?: string): Promise<unknown>;
  children?: ComponentChildren;
}

/** The form has the usual fields, and keeps the others. YAML has them all. */
function Editor<T>({ kind, name = "", document, save, children }: EditorProps<T>): JSX.Element {
  const [yaml, setYaml] = useState<string>();
  const isAdmin = useMay("admin");
  const [draft, setDraft] = useState({ document, name });
  function inForm(form: HTMLFormElement | null): Json {
    const whole = patched(document, form ? changesIn(form, kind.fields, document) : {});
    const unfit = kind.fields.filter((field) => field.applies?.(whole) === false);
    return patched(whole, Object.fromEntries(unfit.map((field) => [field.path, null])));
  }
  function follow(form: HTMLFormElement): void {
    setDraft({ document: inForm(form), name: String(new FormData(form).get("its-name") ?? name).trim() });
  }
  const fields = kind.fields.filter((field) => field.applies?.(draft.document) ?? true);
  const send = async (values: Record<string, string>, { form }: Submission): Promise<unknown> =>
    save(yaml === undefined ? inForm(form) : parse(values.yaml ?? ""), values["its-name"]?.trim());
  return (
    <Form submit={isAdmin && "Save"} send={send} onInput={follow}>
      {children}
      {yaml === undefined ? (
        <>
          <Inputs fields={fields} document={document} />
          {kind.guide?.(draft.document, draft.name)}
          {isAdmin && (
            <button
              type="button"
              class="link"
              onClick={(event) => setYaml(stringify(inForm(event.currentTarget.form)))}
            >
              Edit every field, as YAML
            </button>
          )}
        </>
      ) : (
        <Field label="YAML" hint="The API reference lists the fields.">
          <textarea name="yaml" class="lines" rows={18} spellcheck={false} defaultValue={yaml} />
        </Field>
      )}
    </Form>
  );
}
