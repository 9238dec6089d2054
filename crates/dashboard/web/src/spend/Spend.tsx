import type { JSX } from "preact";
import { type Answer, api, body } from "../api/client";
import { type Read, useAll, useOne } from "../api/reads";
import type { Page, Schemas } from "../api/types";
import { usePlace, useTitle, vary } from "../place";
import { Action } from "../ui/Action";
import { Options } from "../ui/Form";
import { counted, dollars, words } from "../ui/format";
import { Listed, Loaded } from "../ui/Loaded";
import { Columns, Ranking } from "./charts";
import { Month, Tile } from "./Month";
import { daysOf, type Period, periods } from "./period";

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

function Breakdown({ period }: { period: Period }): JSX.Element {
  const byDay = (sums: Sum[]): [string, number][] =>
    daysOf(period).map((day) => [day, sums.find((sum) => sum.day === day)?.spent_microcents ?? 0]);
  const ranked = (name: (sum: Sum) => string) => (sums: Sum[]) => (
    <Ranking of={sums.map((sum) => [name(sum), sum.spent_microcents])} />
  );
  const empty = "Nothing was spent in this period.";
  return (
    <>
      <section class="panel stack" aria-label="By day">
        <h2>
          By day <span class="quiet">UTC</span>
        </h2>
        <Listed read={useSums("day", period)} empty={empty}>
          {(sums) => <Columns of={byDay(sums)} />}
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
