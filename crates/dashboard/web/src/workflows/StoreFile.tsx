import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { Refusal } from "../api/client";
import type { Schemas, Workflow } from "../api/types";
import { go } from "../place";
import { Dialog } from "../ui/Dialog";
import { Field, Form } from "../ui/Form";
import { counted } from "../ui/format";
import { idIn, store } from "./file";

type Fault = Schemas["FileFault"];

/** A file without a usable id is sent too, so that the server names all of its faults. */
const NO_ID = "unnamed";

export function StoreFile({ workflow }: { workflow?: Workflow }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const label = workflow ? "Edit" : "New workflow";
  const close = (): void => setOpen(false);
  return (
    <>
      <button type="button" class={workflow ? undefined : "primary"} onClick={() => setOpen(true)}>
        {label}
      </button>
      {isOpen && (
        <Dialog title={workflow?.id ?? label} onClose={close}>
          <Editor workflow={workflow} onStored={close} />
        </Dialog>
      )}
    </>
  );
}

function Editor({ workflow, onStored }: { workflow?: Workflow; onStored(): void }): JSX.Element {
  // It stands still, so that its version guards against overwriting somebody's change.
  const [opened] = useState(workflow);
  const [faults, setFaults] = useState<Fault[]>([]);
  const field = useRef<HTMLTextAreaElement>(null);

  async function send(): Promise<void> {
    const source = field.current?.value ?? "";
    const id = idIn(source) ?? opened?.id ?? NO_ID;
    try {
      await store(id, source, id === opened?.id ? opened.version : undefined);
    } catch (error) {
      const found = error instanceof Refusal ? error.faults : [];
      setFaults(found);
      throw found.length
        ? new Error(`The file has ${counted(found.length, "fault")}, and was not stored.`)
        : error;
    }
    onStored();
    go(`#/workflows/${id}`);
  }

  async function load(file?: File): Promise<void> {
    const source = await file?.text();
    if (field.current && source !== undefined) field.current.value = source;
  }

  return (
    <Form submit="Store" send={send}>
      <Field label="Choose a file">
        <input
          type="file"
          accept=".yaml,.yml,.json"
          onChange={(event) => load(event.currentTarget.files?.[0])}
        />
      </Field>
      <Field label="YAML" hint="With the id of a stored workflow, it becomes that one's next version.">
        <textarea
          ref={field}
          class="lines"
          rows={14}
          wrap="off"
          required
          spellcheck={false}
          defaultValue={opened?.source}
        />
      </Field>
      {faults.length > 0 && (
        <ol class="faults list" aria-label="Faults">
          {faults.map((fault) => (
            <li key={JSON.stringify(fault)}>
              <button
                type="button"
                class="link"
                onClick={() => field.current && pointAt(field.current, fault)}
              >
                Line {fault.line}, column {fault.column}
              </button>{" "}
              {fault.message}
            </li>
          ))}
        </ol>
      )}
    </Form>
  );
}

/** Selects from the fault to the end of its line. */
function pointAt(field: HTMLTextAreaElement, { line, column }: Fault): void {
  const lines = field.value.split("\n");
  const end = lines.slice(0, line).join("\n").length;
  const rest = [...(lines[line - 1] ?? "")].slice(column - 1).join("");
  field.focus();
  field.setSelectionRange(end - rest.length, end);
  field.scrollTop = (field.scrollHeight * line) / lines.length - field.clientHeight / 2;
}
