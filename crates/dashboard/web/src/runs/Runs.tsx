import type { JSX } from "preact";
import { api } from "../api/client";
import { useRepos } from "../api/configuration";
import { usePages } from "../api/reads";
import type { Run } from "../api/types";
import { useMay } from "../me";
import { usePlace, useTitle, vary } from "../place";
import { needsNoChange, RunStatus } from "../task/Standing";
import { Badge } from "../ui/Badge";
import { Options } from "../ui/Form";
import { dollars } from "../ui/format";
import { Outside } from "../ui/Outside";
import { Table } from "../ui/Table";
import { Tabs } from "../ui/Tabs";
import { Ago } from "../ui/Time";
import { Deliveries } from "./Deliveries";
import { HandOver } from "./HandOver";
import { PHASES } from "./phases";
import { ticketName } from "./RunOverview";

export const RUNS_TABS = { Runs: "#/runs", Deliveries: "#/runs/deliveries", Backtests: "#/backtests" };
const STATUSES: Record<string, Run["status"][]> = { ...PHASES, Stopped: ["blocked", "wont_do"] };

export function Runs({ part }: { part?: string }): JSX.Element {
  const showsDeliveries = part === "deliveries";
  const mayHandOver = useMay("member");
  useTitle(showsDeliveries ? "Deliveries" : "Loop runs");
  return (
    <div class="page stack">
      <div class="row headline">
        <h1 class="grow">Loop runs</h1>
        {mayHandOver && <HandOver />}
      </div>
      <Tabs label="Loop runs" tabs={RUNS_TABS} current={showsDeliveries ? "Deliveries" : "Runs"} />
      {showsDeliveries ? <Deliveries /> : <RunList />}
    </div>
  );
}

function Ticket({ of: run }: { of: Run }): JSX.Element {
  return (
    <>
      <a href={`#/tasks/${run.id}`}>{run.ticket.title}</a> {run.handed_over && <Badge of="handed_over" />}
      {run.waiting_on?.reason === "input" && (
        <p class="clamped">
          <strong class="warn-text">Asks:</strong> {run.waiting_on.detail}
        </p>
      )}
      {needsNoChange(run) && <p class="quiet clamped">{run.error?.message}</p>}
    </>
  );
}

function RunList(): JSX.Element {
  const { query } = usePlace();
  const phase = query.get("phase") ?? "";
  const filter = { repo: query.get("repo") ?? undefined, status: STATUSES[phase]?.join(",") };
  const repos = useRepos().data?.map((repo) => repo.name);
  const runs = usePages(["board", "runs", filter], (paging) =>
    api.GET("/v1/loop-runs", { params: { query: { ...filter, ...paging } } }),
  );
  return (
    <>
      <search class="row">
        <select aria-label="Repository" onChange={(event) => vary({ repo: event.currentTarget.value })}>
          <option value="">Any repository</option>
          <Options of={repos} chosen={filter.repo} />
        </select>
        <select aria-label="Phase" onChange={(event) => vary({ phase: event.currentTarget.value })}>
          <option value="">Any phase</option>
          <Options of={Object.keys(STATUSES)} chosen={phase} />
        </select>
      </search>
      <Table
        read={runs}
        id={(run) => run.id}
        empty={
          <>
            No runs. One starts when a ticket of a <a href="#/settings/sources">source</a> gets its label.
          </>
        }
        columns={{
          ticket: (run) => <Ticket of={run} />,
          repository: ticketName,
          status: (run) => <RunStatus run={run} />,
          executor: (run) => run.executor,
          pull_request: ({ pull_request: pull }) => pull && <Outside to={pull.url}>#{pull.number}</Outside>,
          cost: (run) => dollars(run.cost_microcents),
          started: (run) => <Ago at={run.created_at} />,
        }}
      />
    </>
  );
}
