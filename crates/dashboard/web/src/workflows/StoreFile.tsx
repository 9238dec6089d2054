import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { Refusal } from "../api/client";
import type { Schemas, Workflow } from "../api/types";
import { go } from "../place";
import { Conflict } from "../ui/Conflict";
import { Opener } from "../ui/Dialog";
import { enter, useDrafts } from "../ui/drafts";
import { Field, Form } from "../ui/Form";
import { counted } from "../ui/format";
import { hasNode } from "./drawing";
import { idIn, store } from "./file";
import { GraphEditor, nodesScope } from "./GraphEditor";

type Fault = Schemas["FileFault"];

/** A file without a usable id is sent too, so that the server names all of its faults. */
const NO_ID = "unnamed";

export function StoreFile({ workflow }: { workflow?: Workflow }): JSX.Element {
  const label = workflow ? "Edit" : "New workflow";

  return (
    <Opener label={label} title={workflow?.id} tone={workflow ? undefined : "primary"}>
      {(close) => <Editor workflow={workflow} onStored={close} />}
    </Opener>
  );
}

function Editor({ workflow, onStored }: { workflow?: Workflow; onStored(): void }): JSX.Element {
  // It stands still, so that its version guards against overwriting somebody's change.
  const [opened] = useState(workflow);
  const seen = useRef(workflow?.version);
  const [source, setSource] = useState(opened?.source ?? "");
  const [faults, setFaults] = useState<Fault[]>([]);
  const field = useRef<HTMLTextAreaElement>(null);
  const unapplied = useDrafts(nodesScope());

  async function send(): Promise<void> {
    const node = unapplied()
      .map(({ name }) => name.split("\n")[0])
      .find((id) => hasNode(source, id));
    if (node)
      throw new Error(
        `The node ${node} has changes that are not in the file. Choose it, and apply or discard them.`,
      );
    const id = idIn(source) ?? opened?.id ?? NO_ID;
    const isSame = id === opened?.id;
    if (isSame && seen.current !== workflow?.version) {
      seen.current = workflow?.version;
      throw new Conflict([], "Store");
    }
    try {
      await store(id, source, isSame ? seen.current : undefined);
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
    if (field.current && source !== undefined) enter(field.current, source);
  }

  return (
    <>
      <GraphEditor source={source} onChange={(text) => field.current && enter(field.current, text)} />
      <Form submit="Store" send={send}>
        <Field label="Choose a file">
          <input
            type="file"
            accept=".yaml,.yml,.json"
            onChange={(event) => load(event.currentTarget.files?.[0])}
          />
        </Field>
        <Field label="YAML" hint="This is what is stored. With another id, it becomes a new workflow.">
          <textarea
            ref={field}
            class="lines"
            rows={14}
            wrap="off"
            required
            spellcheck={false}
            defaultValue={opened?.source}
            onInput={(event) => setSource(event.currentTarget.value)}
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
    </>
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
