import type { JSX } from "preact";
import { type Answer, api, body } from "../api/client";
import { type Read, useAll, useOne, usePages } from "../api/reads";
import type { Page, Schemas } from "../api/types";
import { usePlace, useTitle, vary } from "../place";
import { Action } from "../ui/Action";
import { Options } from "../ui/Form";
import { costOf, counted, counting, dollars, words } from "../ui/format";
import { Listed, Loaded } from "../ui/Loaded";
import { Table } from "../ui/Table";
import { Columns, Ranking } from "./charts";
import { Month, Tile } from "./Month";
import { daysOf, type Period, periods } from "./period";
import { Unconfirmed } from "./Unconfirmed";

type Sum = Schemas["SpendView"];

export function Spend(): JSX.Element {
  useTitle("Spend");
  const all = periods();
  const chosen = usePlace().query.get("period") ?? "this_month";
  const period = all[chosen];
  return (
    <div class="page stack">
      <h1>Spend</h1>
      <Month />
      <Unconfirmed />
      <div class="row">
        <select aria-label="Period" onChange={(event) => vary({ period: event.currentTarget.value })}>
          <Options of={Object.keys(all)} chosen={chosen} name={words} />
        </select>
        {period && <Action run={() => download(period)}>Download CSV</Action>}
      </div>
      {period && <Breakdown period={period} />}
    </div>
  );
}

async function download(period: Period): Promise<void> {
  const query = { ...period, group_by: "day,agent,model", format: "csv" } as const;
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await body(api.GET("/v1/spend", { params: { query }, parseAs: "blob" })));
  link.download = `spend-${period.from}-${period.to}.csv`;
  link.click();
  URL.revokeObjectURL(link.href);
}

function useSums(group: string, period: Period): Read<Sum[]> {
  return useAll(["spend", group, period], (paging) => {
    const query = { ...period, ...paging, group_by: group };
    // It is text only when CSV is asked for.
    return api.GET("/v1/spend", { params: { query } }) as Answer<Page<Sum>>;
  });
}

function total(sums: Sum[]): Parameters<typeof costOf>[0] {
  const of = (part: "spent_microcents" | "unconfirmed_microcents"): number =>
    sums.reduce((all, sum) => all + sum[part], 0);
  return { cost_microcents: of("spent_microcents"), unconfirmed_microcents: of("unconfirmed_microcents") };
}

function ByTask({ period }: { period: Period }): JSX.Element {
  const sums = usePages(
    ["spend", "task", period],
    (paging) =>
      api.GET("/v1/spend", { params: { query: { ...period, ...paging, group_by: "task" } } }) as Answer<
        Page<Sum>
      >,
  );
  return (
    <section class="stack tight" aria-label="By task">
      <h2>By task</h2>
      <Table
        read={sums}
        id={(sum) => sum.task_id ?? ""}
        empty="No task made a call in this period."
        columns={{
          task: ({ task_id, title }) => (
            <a class="clamped" href={`#/tasks/${task_id}`}>
              {title ?? "A deleted task"}
            </a>
          ),
          calls: ({ calls }) => calls,
          cost: (sum) => costOf(total([sum])),
        }}
      />
    </section>
  );
}

function Breakdown({ period }: { period: Period }): JSX.Element {
  const byDay = (sums: Sum[]): [string, number][] =>
    daysOf(period).map((day) => [day, counting(total(sums.filter((sum) => sum.day === day)))]);
  const ranked = (name: (sum: Sum) => string) => (sums: Sum[]) => (
    <Ranking of={sums.map((sum) => [name(sum), counting(total([sum]))])} />
  );
  const empty = "Nothing was spent in this period.";
  return (
    <>
      <section class="panel stack" aria-label="By day">
        <h2>
          By day <span class="quiet">UTC</span>
        </h2>
        <Listed read={useSums("day", period)} empty={empty}>
          {(sums) => (
            <>
              <p>
                <strong>{costOf(total(sums))}</strong> in this period
              </p>
              <Columns of={byDay(sums)} />
            </>
          )}
        </Listed>
      </section>
      <div class="columns wide">
        <section class="panel stack" aria-label="By agent">
          <h2>By agent</h2>
          <Listed read={useSums("agent", period)} empty={empty}>
            {ranked((sum) => sum.agent ?? "none")}
          </Listed>
        </section>
        <section class="panel stack" aria-label="By model">
          <h2>By model</h2>
          <Listed read={useSums("model", period)} empty={empty}>
            {ranked((sum) => `${sum.provider}/${sum.model}`)}
          </Listed>
        </section>
      </div>
      <PullRequests period={period} />
      <ByTask period={period} />
    </>
  );
}

function PullRequests({ period }: { period: Period }): JSX.Element {
  const sums = useOne(["spend", "pull-requests", period], () =>
    api.GET("/v1/spend/pull-requests", { params: { query: period } }),
  );
  return (
    <section class="stack tight" aria-label="Cost per merged pull request">
      <h2>Cost per merged pull request</h2>
      <Loaded read={sums}>
        {({ merged, merged_microcents: useful, stopped, stopped_microcents: lost }) =>
          merged === 0 ? (
            <p class="empty">No pull request was merged in this period.</p>
          ) : (
            <dl class="tiles">
              <Tile name="Merged" value={merged.toLocaleString()} />
              <Tile name="Each, on average" value={dollars(useful / merged)} />
              {stopped > 0 && (
                <Tile
                  name={`With the ${counted(stopped, "run")} that stopped`}
                  value={dollars((useful + lost) / merged)}
                />
              )}
            </dl>
          )
        }
      </Loaded>
    </section>
  );
}
