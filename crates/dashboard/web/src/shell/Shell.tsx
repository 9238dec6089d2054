import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { cache, noteEvent } from "../api/cache";
import { useStop } from "../api/configuration";
import { follow } from "../api/feed";
import { Approvals } from "../approvals/Approvals";
import { BacktestPage } from "../backtests/BacktestPage";
import { Backtests } from "../backtests/Backtests";
import { Bank } from "../bank/Bank";
import { Cases } from "../bank/Cases";
import { Versions } from "../bank/Versions";
import { Board } from "../board/Board";
import { Chat } from "../chat/Chat";
import { Goals } from "../evolve/Goals";
import { useMe } from "../me";
import { Memory } from "../memory/Memory";
import { usePlace } from "../place";
import { Runs } from "../runs/Runs";
import { Schedules } from "../schedules/Schedules";
import { Settings } from "../settings/Settings";
import { Spend } from "../spend/Spend";
import { Catalogue } from "../squads/Catalogue";
import { SquadPage } from "../squads/SquadPage";
import { Squads } from "../squads/Squads";
import { Start } from "../start/Start";
import { TaskPage } from "../task/TaskPage";
import { NotFound } from "../ui/Notice";
import { RunPage } from "../workflows/RunPage";
import { WorkflowPage } from "../workflows/WorkflowPage";
import { Workflows } from "../workflows/Workflows";
import { Header } from "./Header";

const PAGE_PER_ID = ["tasks", "workflows", "workflow-runs", "squads", "backtests", "bank"];

export function Shell(): JSX.Element {
  const isConnected = useFeed();
  const { path } = usePlace();
  const main = useRef<HTMLElement>(null);
  const view = path.slice(0, PAGE_PER_ID.includes(path[0] ?? "") ? 2 : 1).join("/");
  useEffect(() => {
    if (view) main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [view]);

  return (
    <>
      <Header>
        <div role="status">
          {!isConnected && (
            <p class="banner warn">Connection lost. This page will catch up when it is back.</p>
          )}
          <StopBanner />
        </div>
      </Header>
      <main ref={main} tabIndex={-1}>
        <View path={path} />
      </main>
    </>
  );
}

function View({ path: [page, id, part] }: { path: string[] }): JSX.Element {
  switch (page) {
    case undefined:
      return <Board />;
    case "tasks":
      return id ? <TaskPage key={id} id={id} part={part} /> : <Board />;
    case "chat":
      return <Chat id={id} />;
    case "workflows":
      return id ? <WorkflowPage key={id} id={id} part={part} /> : <Workflows />;
    case "workflow-runs":
      return id ? <RunPage key={id} id={id} /> : <Workflows />;
    case "squads":
      return id ? <SquadPage key={id} name={id} /> : <Squads />;
    case "catalogue":
      return <Catalogue />;
    case "schedules":
      return <Schedules />;
    case "memory":
      return <Memory part={id} />;
    case "approvals":
      return <Approvals id={id} />;
    case "start":
      return <Start />;
    case "runs":
      return <Runs part={id} />;
    case "backtests":
      return id ? <BacktestPage key={id} id={id} /> : <Backtests />;
    case "goals":
      return <Goals />;
    case "bank":
      return id ? <Versions key={id} agent={id} /> : <Bank />;
    case "cases":
      return <Cases />;
    case "spend":
      return <Spend />;
    case "settings":
      return <Settings part={id} />;
    default:
      return <NotFound />;
  }
}

/** Keeps every read current, and returns whether it can. */
function useFeed(): boolean {
  const after = useRef(useMe().as_of_seq);
  const [isConnected, setConnected] = useState(true);
  useEffect(
    () =>
      follow({
        after: after.current,
        onEvent: noteEvent,
        onGap: () => void cache.invalidateQueries(),
        onConnection(isOpen) {
          setConnected(isOpen);
          if (isOpen) void cache.refetchQueries({ type: "active", predicate: ({ state }) => !!state.error });
        },
      }),
    [],
  );
  return isConnected;
}

function StopBanner(): JSX.Element | null {
  const stop = useStop().data;
  const engaged = stop?.server ?? stop?.tenant;
  if (!engaged) return null;
  return (
    <p class="banner bad">
      {engaged.by.name} has stopped all work{engaged.reason ? `: ${engaged.reason}` : "."}{" "}
      <a href="#/settings/stop">Stop switch</a>
    </p>
  );
}
