import { useMutation } from "@tanstack/preact-query";
import type { ComponentChildren, JSX } from "preact";
import { useRef } from "preact/hooks";
import { isFinal, randomText } from "../api/client";
import { Notice } from "./Notice";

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
  const key = useRef<string>();
  const { mutate, reset, isPending, isSuccess, error } = useMutation({
    mutationFn(form: HTMLFormElement) {
      key.current ??= randomText();
      const values = Object.fromEntries(
        [...new FormData(form)].map(([name, value]) => [name, String(value)]),
      );
      return send(values, { header: { "Idempotency-Key": key.current }, form });
    },
    onSettled(_, error) {
      if (!error || isFinal(error)) key.current = undefined;
    },
  });

  return (
    <form
      class="stack"
      onInput={(event) => {
        key.current = undefined;
        if (isSuccess) reset();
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
      <fieldset class="stack" disabled={!submit}>
        {children}
      </fieldset>
      {error && <Notice tone="bad">{error.message}</Notice>}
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
  children: ComponentChildren;
}

export function Field({ label, hint, children }: FieldProps): JSX.Element {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is the child
    <label class="field">
      <span>{label}</span>
      {children}
      {hint && <small>{hint}</small>}
    </label>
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
