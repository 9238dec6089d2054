import { useMutation } from "@tanstack/preact-query";
import type { ComponentChildren, JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { Conflict } from "./Conflict";
import { Dialog } from "./Dialog";
import { Form, type Submission } from "./Form";
import { Refused } from "./refusals";

interface Props {
  tone?: "primary" | "danger";
  run(): Promise<unknown>;
  children: ComponentChildren;
}

/** A button that sends a request at once. */
export function Action({ tone, run, children }: Props): JSX.Element {
  const { mutate, reset, isPending, error } = useMutation({ mutationFn: run });
  return (
    <>
      <button type="button" class={tone} aria-busy={isPending} onClick={() => isPending || mutate()}>
        {children}
      </button>
      <Refused error={error} forget={reset} />
    </>
  );
}

interface PromptProps {
  label: string;
  title: string;
  /** The text of the dialog's button, if it is not the label. */
  submit?: string;
  tone?: "primary" | "danger";
  /** What it acts on. If that changes while the dialog is open, the person is told first. */
  subject?: unknown;
  send(values: Record<string, string>, submission: Submission): Promise<unknown>;
  children: ComponentChildren;
}

/** A button that asks first, for details or for a second thought. */
export function Prompt({
  label,
  title,
  submit = label,
  tone,
  subject,
  send,
  children,
}: PromptProps): JSX.Element {
  const [seen, now] = [useRef<string>(), JSON.stringify(subject)];
  const [isOpen, setOpen] = useState(false);
  const close = (): void => setOpen(false);

  function open(): void {
    seen.current = now;
    setOpen(true);
  }

  async function confirm(values: Record<string, string>, submission: Submission): Promise<void> {
    const hasChanged = seen.current !== now;
    seen.current = now;
    if (hasChanged) throw new Conflict([], submit);
    await send(values, submission);
    close();
  }

  return (
    <>
      <button type="button" class={tone} onClick={open}>
        {label}
      </button>
      {isOpen && (
        <Dialog title={title} onClose={close}>
          <Form submit={submit} tone={tone} send={confirm}>
            {children}
          </Form>
        </Dialog>
      )}
    </>
  );
}
