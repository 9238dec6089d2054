import type { JSX } from "preact";
import { api, body } from "../api/client";
import type { Backtest, Schemas, Standing } from "../api/types";
import { Action } from "../ui/Action";
import { download } from "../ui/download";
import { chance, counted, dollars, percent, seconds } from "../ui/format";
import { Table } from "../ui/Table";
import { Plot } from "./Plot";

const JUDGED = {
  resolved: ({ resolved, total }: Standing) => `${resolved} of ${total}`,
  "95%_interval": ({ interval }: Standing) =>
    interval && `${percent(interval.low)} to ${percent(interval.high)}`,
};

const SPENT = {
  cost: (it: Standing) => dollars(it.cost_microcents),
  for_each_resolved: ({ cost_per_resolved_microcents: cost }: Standing) => cost != null && dollars(cost),
  median_time: ({ median_seconds: time }: Standing) => time != null && seconds(time),
};

export function Standings({ of: { id, repo, contestants, comparisons } }: { of: Backtest }): JSX.Element {
  const contestant = (it: Standing): JSX.Element => <strong>{it.name}</strong>;
  const judged = {
    contestant,
    ...JUDGED,
    ...SPENT,
    proven_was_right: (it: Standing) => it.proven > 0 && `${it.proven_and_resolved} of ${it.proven}`,
  };
  const predicted = {
    contestant,
    finished: (it: Standing) => it.total,
    cost: SPENT.cost,
    median_time: SPENT.median_time,
    predictions: (it: Standing) => <Predictions id={id} contestant={it.name} />,
  };
  const compared = comparisons.filter((it) => sharedCases(it) > 0);
  return (
    <>
      <section class="stack tight" aria-label="Contestants">
        <h2>Contestants</h2>
        <Table
          read={{ data: contestants, error: null }}
          id={(it) => it.name}
          empty=""
          columns={repo ? judged : predicted}
        />
        <p class="quiet">
          {repo
            ? "Only finished cases count. “Proven was right” is how many of the changes that the server called proven also passed the real tests."
            : "SWE-bench's own harness judges these. Give it a contestant's predictions."}
        </p>
      </section>
      {contestants.some((it) => it.interval) && (
        <div class="columns wide">
          <Plot of={contestants} />
          {compared.length > 0 && (
            <section class="panel stack tight" aria-label="Comparisons">
              <h2>Comparisons</h2>
              <ul class="stack tight">
                {compared.map((it) => (
                  <Compared key={`${it.one} ${it.other}`} of={it} />
                ))}
              </ul>
            </section>
          )}
        </div>
      )}
    </>
  );
}

function sharedCases({ pairs }: Schemas["Comparison"]): number {
  return pairs.wins + pairs.losses + pairs.both_passed + pairs.both_failed;
}

function Compared({ of: comparison }: { of: Schemas["Comparison"] }): JSX.Element {
  const { one, other, pairs, p_value, could_be_chance } = comparison;
  const verdict = could_be_chance ? "That could be chance" : "That is unlikely to be chance";
  return (
    <li>
      Of {counted(sharedCases(comparison), "case")} that both finished, <strong>{one}</strong> alone resolved{" "}
      {pairs.wins}, and <strong>{other}</strong> alone {pairs.losses}.{" "}
      {pairs.wins === pairs.losses ? "They are level." : `${verdict} (p = ${chance(p_value)}).`}
    </li>
  );
}

function Predictions({ id, contestant }: { id: string; contestant: string }): JSX.Element {
  async function save(): Promise<void> {
    const params = { path: { id }, query: { contestant } };
    const text = await body(api.GET("/v1/backtests/{id}/predictions", { params, parseAs: "text" }));
    // An empty answer has no body.
    if (!text) throw new Error("None of its runs has ended yet.");
    download(`predictions-${contestant.replace(/[^\w.-]+/g, "-")}.jsonl`, text, "application/jsonl");
  }
  return (
    <Action run={save}>
      Download<span class="unseen"> the predictions of {contestant}</span>
    </Action>
  );
}
