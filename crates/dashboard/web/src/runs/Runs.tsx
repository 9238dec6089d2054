import type { JSX } from "preact";
import { api } from "../api/client";
import { useRepos } from "../api/configuration";
import { usePages } from "../api/reads";
import type { Run } from "../api/types";
import { useMay } from "../me";
import { usePlace, useTitle, vary } from "../place";
import { Outcome } from "../task/Outcome";
import { needsNoChange } from "../task/Standing";
import { Badge } from "../ui/Badge";
import { Options } from "../ui/Form";
import { costOf } from "../ui/format";
import { Outside } from "../ui/Outside";
import { Table } from "../ui/Table";
import { Tabs } from "../ui/Tabs";
import { Ago } from "../ui/Time";
import { Deliveries } from "./Deliveries";
import { HandOver } from "./HandOver";
import { NewRun } from "./NewRun";
import { Overview } from "./Overview";
import { PHASES } from "./phases";
import { ticketName } from "./RunOverview";

export const RUNS_TABS = {
  Runs: "#/runs",
  Overview: "#/runs/overview",
  Deliveries: "#/runs/deliveries",
  Backtests: "#/backtests",
};
const { Approve: _, ...STAGES } = PHASES;
const STATUSES: Record<string, Run["status"][]> = { ...STAGES, Stopped: ["blocked", "wont_do"] };
/** A run can wait for somebody in any phase. */
const WAITING = "Needs a person";

export function Runs({ part }: { part?: string }): JSX.Element {
  const [current, Page] =
    part === "deliveries"
      ? ["Deliveries", Deliveries]
      : part === "overview"
        ? ["Overview", Overview]
        : ["Runs", RunList];
  const mayStart = useMay("member");
  useTitle(current === "Runs" ? "Loop runs" : current);
  return (
    <div class="page stack">
      <div class="row headline">
        <h1 class="grow">Loop runs</h1>
        {mayStart && <HandOver />}
        {mayStart && <NewRun />}
      </div>
      <Tabs label="Loop runs" tabs={RUNS_TABS} current={current} />
      <Page />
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
  const filter = {
    repo: query.get("repo") ?? undefined,
    status: STATUSES[phase]?.join(","),
    column: phase === WAITING ? ("needs_person" as const) : undefined,
  };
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
          <Options of={[WAITING, ...Object.keys(STATUSES)]} chosen={phase} />
        </select>
      </search>
      <Table
        read={runs}
        id={(run) => run.id}
        empty={
          <>
            {phase || filter.repo ? "No run matches. " : "No runs. "}
            <a href="#/start">Set up a repository</a>, or label a ticket of a{" "}
            <a href="#/settings/sources">source</a>.
          </>
        }
        columns={{
          ticket: (run) => <Ticket of={run} />,
          repository: ticketName,
          status: (run) => <Outcome of={run} />,
          executor: (run) => run.executor,
          pull_request: ({ pull_request: pull }) => pull && <Outside to={pull.url}>#{pull.number}</Outside>,
          cost: (run) => costOf(run),
          started: (run) => <Ago at={run.created_at} />,
        }}
      />
    </>
  );
}
