import type { JSX } from "preact";
import type { Schemas, Task } from "../api/types";
import { Children } from "../task/Children";
import { Outcome } from "../task/Outcome";
import { Remedy, useTask } from "../task/Standing";
import { Badge } from "../ui/Badge";
import { Notice } from "../ui/Notice";
import { exactly } from "../ui/Verbatim";
import { Evidence } from "./Evidence";

/** The API's description leaves a task's `output` open. */
interface Verdict {
  candidates: {
    cause: Schemas["FailureCode"];
    edit: Schemas["Edit"] | null;
    scores: Schemas["Scores"] | null;
    refused: string | null;
    version: number | null;
  }[];
  proposal_id?: string | null;
}

export function Round({ task }: { task: Task }): JSX.Element {
  const verdict = task.output as Verdict | null | undefined;
  return (
    <>
      {verdict?.proposal_id ? (
        <Proposed id={verdict.proposal_id} />
      ) : (
        // The lines before the last repeat the candidates' verdicts.
        task.result && <Notice tone="plain">{task.result.split("\n").at(-1)}</Notice>
      )}
      {verdict?.candidates.map(({ refused, version, ...evidence }, place) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a candidate is named by its place
        <section key={place} class="panel stack" aria-label={`Candidate ${place + 1}`}>
          <div class="row">
            <h2 class="grow">Candidate {place + 1}</h2>
            {version == null ? <Badge of="refused" /> : <Badge of="passed">Won, as version {version}</Badge>}
          </div>
          {refused && <p>Refused: {exactly(refused)}</p>}
          <Evidence {...evidence} />
        </section>
      ))}
      <Children id={task.id} heading="Trials" />
    </>
  );
}

function Proposed({ id }: { id: string }): JSX.Element | null {
  const task = useTask(id).data;
  if (!task) return null;
  return (
    <Notice tone={task.waiting_on ? "warn" : "plain"}>
      <div class="row">
        <a class="grow" href={`#/tasks/${id}`}>
          {task.title}
        </a>
        {task.waiting_on ? <Remedy on={task.waiting_on} /> : <Outcome of={task} />}
      </div>
    </Notice>
  );
}
