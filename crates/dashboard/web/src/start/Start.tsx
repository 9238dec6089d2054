// From an empty tenant to a first run. Each step is read off the server, so it can be left and taken up again.

import type { ComponentChildren, JSX } from "preact";
import { api, ifUnchanged } from "../api/client";
import { useOpenRepos, useRepos, useSettings } from "../api/configuration";
import type { Schemas } from "../api/types";
import { useMay } from "../me";
import { usePlace, useTitle, vary } from "../place";
import { TicketForm } from "../runs/NewRun";
import { Controls } from "../task/Controls";
import { Listening } from "../task/LiveText";
import { Failed, Held, hasEnded, useTask } from "../task/Standing";
import { Action } from "../ui/Action";
import { DraftScope } from "../ui/drafts";
import { Fold } from "../ui/Fold";
import { Options } from "../ui/Form";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { Commands, hasChecks, startCheck } from "./Commands";
import { Findings } from "./Findings";
import { NewModel } from "./NewModel";
import { NewRepo } from "./NewRepo";

export function Start(): JSX.Element {
  useTitle("Start");
  const isAdmin = useMay("admin");
  const { query } = usePlace();
  const [settings, repos] = [useSettings(), useRepos().data];
  const repo = repos?.find(({ name }) => name === query.get("repo"));
  const check = query.get("check");
  return (
    <div class="page narrow stack">
      <h1>From a ticket to a reviewed branch</h1>
      {!isAdmin && <Notice tone="plain">Only an admin can add a model or a repository.</Notice>}
      <Loaded read={settings}>
        {({ default_model: model }) => (
          <ol class="steps stack">
            <Step heading="A model">
              {model ? (
                <>
                  <p>
                    Agents use <code>{model.model}</code> from {model.provider}.
                  </p>
                  {isAdmin && (
                    <Fold key={model.provider + model.model} summary="Use another">
                      {() => <NewModel />}
                    </Fold>
                  )}
                </>
              ) : (
                isAdmin && <NewModel />
              )}
            </Step>
            <Step heading="A repository">
              {!!repos?.length && (
                <select
                  aria-label="Repository to set up"
                  onChange={(event) => vary({ repo: event.currentTarget.value, check: "" })}
                >
                  <option value="">A new one</option>
                  <Options of={repos.map(({ name }) => name)} chosen={repo?.name} />
                </select>
              )}
              {repo ? (
                <p class="quiet whole">
                  {repo.url} <a href={`#/settings/repositories?open=${repo.name}`}>Edit</a>
                </p>
              ) : (
                isAdmin && <NewRepo />
              )}
            </Step>
            <Step heading="Its commands">
              {!repo ? (
                <p class="quiet">
                  The server proposes them from the repository's files, and tries them without a model.
                </p>
              ) : check ? (
                <Trial key={check} id={check} repo={repo} />
              ) : (
                isAdmin && <Commands key={repo.name} repo={repo} proposals={[]} />
              )}
            </Step>
            <Step heading="A ticket">
              {repo && hasChecks(repo) && model ? (
                <FirstTicket repo={repo.name} />
              ) : (
                <p class="quiet">Agents plan, develop and review it, and you approve the push.</p>
              )}
            </Step>
          </ol>
        )}
      </Loaded>
    </div>
  );
}

function Step({ heading, children }: { heading: string; children: ComponentChildren }): JSX.Element {
  return (
    <li>
      <section class="panel stack tight" aria-label={heading}>
        <h2>{heading}</h2>
        {children}
      </section>
    </li>
  );
}

function Trial({ id, repo }: { id: string; repo: Schemas["RepoView"] }): JSX.Element {
  const isAdmin = useMay("admin");
  return (
    <Loaded read={useTask(id)}>
      {(task) => (
        <Listening to="task_id" id={id} isLive={!hasEnded(task)}>
          {task.waiting_on && <Held id={id} on={task.waiting_on} />}
          {task.error && <Failed with={task.error} />}
          <Findings task={task} repo={repo} />
          {!hasEnded(task) && <Controls task={task} />}
          {isAdmin && hasEnded(task) && !hasChecks(repo) && (
            <div class="row">
              <Action run={() => startCheck(repo.name)}>Check again</Action>
            </div>
          )}
          {isAdmin && hasEnded(task) && (
            <Commands
              repo={repo}
              proposals={(task.output as Schemas["RepoReport"] | undefined)?.proposals ?? []}
            />
          )}
        </Listening>
      )}
    </Loaded>
  );
}

function FirstTicket({ repo }: { repo: string }): JSX.Element {
  const [open, isAdmin] = [useOpenRepos(), useMay("admin")];
  const mayStart = useMay("member");
  if (open?.includes(repo))
    return mayStart ? (
      <DraftScope.Provider value={`${repo} ticket`}>
        <TicketForm key={repo} repos={[repo]} />
      </DraftScope.Provider>
    ) : (
      <p>Your role only reads.</p>
    );

  async function allow(): Promise<void> {
    const { data, response } = await api.GET("/v1/settings");
    const allowed_repos = [...new Set([...(data?.loop_engineering?.allowed_repos ?? []), repo])];
    await api.PATCH("/v1/settings", {
      params: { header: ifUnchanged(response) },
      body: { loop_engineering: { enabled: true, allowed_repos } },
    });
  }

  return (
    <div class="row">
      <p class="grow">
        Runs are off for {repo}. With them on, the server may add branches to it, as{" "}
        <a href="#/settings/autonomy">your rules</a> allow.
      </p>
      {isAdmin && (
        <Action tone="primary" run={allow}>
          Switch runs on
        </Action>
      )}
    </div>
  );
}
