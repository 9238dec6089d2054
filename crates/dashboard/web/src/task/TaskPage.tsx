import type { JSX } from "preact";
import type { Task } from "../api/types";
import { SaveAsCase } from "../bank/Cases";
import { Round } from "../bank/Round";
import { Consolidation } from "../memory/Consolidation";
import { useTitle } from "../place";
import { Checks } from "../runs/Proof";
import { RunOverview, useRun } from "../runs/RunOverview";
import { RepoReport } from "../start/Findings";
import { Facts } from "../ui/Facts";
import { costOf, counting, dollars, spent, words } from "../ui/format";
import { Images } from "../ui/Images";
import { Loaded } from "../ui/Loaded";
import { Markdown } from "../ui/Markdown";
import { Notice } from "../ui/Notice";
import { TaskLink } from "../ui/Said";
import { Tabs } from "../ui/Tabs";
import { Ago } from "../ui/Time";
import { Json, Verbatim } from "../ui/Verbatim";
import { Changes } from "./Changes";
import { Children, WholeTree } from "./Children";
import { Comparison } from "./Comparison";
import { Controls } from "./Controls";
import { Forks } from "./Forks";
import { Listening, LiveText } from "./LiveText";
import { Outcome, reportOf } from "./Outcome";
import { Plan } from "./Plan";
import { Question } from "./Question";
import { backtestOf, Failed, hasEnded, homeOf, Remedy, useTask, Wait } from "./Standing";
import { Thread } from "./Thread";
import { Transcript } from "./Transcript";

const HOMES: Partial<Record<Task["type"], string>> = {
  session: "Open the chat",
  workflow_run: "Open the run",
  backtest: "Open the report",
};

const WITHOUT_FILES: Task["type"][] = [
  "digest",
  "proposal",
  "round",
  "backtest",
  "case_search",
  "repo_check",
  "consolidation",
];

export function TaskPage({ id, part }: { id: string; part?: string }): JSX.Element {
  const task = useTask(id);
  useTitle(task.data?.title ?? "Task");
  return (
    <div class="page stack">
      <Loaded read={task}>
        {(task) => (
          <>
            <Heading task={task} />
            <Listening to="task_id" id={id} isLive={!hasEnded(task) && task.type !== "loop_run"}>
              <Parts task={task} part={part} />
            </Listening>
          </>
        )}
      </Loaded>
    </div>
  );
}

function Parts({ task, part }: { task: Task; part?: string }): JSX.Element {
  const { id, forked_from: from } = task;
  const links = {
    Work: `#/tasks/${id}`,
    Changes: `#/tasks/${id}/changes`,
    ...(from && { Comparison: `#/tasks/${id}/compare` }),
  };
  const tabs = (current: string): JSX.Element => (
    <Tabs label="Parts of the task" tabs={links} current={current} />
  );
  if (from && part === "compare") {
    return (
      <>
        {tabs("Comparison")}
        <Comparison original={from.task_id} fork={id} />
      </>
    );
  }
  const showsChanges = part === "changes";
  return (
    <div class="split">
      <div class="stack">
        {!WITHOUT_FILES.includes(task.type) && tabs(showsChanges ? "Changes" : "Work")}
        {showsChanges ? <Changes id={id} /> : <Work task={task} />}
      </div>
      <aside class="stack">
        <About task={task} />
        <Thread task={task} />
      </aside>
    </div>
  );
}

function Heading({ task }: { task: Task }): JSX.Element {
  const { waiting_on: waiting, error } = task;
  const home = HOMES[task.type];
  return (
    <>
      <div class="row">
        <h1>{task.title}</h1>
        <span class="grow" role="status">
          {task.type === "loop_run" ? <StatusOfRun id={task.id} /> : <Outcome of={task} />}
        </span>
        {home && (
          <a class="button primary" href={homeOf(task)}>
            {home}
          </a>
        )}
        {hasEnded(task) && <SaveAsCase task={task} />}
        <Controls task={task} />
      </div>
      {waiting?.asked_by && (
        <Question
          key={waiting.asked_by + waiting.since}
          asker={waiting.asked_by}
          on={waiting}
          shownOn={task.id}
        />
      )}
      {waiting && !waiting.asked_by && waiting.reason !== "children" && (
        <Notice tone={waiting.needs_person ? "warn" : "plain"}>
          <div class="row">
            <p class="grow">
              <Wait on={waiting} />
            </p>
            <Remedy on={waiting} />
          </div>
        </Notice>
      )}
      {error && <Failed with={error} />}
      {task.budget_microcents != null && counting(task) > task.budget_microcents && (
        <Notice tone="warn">It is over its budget: {spent(task)}.</Notice>
      )}
    </>
  );
}

function StatusOfRun({ id }: { id: string }): JSX.Element | null {
  const run = useRun(id).data;
  return run ? <Outcome of={run} /> : null;
}

function Work({ task }: { task: Task }): JSX.Element {
  if (task.type === "loop_run") return <RunOverview id={task.id} backtest={backtestOf(task)} />;
  if (task.type === "digest")
    return (
      <div class="panel">
        <Markdown text={task.result ?? ""} />
      </div>
    );
  if (task.type === "proposal") return <Proposed task={task} />;
  if (task.type === "round") return <Round task={task} />;
  if (task.type === "consolidation") return <Consolidation task={task} />;
  if (task.type === "repo_check") return <RepoReport task={task} />;
  const report = reportOf(task);
  if (report?.checks.length) return <Checks of={report.checks} />;
  if (task.type === "verify" && !hasEnded(task)) return <LiveText writer={task.id} />;
  const isAgents = task.type === "agent";
  const resultIsOutput = task.type === "node" || task.type === "workflow_run";
  return (
    <>
      {(task.description || task.images.length > 0) && !task.run_id && (
        <div class="panel stack">
          {task.description && <Markdown text={task.description} />}
          <Images of={task.images} />
        </div>
      )}
      {task.input != null && <Json value={task.input} />}
      {task.plan.length > 0 && <Plan steps={task.plan} />}
      {isAgents &&
        (task.delegated ? (
          <WholeTree task={task} current={task.id} />
        ) : (
          <Children id={task.id} heading="Children" />
        ))}
      {isAgents && <Forks of={task} />}
      {isAgents && <Transcript task={task} />}
      {report && <p class="panel">Nothing had changed, so there was nothing to check.</p>}
      {!isAgents && !resultIsOutput && task.result && <Verbatim text={task.result} />}
      {task.output != null && !report && <Json value={task.output} />}
      {!isAgents && <Children id={task.id} heading="Children" />}
    </>
  );
}

function Proposed({ task }: { task: Task }): JSX.Element {
  return (
    <p class="panel">
      {task.result ??
        "The server proposed this from an agent's track record or a round's evidence. Only a person's approval carries it out."}
    </p>
  );
}

function Parent({ task: { type, parent_id, run_id, node_id, session_id } }: { task: Task }): JSX.Element {
  if (session_id) return <a href={`#/chat/${session_id}`}>Its chat</a>;
  if (node_id)
    return <a href={`#/workflow-runs/${run_id}?${new URLSearchParams({ node: node_id })}`}>Its run</a>;
  return <a href={`#/tasks/${parent_id}`}>{run_id && type !== "loop_run" ? "Its run" : "Its parent"}</a>;
}

function About({ task }: { task: Task }): JSX.Element {
  const from = task.forked_from;
  const amount = (microcents?: number | null): string | false => !!microcents && dollars(microcents);
  const facts = {
    "Part of": task.parent_id && <Parent task={task} />,
    Agent: task.assigned_to,
    Executor: task.executor,
    "Forked from": from && <a href={`#/tasks/${from.task_id}`}>Its original, after step {from.step}</a>,
    Reviewers: task.reviewers.join(", "),
    Kind: task.kind !== "task" && words(task.kind),
    Workflow: task.dispatch && (
      <>
        {task.dispatch.workflow} of <a href={`#/squads/${task.dispatch.squad}`}>{task.dispatch.squad}</a>
      </>
    ),
    Notifies: task.notify_channel,
    Repository: task.repo,
    Priority: words(task.priority),
    Cost: costOf(task),
    Inherited: amount(from?.inherited_cost_microcents),
    Held: amount(task.held_microcents),
    Unconfirmed: task.unconfirmed_microcents > 0 && <a href="#/spend">What that means</a>,
    Budget: amount(task.budget_microcents),
    Turns: task.turns,
    Tokens: `${task.input_tokens.toLocaleString()} in, ${task.output_tokens.toLocaleString()} out`,
    "Waits for":
      task.dependencies.length > 0 &&
      task.dependencies.map((id) => (
        <span key={id} class="detail">
          <TaskLink id={id} />
        </span>
      )),
    Filed: (
      <>
        <Ago at={task.created_at} /> by {task.created_by.name}
      </>
    ),
  };
  return (
    <div class="panel">
      <Facts of={facts} />
    </div>
  );
}
