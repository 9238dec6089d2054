import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { api, body, Refusal } from "../api/client";
import { useSquads } from "../api/configuration";
import type { Schemas } from "../api/types";
import { go } from "../place";
import { Opener } from "../ui/Dialog";
import { Field, Form, type Submission } from "../ui/Form";
import { counted } from "../ui/format";
import { exactly } from "../ui/Verbatim";

type Fault = Schemas["FileFault"];

export function Install(): JSX.Element {
  return (
    <Opener label="Install a squad" tone="primary">
      {() => <Upload />}
    </Opener>
  );
}

export async function onboard(name: string): Promise<void> {
  const { id } = await body(api.POST("/v1/squads/{name}/onboarding", { params: { path: { name } } }));
  go(`#/chat/${id}`);
}

function Upload(): JSX.Element {
  const installed = useSquads().data;
  const [faults, setFaults] = useState<Fault[]>([]);
  const field = useRef<HTMLInputElement>(null);

  async function send(_: unknown, { header }: Submission): Promise<void> {
    try {
      const { name } = await body(
        api.POST("/v1/squads", {
          params: { header },
          headers: { "content-type": "application/gzip" },
          body: [],
          bodySerializer: () => field.current?.files?.[0],
        }),
      );
      go(`#/squads/${name}`);
      // If no chat can start, the squad's page offers one, and says why when it is tried.
      if (installed && !installed.some((squad) => squad.name === name))
        await onboard(name).catch(() => undefined);
    } catch (error) {
      const found = error instanceof Refusal ? error.faults : [];
      setFaults(found);
      throw found.length
        ? new Error(`The bundle has ${counted(found.length, "fault")}, and was not installed.`)
        : error;
    }
  }

  return (
    <Form submit="Install" send={send}>
      <Field
        label="Bundle"
        hint="A .tar.gz of its folder. With the name of an installed squad, it upgrades that one."
      >
        <input ref={field} type="file" accept=".gz,.tgz" required onChange={() => setFaults([])} />
      </Field>
      {faults.length > 0 && (
        <ol class="faults list" aria-label="Faults">
          {faults.map((fault) => (
            <li key={JSON.stringify(fault)}>
              {fault.path && <code class="detail">{exactly(placeOf(fault))}</code>}
              {fault.message}
            </li>
          ))}
        </ol>
      )}
    </Form>
  );
}

/** A fault of a whole file is said to lie at its start. */
function placeOf({ path, line, column }: Fault): string {
  return line === 1 && column === 1 ? `${path}` : `${path}:${line}:${column}`;
}
