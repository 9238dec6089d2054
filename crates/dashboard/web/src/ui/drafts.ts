// What a person has typed and not sent is kept in the tab, whatever closes its form or ends their sign-in.

import { createContext, type RefObject } from "preact";
import { useContext, useLayoutEffect } from "preact/hooks";
import { MeContext } from "../me";

type Control = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

/** A secret's value is never kept. */
const KEPT = "textarea:not(.masked), form select, form input:not([type=password], [type=file], [readonly])";

interface Stored {
  text: string;
  /** What its control had before. */
  was: string;
}

/** What the fields within it are about. Without one, they are about the page. */
export const DraftScope = createContext<string | undefined>(undefined);

function usePrefix(scope?: string): string {
  const [me, around] = [useContext(MeContext), useContext(DraftScope)];
  return `draft\n${me?.tenant}\n${me?.actor.id}\n${scope ?? around ?? location.hash.split("?")[0]}\n`;
}

function keep(key: string, stored: string | null): void {
  try {
    if (stored === null) sessionStorage.removeItem(key);
    else sessionStorage.setItem(key, stored);
  } catch {
    // A text that is too large for the browser's storage is still in its field.
  }
}

const isTick = (control: Control): control is HTMLInputElement => control.type === "checkbox";
const textIn = (control: Control): string => (isTick(control) ? String(control.checked) : control.value);

/** As if a person had entered it, unless `event` says otherwise. */
export function enter(control: Control, text: string, event = new Event("input", { bubbles: true })): void {
  if (isTick(control)) control.checked = text === "true";
  else control.value = text;
  control.dispatchEvent(event);
  control.dispatchEvent(new Event("change"));
}

/**
 * For a control, or an element around one. What is put back comes with a custom `input` event,
 * whose `detail` is the name if the control has been given another value since.
 */
export function useDraft(ref: RefObject<HTMLElement>, name: string | undefined): void {
  const key = usePrefix() + name;
  useLayoutEffect(() => {
    const control = ref.current?.closest<Control>(KEPT) ?? ref.current?.querySelector<Control>(KEPT);
    if (!control || !name) return;
    const now = textIn(control);
    const { text, was }: Stored = JSON.parse(sessionStorage.getItem(key) ?? "null") ?? {
      text: now,
      was: now,
    };
    const note = (): void =>
      keep(key, textIn(control) === now ? null : JSON.stringify({ text: textIn(control), was }));
    const isList = control instanceof HTMLSelectElement;
    Object.assign(control.dataset, { draft: key, was: now });
    control.addEventListener("input", note);
    if (text === now) keep(key, null);
    else if (!isList || [...control.options].some(({ value }) => value === text)) {
      // A list is empty until its choices have come.
      const hasChanged = was !== now && !(isList && !was);
      enter(control, text, new CustomEvent("input", { bubbles: true, detail: hasChanged && name }));
    }
    return () => control.removeEventListener("input", note);
  }, [ref, name, key]);
}

export interface Draft {
  key: string;
  name: string;
  text: string;
}

/** Of a scope, by default this one, also those whose fields are not drawn. */
export function useDrafts(scope?: string): () => Draft[] {
  const prefix = usePrefix(scope);
  return () =>
    Object.entries<string>(sessionStorage)
      .filter(([key]) => key.startsWith(prefix))
      .map(([key, stored]) => ({
        key,
        name: key.slice(prefix.length),
        text: (JSON.parse(stored) as Stored).text,
      }))
      .sort((one, other) => one.name.localeCompare(other.name, "en", { numeric: true }));
}

const controlsIn = (form: Element): Control[] => [...form.querySelectorAll<Control>("[data-draft]")];

export function keysIn(form: Element): string[] {
  return controlsIn(form).flatMap((control) => control.dataset.draft ?? []);
}

/** They are forgotten first, since sending may draw their fields afresh, and come back if it fails. */
export async function sending<T>(keys: string[], send: () => Promise<T>): Promise<T> {
  const typed = keys.map((key) => [key, sessionStorage.getItem(key)] as const);
  for (const key of keys) keep(key, null);
  try {
    return await send();
  } catch (error) {
    for (const [key, text] of typed) keep(key, sessionStorage.getItem(key) ?? text);
    throw error;
  }
}

export function discard(form: Element): void {
  for (const control of controlsIn(form)) enter(control, control.dataset.was ?? "");
}
