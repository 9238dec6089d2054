import type { JSX } from "preact";
import { api } from "../api/client";
import { useOne } from "../api/reads";
import type { Squad } from "../api/types";
import { useMay } from "../me";
import { go, useTitle } from "../place";
import { ScheduleTable } from "../schedules/ScheduleTable";
import { StoreSecret } from "../settings/StoreSecret";
import { Action, Prompt } from "../ui/Action";
import { Facts } from "../ui/Facts";
import { Fold } from "../ui/Fold";
import { counted } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { Markdown } from "../ui/Markdown";
import { Notice } from "../ui/Notice";
import { onboard } from "./Install";
import { Offer } from "./Offer";

export function SquadPage({ name }: { name: string }): JSX.Element {
  useTitle(name);
  const isAdmin = useMay("admin");
  const squad = useOne(["schedules", "squad", name], () =>
    api.GET("/v1/squads/{name}", { params: { path: { name } } }),
  );
  return (
    <div class="page stack">
      <Loaded read={squad}>
        {(squad) => (
          <>
            <div class="row">
              <h1 class="grow">{squad.name}</h1>
              {isAdmin && <Action run={() => onboard(name)}>Set it up in a chat</Action>}
              {isAdmin && <Remove name={name} />}
            </div>
            {squad.missing_secrets.length > 0 && <Missing squad={squad} />}
            {squad.missing_identities.length > 0 && <Identities squad={squad} />}
            <div class="split">
              <Texts squad={squad} />
              <aside class="panel">
                <About squad={squad} />
              </aside>
            </div>
            {squad.workflows.length > 0 && <h2>Workflows</h2>}
            <div class="offers">
              {squad.workflows.map((workflow) => {
                const missing_secrets = workflow.secrets.filter((key) => squad.missing_secrets.includes(key));
                return <Offer key={workflow.id} entry={{ ...workflow, squad: name, missing_secrets }} />;
              })}
            </div>
            <h2>Schedules</h2>
            <ScheduleTable read={{ data: squad.schedules, error: null }} />
          </>
        )}
      </Loaded>
    </div>
  );
}

function Remove({ name }: { name: string }): JSX.Element {
  async function remove(): Promise<void> {
    await api.DELETE("/v1/squads/{name}", { params: { path: { name } } });
    go("#/squads");
  }
  return (
    <Prompt label="Remove" title={`Remove ${name}?`} tone="danger" send={remove}>
      <p>Its agents, workflows and schedules go with it. Their notes stay.</p>
    </Prompt>
  );
}

function Missing({ squad }: { squad: Squad }): JSX.Element {
  const isAdmin = useMay("admin");
  return (
    <Notice tone="warn">
      <section class="stack tight" aria-label="Missing secrets">
        <strong>Work that needs these secrets is held until an admin sets them</strong>
        {squad.missing_secrets.map((name) => (
          <div key={name} class="row">
            <p class="grow">
              <code class="detail">{name}</code>
              {squad.required_secrets.find(({ key }) => key === name)?.label}
            </p>
            {isAdmin && (
              <StoreSecret
                label="Set"
                secret={{
                  name,
                  plain: squad.required_secrets.some(({ key, type }) => key === name && type === "string"),
                }}
              />
            )}
          </div>
        ))}
      </section>
    </Notice>
  );
}

function Identities({ squad }: { squad: Squad }): JSX.Element {
  return (
    <Notice tone="warn">
      <section class="stack tight" aria-label="Missing identities">
        <strong>Its schedules are held until the tenant can sign in at these hosts</strong>
        {squad.missing_identities.map(({ site, reason }) => (
          <p key={site}>
            <code class="detail">{site}</code>
            {reason}
          </p>
        ))}
        <p>
          Add <a href="#/start">a repository</a> there with its token, or a secret for that host.
        </p>
      </section>
    </Notice>
  );
}

/** Front matter is for tools, and Markdown would draw it as a heading. */
const prose = (text: string): string => text.replace(/^---\n[\s\S]*?\n---(\n|$)/, "");

function Texts({ squad: { page, onboarding, warnings } }: { squad: Squad }): JSX.Element {
  return (
    <div class="stack tight">
      <div class="panel">
        <Markdown text={prose(page)} />
      </div>
      <Fold summary="Setting it up">{() => <Markdown text={prose(onboarding)} />}</Fold>
      {warnings.length > 0 && (
        <Fold summary={counted(warnings.length, "warning")} startsOpen>
          {() => (
            <ul class="bulleted">
              {warnings.map((warning) => (
                <li key={warning}>{warning}</li>
              ))}
            </ul>
          )}
        </Fold>
      )}
    </div>
  );
}

function About({ squad }: { squad: Squad }): JSX.Element {
  const facts = {
    Version: squad.version,
    Author: squad.author,
    Licence: squad.license,
    Agents: squad.agents.map((id) => (
      <a key={id} class="detail" href={`#/settings/agents?open=${id}`}>
        {id}
      </a>
    )),
    Memory: <a href={`#/memory?shelf=squad:${squad.name}`}>Its wiki</a>,
  };
  return <Facts of={facts} />;
}
