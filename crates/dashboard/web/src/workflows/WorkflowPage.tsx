import type { JSX } from "preact";
import { api, BASE_URL } from "../api/client";
import { useOne } from "../api/reads";
import type { Workflow } from "../api/types";
import { Explorer } from "../graph/Explorer";
import { useMay } from "../me";
import { go, useTitle } from "../place";
import { Prompt } from "../ui/Action";
import { Facts } from "../ui/Facts";
import { Loaded } from "../ui/Loaded";
import { Tabs } from "../ui/Tabs";
import { Ago, Due } from "../ui/Time";
import { RecentRuns } from "./RecentRuns";
import { RunForm } from "./RunForm";
import { Source } from "./Source";
import { StoreFile } from "./StoreFile";
import { Trigger } from "./Trigger";
import { Versions } from "./Versions";

export function WorkflowPage({ id, part }: { id: string; part?: string }): JSX.Element {
  const isAdmin = useMay("admin");
  const workflow = useOne(["workflows", id], () =>
    api.GET("/v1/workflows/{id}", { params: { path: { id } } }),
  );
  useTitle(workflow.data?.name || id);
  const home = `#/workflows/${id}`;
  const tabs = { Overview: home, Source: `${home}/source`, Versions: `${home}/versions` };
  const current = Object.keys(tabs).find((name) => name.toLowerCase() === part) ?? "Overview";

  return (
    <div class="page stack">
      <Loaded read={workflow}>
        {(workflow) => (
          <>
            <div class="row">
              <h1 class="grow">{workflow.name || id}</h1>
              {isAdmin && <StoreFile workflow={workflow} />}
              {isAdmin && <Removal id={id} />}
            </div>
            {workflow.description && <p>{workflow.description}</p>}
            <Tabs label="Parts of the workflow" tabs={tabs} current={current} />
            {current === "Overview" && <Overview workflow={workflow} />}
            {current === "Source" && <Source latest={workflow} />}
            {current === "Versions" && <Versions id={id} />}
          </>
        )}
      </Loaded>
    </div>
  );
}

function Overview({ workflow }: { workflow: Workflow }): JSX.Element {
  const facts = {
    Id: <code>{workflow.id}</code>,
    Trigger: <Trigger of={workflow.trigger} />,
    "Next run": workflow.next_run_at && <Due at={workflow.next_run_at} />,
    Address: workflow.webhook_path && <code class="selectable">{BASE_URL + workflow.webhook_path}</code>,
    Version: (
      <>
        {workflow.version}, stored <Ago at={workflow.saved_at} /> by {workflow.saved_by.name}
      </>
    ),
    Tags: workflow.tags.join(", "),
  };
  return (
    <>
      <Explorer graph={workflow.graph}>
        <RunForm workflow={workflow} />
        <div class="panel">
          <Facts of={facts} />
        </div>
      </Explorer>
      <RecentRuns workflow={workflow.id} />
    </>
  );
}

function Removal({ id }: { id: string }): JSX.Element {
  async function remove(): Promise<void> {
    await api.DELETE("/v1/workflows/{id}", { params: { path: { id } } });
    go("#/workflows");
  }
  return (
    <Prompt label="Delete" title={`Delete ${id}?`} tone="danger" send={remove}>
      <p>Its versions and its trigger cannot be brought back. Its live runs go on.</p>
    </Prompt>
  );
}
