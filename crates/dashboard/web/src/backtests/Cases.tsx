import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Backtest, Schemas } from "../api/types";
import { Changes } from "../task/Changes";
import { Badge, type Tone } from "../ui/Badge";
import { Fold } from "../ui/Fold";
import { Field, Options } from "../ui/Form";
import { dollars, seconds } from "../ui/format";
import { Notice } from "../ui/Notice";
import { Table } from "../ui/Table";
import { exactly, Verbatim } from "../ui/Verbatim";

type Case = Schemas["CaseResults"];
type Entry = Schemas["CaseResult"] & { name: string };

const ORIGINS: Record<Schemas["TicketFrom"], string> = {
  issue: "Ticket from the linked issue",
  message: "Ticket from the change's own message",
  swe_bench: "Ticket from SWE-bench",
};

const REASONS: Record<Schemas["Dropped"], string> = {
  cannot_run: "It could not be set up and checked.",
  fails_after: "The checks fail on the real change.",
  passes_before: "Its tests pass without its code.",
};

const TONES: Record<Schemas["TrialOutcome"], Tone> = {
  not_started: "plain",
  running: "busy",
  resolved: "good",
  unresolved: "bad",
  predicted: "plain",
  unfinished: "warn",
};

export function Kept({ of: { cases, contestants } }: { of: Backtest }): JSX.Element | null {
  if (!cases.length) return null;
  const fromMessages = cases.filter((it) => it.ticket_from === "message").length;
  const entriesOf = ({ results }: Case): Entry[] =>
    results.map((result, place) => ({ ...result, name: contestants[place]?.name ?? "" }));
  return (
    <section class="stack" aria-label="Cases">
      <h2>Cases</h2>
      {fromMessages > 0 && (
        <Notice tone="warn">
          In {fromMessages} of {cases.length}, the ticket is the change's own message. A message can give the
          answer away, so a contestant may do worse on real tickets.
        </Notice>
      )}
      {cases.map((it) => (
        <KeptCase key={it.id} of={it} entries={entriesOf(it)} />
      ))}
    </section>
  );
}

function KeptCase({ of: it, entries }: { of: Case; entries: Entry[] }): JSX.Element {
  const runs = entries.filter((entry) => entry.run_id);
  return (
    <article class="panel stack tight" aria-label={`Case ${it.id}`}>
      <div class="row">
        <h3 class="grow">{exactly(it.title)}</h3>
        <code>{it.id}</code>
        <Badge of={it.ticket_from} tone={it.ticket_from === "message" ? "warn" : "plain"}>
          {ORIGINS[it.ticket_from]}
        </Badge>
      </div>
      <Table
        read={{ data: entries, error: null }}
        id={(entry) => entry.name}
        empty=""
        columns={{
          contestant: ({ name }) => name,
          outcome: ({ outcome }) => <Badge of={outcome} tone={TONES[outcome]} />,
          verdict: ({ verdict }) => verdict && <Badge of={verdict} />,
          cost: (entry) => entry.run_id && dollars(entry.cost_microcents),
          time: (entry) => entry.run_id && entry.outcome !== "running" && seconds(entry.seconds),
          run: ({ run_id }) => run_id && <a href={`#/tasks/${run_id}`}>Run and transcripts</a>,
        }}
      />
      {entries.map(
        ({ name, outcome, detail }) =>
          detail && (
            <Fold
              key={name}
              summary={
                <span>
                  Why {name} did not {outcome === "unfinished" ? "finish" : "resolve"} it
                </span>
              }
            >
              {() => <Verbatim text={detail} />}
            </Fold>
          ),
      )}
      {(it.real_change || runs.length > 0) && (
        <Fold summary={it.real_change ? "Compare with the real change" : "Show the changes"}>
          {() => <Diffs of={it} runs={runs} />}
        </Fold>
      )}
    </article>
  );
}

function Diffs({ of: it, runs }: { of: Case; runs: Entry[] }): JSX.Element {
  const [chosen, choose] = useState<string>();
  const run = runs.find(({ name }) => name === chosen) ?? runs[0];
  return (
    <div class="stack">
      {runs.length > 1 && (
        <Field label="Contestant">
          <select onChange={(event) => choose(event.currentTarget.value)}>
            <Options of={runs.map(({ name }) => name)} chosen={run?.name} />
          </select>
        </Field>
      )}
      <div class="beside">
        {run?.run_id && <Side key={run.run_id} heading={`The change by ${run.name}`} id={run.run_id} />}
        {it.real_change && <Side heading="The real change" id={it.task_id} />}
      </div>
    </div>
  );
}

function Side({ heading, id }: { heading: string; id: string }): JSX.Element {
  return (
    <section class="stack tight" aria-label={heading}>
      <h4>{heading}</h4>
      <Changes id={id} />
    </section>
  );
}

export function Dropped({ cases }: { cases: Schemas["DroppedCase"][] }): JSX.Element | null {
  if (!cases.length) return null;
  return (
    <section class="stack tight" aria-label="Dropped">
      <h2>Dropped</h2>
      <ul class="list">
        {cases.map(({ id, title, reason, detail }) => (
          <li key={id} class="stack tight">
            <div class="row">
              <h3 class="grow">{exactly(title)}</h3>
              <code>{id}</code>
            </div>
            <p>{REASONS[reason]}</p>
            {detail && detail !== REASONS[reason] && (
              <Fold summary="Details">{() => <Verbatim text={detail} />}</Fold>
            )}
          </li>
        ))}
      </ul>
    </section>
  );
}
