import { useMutation } from "@tanstack/preact-query";
import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { Dialog } from "./Dialog";
import { Form, type Submission } from "./Form";
import { Notice } from "./Notice";

interface Props {
  tone?: "primary" | "danger";
  run(): Promise<unknown>;
  children: ComponentChildren;
}

/** A button that sends a request at once. */
export function Action({ tone, run, children }: Props): JSX.Element {
  const { mutate, isPending, error } = useMutation({ mutationFn: run });
  return (
    <>
      <button type="button" class={tone} aria-busy={isPending} onClick={() => isPending || mutate()}>
        {children}
      </button>
      {error && <Notice tone="bad">{error.message}</Notice>}
    </>
  );
}

interface PromptProps {
  label: string;
  title: string;
  /** The text of the dialog's button, if it is not the label. */
  submit?: string;
  tone?: "primary" | "danger";
  send(values: Record<string, string>, submission: Submission): Promise<unknown>;
  children: ComponentChildren;
}

/** A button that asks first, for details or for a second thought. */
export function Prompt({ label, title, submit = label, tone, send, children }: PromptProps): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const close = (): void => setOpen(false);
  return (
    <>
      <button type="button" class={tone} onClick={() => setOpen(true)}>
        {label}
      </button>
      {isOpen && (
        <Dialog title={title} onClose={close}>
          <Form
            submit={submit}
            tone={tone}
            send={(values, submission) => send(values, submission).then(close)}
          >
            {children}
          </Form>
        </Dialog>
      )}
    </>
  );
}
