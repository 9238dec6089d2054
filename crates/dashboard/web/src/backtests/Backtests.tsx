import type { JSX } from "preact";
import { api } from "../api/client";
import { usePages } from "../api/reads";
import { useMay } from "../me";
import { RUNS_TABS } from "../runs/Runs";
import { Outcome } from "../task/Outcome";
import { homeOf } from "../task/Standing";
import { spent } from "../ui/format";
import { TabbedPage } from "../ui/TabbedPage";
import { Table } from "../ui/Table";
import { Ago } from "../ui/Time";
import { NewBacktest } from "./NewBacktest";

export function Backtests(): JSX.Element {
  const mayStart = useMay("member");
  const backtests = usePages(["board", "backtests"], (paging) =>
    api.GET("/v1/tasks", { params: { query: { ...paging, type: "backtest" } } }),
  );
  return (
    <TabbedPage label="Loop runs" tabs={RUNS_TABS} title="Backtests" action={mayStart && <NewBacktest />}>
      <p class="quiet">
        Models and executors redo a repository's past changes, and each real change's tests judge them.
        Nothing is published.
      </p>
      <Table
        read={backtests}
        id={(backtest) => backtest.id}
        empty="No backtest has run."
        columns={{
          backtest: (backtest) => <a href={homeOf(backtest)}>{backtest.title}</a>,
          status: (backtest) => <Outcome of={backtest} />,
          cost: spent,
          started: (backtest) => (
            <>
              <Ago at={backtest.created_at} /> by {backtest.created_by.name}
            </>
          ),
        }}
      />
    </TabbedPage>
  );
}
