// One agent's part of the bank.

import type { JSX } from "preact";
import { api, body } from "../api/client";
import { useOne } from "../api/reads";
import type { Schemas } from "../api/types";
import { EvolveStopped } from "../evolve/Stop";
import { useMay } from "../me";
import { go, useTitle } from "../place";
import { BudgetField, budgetIn } from "../task/Budget";
import { Arguments } from "../task/ToolArguments";
import { Action, Prompt } from "../ui/Action";
import { Badge } from "../ui/Badge";
import { Fold } from "../ui/Fold";
import { Field, Options, type Submission } from "../ui/Form";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { Ago } from "../ui/Time";
import { Evidence } from "./Evidence";

type Bank = Schemas["BankView"];

export function Versions({ agent: id }: { agent: string }): JSX.Element {
  useTitle(`Versions of ${id}`);
  const isAdmin = useMay("admin");
  const bank = useOne(["evolve", "bank", id], () =>
    api.GET("/v1/agents/{id}/bank", { params: { path: { id } } }),
  );
  return (
    <div class="page stack">
      <Loaded read={bank}>
        {(bank) => (
          <>
            <div class="row headline">
              <h1 class="grow">Versions of {id}</h1>
              {isAdmin && <RollBack bank={bank} />}
              {isAdmin && <StartRound id={id} />}
            </div>
            <p class="quiet dotted">
              <span>
                <a href={`#/settings/agents?open=${id}`}>The agent</a>
              </span>
              <span>
                <a href="#/cases">Cases</a>
              </span>
              <span>
                <a href="#/bank">Rounds</a>
              </span>
            </p>
            <EvolveStopped />
            {!bank.versions.length && <p class="empty">The first round makes the first version.</p>}
            {bank.versions.length > 0 && bank.live_version == null && (
              <Notice tone="plain">A person has edited the agent since, so none of these is live.</Notice>
            )}
            {bank.versions.toReversed().map((version) => (
              <Version key={version.number} bank={bank} version={version} />
            ))}
          </>
        )}
      </Loaded>
    </div>
  );
}

function Version({ bank, version }: { bank: Bank; version: Schemas["HarnessVersion"] }): JSX.Element {
  const { number, parent, improvement } = version;
  const isLive = number === bank.live_version;
  const mayPromote = useMay("admin") && improvement && !isLive;
  async function promote(): Promise<void> {
    const path = { id: bank.agent, version: String(number) };
    const task = await body(api.POST("/v1/agents/{id}/bank/{version}/promote", { params: { path } }));
    const approval = task.waiting_on?.approval_id;
    go(approval ? `#/approvals/${approval}` : `#/tasks/${task.id}`);
  }
  return (
    <section class="panel stack" aria-label={`Version ${number}`}>
      <div class="row steering">
        <h2>Version {number}</h2>
        <span class="row grow">
          {isLive && <Badge of="live" tone="good" />}
          {version.best && <Badge of="best">Best for its part and cause</Badge>}
        </span>
        {mayPromote && <Action run={promote}>Ask to promote</Action>}
      </div>
      <p class="quiet dotted">
        <span>
          {improvement ? <a href={`#/tasks/${improvement.round_id}`}>Won a round</a> : "Written by a person"}
        </span>
        {parent != null && <span>From version {parent}</span>}
        <Ago at={version.created_at} />
      </p>
      {improvement && <Evidence {...improvement} />}
      <Fold summary={<span class="quiet">The whole harness</span>}>
        {() => <Arguments of={version.harness} />}
      </Fold>
    </section>
  );
}

function StartRound({ id }: { id: string }): JSX.Element {
  async function send(values: Record<string, string>, { header }: Submission): Promise<void> {
    const round = await body(
      api.POST("/v1/agents/{id}/bank/rounds", {
        params: { path: { id }, header },
        body: { max_candidates: Number(values.candidates), budget_usd: budgetIn(values) },
      }),
    );
    go(`#/tasks/${round.id}`);
  }
  return (
    <Prompt label="Start a round" title={`Improve ${id}`} submit="Start" tone="primary" send={send}>
      <p>A model proposes edits, and each is tried on every case. Nothing changes without an approval.</p>
      <div class="columns">
        <Field label="Candidates" hint="The more there are, the more each must win by.">
          <select name="candidates">
            <Options of={["1", "2", "3"]} chosen="2" />
          </select>
        </Field>
        <BudgetField hint="For all its trials together." />
      </div>
    </Prompt>
  );
}

function RollBack({ bank: { agent: id, versions, live_version } }: { bank: Bank }): JSX.Element | null {
  const live = versions.find((version) => version.number === live_version);
  if (live ? live.parent == null : !versions.length) return null;
  return (
    <Prompt
      label="Roll back"
      title={`Roll back ${id}?`}
      tone="danger"
      send={(_, { header }) =>
        api.POST("/v1/agents/{id}/bank/rollback", { params: { path: { id }, header } })
      }
    >
      <p>
        {live
          ? `It gets the harness of version ${live.parent} again, at once.`
          : "This undoes, at once, what a person has changed in its harness since the last live version."}
      </p>
    </Prompt>
  );
}
