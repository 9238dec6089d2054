import { useMutation } from "@tanstack/preact-query";
import type { ComponentChildren, JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { isFinal, randomText } from "../api/client";
import { Conflict } from "./Conflict";
import { discard, keysIn, sending, useDraft } from "./drafts";
import { type Fault, FieldFault, FormFault, faultIn, Refused } from "./refusals";

export interface Submission {
  /** For a POST, so that sending it again after a lost answer does nothing twice. */
  header: { "Idempotency-Key": string };
  form: HTMLFormElement;
}

interface Props {
  /** The button's text. Without it the form is only to be read. */
  submit?: string | false;
  tone?: "primary" | "danger";
  /** Said after it has gone well. */
  done?: string;
  send(values: Record<string, string>, submission: Submission): Promise<unknown>;
  onInput?(form: HTMLFormElement): void;
  children?: ComponentChildren;
}

export function Form({ submit, tone = "primary", done, send, onInput, children }: Props): JSX.Element {
  const [isRestored, setRestored] = useState(false);
  const [fault, setFault] = useState<Fault>();
  const key = useRef<string>();
  const outdated = useRef<string[]>([]);
  const { mutate, reset, isPending, isSuccess, error } = useMutation({
    async mutationFn(form: HTMLFormElement) {
      const changed = outdated.current.splice(0);
      if (changed.length) throw new Conflict(changed, String(submit));
      key.current ??= randomText();
      const values = Object.fromEntries(
        [...new FormData(form)].map(([name, value]) => [name, String(value)]),
      );
      const header = { "Idempotency-Key": key.current };
      return sending(keysIn(form), () => send(values, { header, form }));
    },
    onSettled(_, error, form) {
      if (!error || isFinal(error)) key.current = undefined;
      if (!error) setRestored(false);
      const found = faultIn(form, error);
      found?.control.closest("details")?.setAttribute("open", "");
      found?.control.scrollIntoView({ block: "center" });
      found?.control.focus();
      setFault(found);
    },
  });

  return (
    <form
      class="stack"
      onInput={(event) => {
        key.current = undefined;
        if (event instanceof CustomEvent) setRestored(true);
        if (event instanceof CustomEvent && event.detail) outdated.current.push(event.detail);
        if (isSuccess || (error && (!fault || fault.control.contains(event.target as Node)))) reset();
        onInput?.(event.currentTarget);
      }}
      onKeyDown={(event) => {
        if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.requestSubmit();
      }}
      onSubmit={(event) => {
        event.preventDefault();
        if (!isPending) mutate(event.currentTarget);
      }}
    >
      {isRestored && (
        <p class="quiet">
          This has what you typed and did not send.{" "}
          <button
            type="button"
            class="link slight"
            onClick={({ currentTarget }) => {
              if (currentTarget.form) discard(currentTarget.form);
              outdated.current = [];
              setRestored(false);
            }}
          >
            Discard that
          </button>
        </p>
      )}
      <fieldset class="stack" disabled={!submit}>
        <FormFault.Provider value={error ? fault : undefined}>{children}</FormFault.Provider>
      </fieldset>
      {!fault && <Refused error={error} forget={reset} />}
      {submit && (
        <div class="row">
          <button type="submit" class={tone} aria-busy={isPending}>
            {submit}
          </button>
          {done && <output class="quiet">{isSuccess && done}</output>}
        </div>
      )}
    </form>
  );
}

interface FieldProps {
  label: string;
  hint?: string;
  /** Its text comes from its owner's state, so no draft is kept. */
  isControlled?: boolean;
  children: ComponentChildren;
}

export function Field({ label, hint, isControlled, children }: FieldProps): JSX.Element {
  const field = useRef<HTMLLabelElement>(null);
  useDraft(field, isControlled ? undefined : label);
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is the child
    <label ref={field} class="field">
      <span>{label}</span>
      {children}
      <FieldFault within={field} />
      {hint && <small>{hint}</small>}
    </label>
  );
}

interface TickProps {
  name: string;
  /** Of one among several of that name. */
  value?: string;
  isOn?: boolean;
  isWide?: boolean;
  children: ComponentChildren;
}

export function Tick({ name, value, isOn, isWide, children }: TickProps): JSX.Element {
  const box = useRef<HTMLInputElement>(null);
  useDraft(box, value ? `${name}: ${value}` : name);
  return (
    <label class={isWide ? "tick across" : "tick"}>
      <input ref={box} type="checkbox" name={name} value={value ?? "on"} defaultChecked={isOn} /> {children}
    </label>
  );
}

interface GroupProps extends FieldProps {
  name: string;
}

/** Several controls that make one field. */
export function Group({ name, label, hint, children }: GroupProps): JSX.Element {
  const group = useRef<HTMLFieldSetElement>(null);
  return (
    <fieldset ref={group} name={name} class="across stack tight">
      <legend>{label}</legend>
      {hint && <small>{hint}</small>}
      {children}
      <FieldFault within={group} />
    </fieldset>
  );
}

interface OptionsProps {
  of: readonly string[] | undefined;
  chosen?: unknown;
  name?: (value: string) => string;
}

export function Options({ of = [], chosen, name = String }: OptionsProps): JSX.Element {
  return (
    <>
      {of.map((value) => (
        <option key={value} value={value} selected={value === chosen}>
          {name(value)}
        </option>
      ))}
    </>
  );
}

export function lines(text = ""): string[] {
  return text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
}
