// The one form for whatever others may edit too. It sends only what was changed, on top of the latest version.

import type { ComponentChildren, JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { type Answer, ifUnchanged } from "../api/client";
import { Conflict } from "../ui/Conflict";
import { Form, type Submission } from "../ui/Form";
import {
  changesIn,
  type FieldOf,
  isSame,
  type Json,
  patched,
  touchedIn,
  valueAt,
  withJsonAsTyped,
} from "./fields";
import { Inputs } from "./Inputs";

export interface Edit {
  patch: Json;
  /** The latest version, with the patch. */
  whole: Json;
  header: { "If-Match"?: string };
  values: Record<string, string>;
}

interface Props {
  document: Json;
  fields: FieldOf[];
  /** Without it, there is no version but `document`. */
  latest?(): Answer<object>;
  save(edit: Edit): Promise<unknown>;
  submit: string | false;
  done?: string;
  /** Shown below the fields, from what they hold at the moment. */
  guide?(draft: Json, values: FormData): ComponentChildren;
  children?: ComponentChildren;
}

export function DocumentForm({
  document,
  fields,
  latest,
  save,
  submit,
  done,
  guide,
  children,
}: Props): JSX.Element {
  // It follows the document until a person starts on it.
  const [begun, setBegun] = useState<{ base: Json; draft: Json; values: FormData }>();
  const [saves, setSaves] = useState(0);
  // By path, the values of others that the person has been told of.
  const told = useRef(new Map<string, unknown>());
  const { base = document, draft = document, values = new FormData() } = begun ?? {};

  function follow(form: HTMLFormElement): void {
    const choices = fields.filter((field) => !field.rows && !field.kind);
    setBegun({ base, draft: patched(base, changesIn(form, choices, base)), values: new FormData(form) });
  }

  async function send(values: Record<string, string>, { form }: Submission): Promise<void> {
    const answer = await latest?.();
    const theirs = (answer?.data as Json | undefined) ?? base;
    const patch = changesIn(form, fields, base, theirs);
    const touched = touchedIn(form, fields, base);
    const mine = withJsonAsTyped(patched(theirs, patch), form, touched);
    const clashes = touched.filter(({ path }) => {
      const seen = told.current.has(path) ? told.current.get(path) : valueAt(base, path);
      return [seen, valueAt(mine, path)].every((side) => !isSame(side, valueAt(theirs, path)));
    });
    for (const { path } of clashes) told.current.set(path, valueAt(theirs, path));
    if (clashes.length)
      throw new Conflict(
        clashes.map(({ label }) => label),
        String(submit),
      );
    const unfit = fields.filter((field) => field.applies?.(mine) === false);
    const whole = patched(mine, Object.fromEntries(unfit.map((field) => [field.path, null])));
    await save({ patch, whole, header: ifUnchanged(answer?.response), values });
    told.current.clear();
    setBegun(undefined);
    setSaves(saves + 1);
  }

  // Its fields are drawn afresh when they have other values.
  const edition = JSON.stringify([saves, base]);
  return (
    <Form submit={submit} done={done} send={send} onInput={follow}>
      {children}
      <Inputs
        key={edition}
        fields={fields.filter((field) => field.applies?.(draft) ?? true)}
        document={base}
      />
      {guide?.(draft, values)}
    </Form>
  );
}
