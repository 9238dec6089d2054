import type { JSX } from "preact";
import { api } from "../api/client";
import { usePages } from "../api/reads";
import { useMay } from "../me";
import { useTitle } from "../place";
import { Table } from "../ui/Table";
import { Ago, Due } from "../ui/Time";
import { RecentRuns } from "./RecentRuns";
import { StoreFile } from "./StoreFile";
import { Trigger } from "./Trigger";

export function Workflows(): JSX.Element {
  useTitle("Workflows");
  const isAdmin = useMay("admin");
  const workflows = usePages(["workflows"], (query) => api.GET("/v1/workflows", { params: { query } }));
  return (
    <div class="page stack">
      <div class="row">
        <h1 class="grow">Workflows</h1>
        {isAdmin && <StoreFile />}
      </div>
      <Table
        read={workflows}
        id={(workflow) => workflow.id}
        empty={
          <>
            There is no workflow yet. An admin stores one as a YAML file, or saves <a href="#/chat">a chat</a>{" "}
            as one.
          </>
        }
        columns={{
          workflow: ({ id, name, description }) => (
            <>
              <a href={`#/workflows/${id}`}>{name || id}</a>
              {description && <span class="quiet clamped">{description}</span>}
            </>
          ),
          trigger: ({ trigger }) => <Trigger of={trigger} />,
          next_run: ({ next_run_at: at }) => at && <Due at={at} />,
          version: ({ version }) => version,
          stored: ({ saved_at }) => <Ago at={saved_at} />,
        }}
      />
      <RecentRuns />
    </div>
  );
}
