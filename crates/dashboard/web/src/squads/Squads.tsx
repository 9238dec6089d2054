import type { JSX } from "preact";
import { useSquads } from "../api/configuration";
import { useMay } from "../me";
import { Badge } from "../ui/Badge";
import { counted } from "../ui/format";
import { Table } from "../ui/Table";
import { Frame } from "./Frame";
import { Install } from "./Install";

export function Squads(): JSX.Element {
  return (
    <Frame title="Squads" action={useMay("admin") && <Install />}>
      <Table
        read={useSquads()}
        id={(squad) => squad.name}
        empty="No squad is installed. A squad is a bundle of agents, workflows and schedules, which an admin installs."
        columns={{
          squad: ({ name, description }) => (
            <>
              <a href={`#/squads/${name}`}>{name}</a>
              <span class="quiet clamped">{description}</span>
            </>
          ),
          version: ({ version }) => version,
          agents: ({ agents }) => agents.join(", "),
          state: ({ missing_secrets: missing, missing_identities: identities, warnings }) => (
            <div class="row">
              {missing.length ? (
                <Badge of="held" tone="warn">
                  Lacks {counted(missing.length, "secret")}
                </Badge>
              ) : identities.length ? (
                <Badge of="held" tone="warn">
                  Cannot sign in at {identities.map(({ site }) => site).join(", ")}
                </Badge>
              ) : (
                <Badge of="ready" tone="good" />
              )}
              {warnings.length > 0 && <Badge of="warnings">{counted(warnings.length, "warning")}</Badge>}
            </div>
          ),
        }}
      />
    </Frame>
  );
}
