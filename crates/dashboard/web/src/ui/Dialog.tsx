import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { usePlace } from "../place";
import { DraftScope } from "./drafts";

interface Props {
  title: string;
  onClose(): void;
  children: ComponentChildren;
}

/** It is open for as long as it is drawn. */
export function Dialog({ title, onClose, children }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  const { path, query } = usePlace();
  const scope = [...path.slice(0, 2), query.get("shelf"), title].join(" ");
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} class="panel" aria-labelledby={heading} onClose={onClose}>
      <div class="stack">
        <h2 id={heading}>{title}</h2>
        <DraftScope.Provider value={scope}>{children}</DraftScope.Provider>
      </div>
      <button type="button" class="close" aria-label="Close" onClick={() => dialog.current?.close()}>
        ×
      </button>
    </dialog>
  );
}

interface OpenerProps {
  label: string;
  /** By default the label. */
  title?: string;
  tone?: "primary" | "link";
  children(close: () => void): ComponentChildren;
}

/** A button, and the dialog that it opens. */
export function Opener({ label, title = label, tone, children }: OpenerProps): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const close = (): void => setOpen(false);
  return (
    <>
      <button type="button" class={tone} onClick={() => setOpen(true)}>
        {label}
      </button>
      {isOpen && (
        <Dialog title={title} onClose={close}>
          {children(close)}
        </Dialog>
      )}
    </>
  );
}
