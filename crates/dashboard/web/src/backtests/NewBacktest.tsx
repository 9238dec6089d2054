// Two forms, so that sending the first one twice spends nothing.

import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { api, body } from "../api/client";
import { useExecutors, useRepos } from "../api/configuration";
import type { Schemas } from "../api/types";
import { go } from "../place";
import { modelIn } from "../settings/fields";
import { Opener } from "../ui/Dialog";
import { Field, Form, lines, Options, type Submission, Tick } from "../ui/Form";
import { counted, dollars } from "../ui/format";
import { Loaded } from "../ui/Loaded";

interface Offer {
  asked: Schemas["NewBacktest"];
  quote: Schemas["Quote"];
}

export function NewBacktest(): JSX.Element {
  const repos = useRepos();
  return (
    <Opener label="New backtest" tone="primary">
      {() => (
        <Loaded read={repos}>
          {(repos) =>
            repos.length ? (
              <Terms repos={repos.map((repo) => repo.name)} />
            ) : (
              <p>
                A backtest needs a <a href="#/settings/repositories">repository</a>, and there is none yet.
              </p>
            )
          }
        </Loaded>
      )}
    </Opener>
  );
}

function Terms({ repos }: { repos: string[] }): JSX.Element {
  const executors = useExecutors().data;
  const [offer, setOffer] = useState<Offer>();
  const edits = useRef(0);

  async function ask(values: Record<string, string>, { form }: Submission): Promise<void> {
    const edition = edits.current;
    const asked = {
      repo: values.repo,
      last: Number(values.last),
      models: lines(values.models).map(modelIn),
      executors: new FormData(form).getAll("executors").map(String),
      budget_usd: Number(values.budget),
    };
    const quote = await body(api.POST("/v1/backtests/quote", { body: asked }));
    if (edition === edits.current) setOffer({ asked, quote });
  }

  /** A quote holds only for what the form shows. */
  function withdraw(): void {
    edits.current++;
    setOffer(undefined);
  }

  return (
    <>
      <Form submit="Get a quote" send={ask} onInput={withdraw}>
        <div class="columns">
          <Field label="Repository">
            <select name="repo">
              <Options of={repos} />
            </select>
          </Field>
          <Field label="Latest changes" hint="How many to try, of those that came with tests.">
            <input name="last" type="number" min={1} max={50} required defaultValue="10" />
          </Field>
        </div>
        <Field
          label="Models"
          hint="One a line, as provider/model. Each plans, develops and reviews. With no contestant at all, the agents run as they are."
        >
          <textarea name="models" class="lines" rows={3} autocapitalize="off" spellcheck={false} />
        </Field>
        {!!executors?.length && (
          <fieldset>
            <legend>Executors</legend>
            <div class="row">
              {executors.map(({ id }) => (
                <Tick key={id} name="executors" value={id}>
                  {id}
                </Tick>
              ))}
            </div>
          </fieldset>
        )}
        <Field label="Budget in dollars" hint="For all its runs together.">
          <input name="budget" type="number" min={0} step="any" required />
        </Field>
      </Form>
      <div role="status">{offer && <Consent {...offer} />}</div>
    </>
  );
}

function Consent({ asked, quote }: Offer): JSX.Element {
  const section = useRef<HTMLElement>(null);
  useLayoutEffect(() => void section.current?.scrollIntoView({ block: "nearest" }), []);
  async function start(_: unknown, { header }: Submission): Promise<void> {
    const { id } = await body(api.POST("/v1/backtests", { params: { header }, body: asked }));
    go(`#/backtests/${id}`);
  }
  const { runs, per_run_microcents: each, most_microcents: most } = quote;
  return (
    <section ref={section} class="asking panel" aria-label="Quote">
      <Form submit="Start the backtest" send={start}>
        <p>
          <strong>It can cost at most {dollars(most)}.</strong> It makes up to {counted(runs, "run")}, of at
          most {dollars(each)} each.
          {runs * each > most && " If the budget runs out first, only the runs that have ended count."}
        </p>
      </Form>
    </section>
  );
}
