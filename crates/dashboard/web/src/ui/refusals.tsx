// Where the server's refusal is shown, and for how long.

import { createContext, type JSX, type RefObject } from "preact";
import { useContext, useEffect } from "preact/hooks";
import { news } from "../api/cache";
import { Refusal } from "../api/client";
import { Notice } from "./Notice";
import { Said } from "./Said";

export interface Fault {
  control: HTMLElement;
  text: string;
}

/** The API's fields whose controls have another name. */
const CONTROLS: Record<string, string> = {
  budget_usd: "budget",
  assigned_to: "agent",
  path: "its-name",
  "ticket.title": "title",
  "ticket.body": "body",
  "ticket.id": "ticket",
};

/** The control of the field at fault, or else of the nearest that holds it or lies in it. */
export function faultIn(form: HTMLFormElement, error: unknown): Fault | undefined {
  if (!(error instanceof Refusal) || !error.field) return undefined;
  const field = CONTROLS[error.field] ?? error.field;
  const isIn = (inner: string, outer: string): boolean =>
    inner.startsWith(`${outer}.`) || inner.startsWith(`${outer}[`);
  const all = [...form.querySelectorAll<HTMLInputElement>(".field > [name], fieldset[name]")];
  const text = error.message.slice(error.field.length + "``: ".length);
  const own = all.find(
    ({ name }) => name === field || name === error.field || (error.field === "path" && name === "name"),
  );
  if (own) return { control: own, text };
  const holder = all.findLast(({ name }) => isIn(field, name));
  if (holder)
    return { control: holder, text: `${field.slice(holder.name.length).replace(/^\./, "")}: ${text}` };
  const part = all.find(({ name }) => isIn(name, field));
  return part && { control: part, text };
}

export const FormFault = createContext<Fault | undefined>(undefined);

/** Says what is wrong, if that is a control of the element `within`. */
export function FieldFault({ within }: { within: RefObject<HTMLElement> }): JSX.Element | null {
  const fault = useContext(FormFault);
  if (!fault || fault.control.closest(".field, fieldset") !== within.current) return null;
  return (
    <span class="bad-text" role="alert">
      <Said text={fault.text.charAt(0).toUpperCase() + fault.text.slice(1)} />
    </span>
  );
}

/** A refusal may have come of a setting, so it goes when one changes. */
export function Refused({ error, forget }: { error: Error | null; forget(): void }): JSX.Element | null {
  useEffect(() => {
    if (!(error instanceof Refusal)) return;
    news.addEventListener("configuration", forget);
    return () => news.removeEventListener("configuration", forget);
  }, [error, forget]);
  return (
    error && (
      <Notice tone="bad">
        <Said text={error.message} />
      </Notice>
    )
  );
}
