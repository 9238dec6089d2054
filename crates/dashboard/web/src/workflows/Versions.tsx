import type { JSX } from "preact";
import { api } from "../api/client";
import { usePages } from "../api/reads";
import { Table } from "../ui/Table";
import { Ago } from "../ui/Time";

export function Versions({ id }: { id: string }): JSX.Element {
  const versions = usePages(["workflows", id, "versions"], (query) =>
    api.GET("/v1/workflows/{id}/versions", { params: { path: { id }, query } }),
  );
  return (
    <Table
      read={versions}
      id={({ version }) => version}
      empty="No versions."
      columns={{
        source: ({ version }) => (
          <a href={`#/workflows/${id}/source?version=${version}`}>Version {version}</a>
        ),
        by: ({ saved_by }) => saved_by.name,
        stored: ({ saved_at }) => <Ago at={saved_at} />,
      }}
    />
  );
}
