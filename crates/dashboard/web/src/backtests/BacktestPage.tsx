import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api, body } from "../api/client";
import { useOne } from "../api/reads";
import type { Backtest } from "../api/types";
import { useMay } from "../me";
import { useTitle } from "../place";
import { Outcome } from "../task/Outcome";
import { Failed, Held, hasEnded } from "../task/Standing";
import { Prompt } from "../ui/Action";
import { Facts } from "../ui/Facts";
import { counted, spent } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { Ago } from "../ui/Time";
import { Dropped, Kept } from "./Cases";
import { Standings } from "./Standings";

const titleOf = ({ repo }: Backtest): string => `Backtest on ${repo ?? "SWE-bench"}`;

export function BacktestPage({ id }: { id: string }): JSX.Element {
  // It is read off its children, whose events do not name it.
  const backtest = useOne(["board", "backtest", id], () =>
    api.GET("/v1/backtests/{id}", { params: { path: { id } } }),
  );
  useTitle(backtest.data ? titleOf(backtest.data) : "Backtest");
  return (
    <div class="page stack">
      <Loaded read={backtest}>
        {(backtest) => (
          <>
            <Heading of={backtest} />
            {backtest.error && <Failed with={backtest.error} />}
            {backtest.waiting_on && <Held id={id} on={backtest.waiting_on} />}
            <Progress of={backtest} />
            <Standings of={backtest} />
            <Kept of={backtest} />
            <Dropped cases={backtest.dropped} />
          </>
        )}
      </Loaded>
    </div>
  );
}

function Heading({ of: backtest }: { of: Backtest }): JSX.Element {
  const [maySteer, isAdmin] = [useMay("member"), useMay("admin")];
  const [saved, setSaved] = useState<number>();
  const params = { path: { id: backtest.id } };
  const isLive = !hasEnded(backtest);
  const keepable = backtest.cases.filter((it) => it.real_change).length;
  async function keep(): Promise<void> {
    setSaved((await body(api.POST("/v1/backtests/{id}/cases", { params }))).length);
  }
  return (
    <>
      <div class="row">
        <h1>{titleOf(backtest)}</h1>
        <span class="grow" role="status">
          <Outcome of={backtest} />
        </span>
        {isAdmin && keepable > 0 && (
          <Prompt label="Keep the cases" title="Keep the cases for the bank?" submit="Keep" send={keep}>
            <p>
              The developer gets {counted(keepable, "case")}, on which rounds try its edits. Every fourth is
              held out, and one that is there already stays as it is.
            </p>
          </Prompt>
        )}
        {maySteer && isLive && (
          <Prompt
            label="Cancel"
            title="Cancel this backtest?"
            submit="Cancel the backtest"
            tone="danger"
            send={() => api.POST("/v1/tasks/{id}/cancel", { params })}
          >
            <p>Its runs stop, and it cannot go on later. Those that have been judged still count.</p>
          </Prompt>
        )}
      </div>
      <div role="status">
        {saved !== undefined && (
          <Notice tone="good">
            The bank has <a href="#/cases">{counted(saved, "case")}</a> of this backtest.
          </Notice>
        )}
      </div>
    </>
  );
}

function Progress({ of: backtest }: { of: Backtest }): JSX.Element {
  const { id, found, passed_over, cases, dropped } = backtest;
  const isLive = !hasEnded(backtest);
  const unchecked = (found ?? 0) - cases.length - dropped.length;
  const results = cases.flatMap((it) => it.results);
  const ended = results.filter(({ outcome }) => outcome !== "not_started" && outcome !== "running").length;
  const facts = {
    Found: found == null ? isLive && "Looking through the history…" : `${found} to try as cases`,
    "Passed over": passed_over > 0 && `${counted(passed_over, "change")} without tests, or without code`,
    Cases:
      !!found &&
      `${cases.length} kept, ${dropped.length} dropped${unchecked > 0 ? `, ${unchecked} not checked` : ""}`,
    Runs: results.length > 0 && `${ended} of ${results.length} ended`,
    Cost: spent(backtest),
    Started: <Ago at={backtest.created_at} />,
    Task: <a href={`#/tasks/${id}`}>Its thread and children</a>,
  };
  return (
    <section class="panel stack" aria-label="Progress">
      <Facts of={facts} />
      {isLive && results.length > 0 && (
        <progress aria-label="Runs that have ended" value={ended} max={results.length} />
      )}
    </section>
  );
}
