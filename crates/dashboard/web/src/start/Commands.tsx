// A repository's commands and hosts, and the check that tries them.

import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { api, body, ifUnchanged } from "../api/client";
import { pathOf } from "../api/configuration";
import type { Schemas } from "../api/types";
import { go } from "../place";
import { changesIn, type FieldOf, isSame, patched, valueAt } from "../settings/fields";
import { Inputs } from "../settings/Inputs";
import { CHECKS } from "../settings/Repositories";
import { Conflict } from "../ui/Conflict";
import { DraftScope } from "../ui/drafts";
import { Field, Form, Options, type Submission, Tick } from "../ui/Form";

type Repo = Schemas["RepoView"];

/** A repository must have a check. Until it has its own, it gets one that no run passes. */
export const NO_CHECK = "echo 'This repository has no `verify` commands yet.' && false";

export const hasChecks = (repo: Repo): boolean => !repo.verify.includes(NO_CHECK);

export async function startCheck(repo: string, find_hosts = false): Promise<void> {
  const task = await body(
    api.POST("/v1/repos/{owner}/{name}/check", { params: { path: pathOf(repo) }, body: { find_hosts } }),
  );
  go(`#/start?${new URLSearchParams({ repo, check: task.id })}`);
}

export async function changeRepo(name: string, change: (repo: Repo) => Partial<Repo>): Promise<void> {
  const path = pathOf(name);
  const read = api.GET("/v1/repos/{owner}/{name}", { params: { path } });
  const latest = await body(read);
  const { name: _, ...repo } = { ...latest, ...change(latest) };
  await api.PUT("/v1/repos/{owner}/{name}", {
    params: { path, header: ifUnchanged((await read).response) },
    body: repo,
  });
}

const FIELDS: FieldOf[] = [
  { path: "setup", label: "Setup", kind: "lines", hint: "Commands that install dependencies, one a line." },
  {
    path: "verify",
    label: "Checks",
    rows: CHECKS,
    required: true,
    hint: "They must pass before anything is pushed.",
  },
];

export function Commands({
  repo,
  proposals,
}: {
  repo: Repo;
  proposals: Schemas["ProposedCommands"][];
}): JSX.Element {
  const [source, setSource] = useState(hasChecks(repo) ? undefined : proposals[0]?.source);
  const chosen = proposals.find((proposal) => proposal.source === source);
  // It stands still, so that a colleague's change is not taken for one made here.
  const [opened] = useState(repo);
  const seen = useRef(opened);
  const shown = {
    setup: (chosen ?? opened).setup,
    verify: chosen?.verify ?? (hasChecks(opened) ? opened.verify : []),
  };

  async function save({ find_hosts }: Record<string, string>, { form }: Submission): Promise<void> {
    await changeRepo(repo.name, (latest) => {
      const changed = FIELDS.filter(
        ({ path }) => !isSame(valueAt(latest, path), valueAt(seen.current, path)),
      );
      seen.current = latest;
      if (changed.length)
        throw new Conflict(
          changed.map(({ label }) => label),
          "Save and check",
        );
      return { setup: [], ...patched(shown, changesIn(form, FIELDS, shown)) };
    });
    await startCheck(repo.name, !!find_hosts);
  }

  return (
    <Form submit="Save and check" send={save}>
      {proposals.length > 0 && (
        <Field label="Proposed from" isControlled>
          <select onChange={(event) => setSource(event.currentTarget.value)}>
            {hasChecks(repo) && <option value="">As they are saved</option>}
            <Options of={proposals.map((proposal) => proposal.source)} chosen={source} />
          </select>
        </Field>
      )}
      <DraftScope.Provider value={`${repo.name} ${source}`}>
        <Inputs key={source} fields={FIELDS} document={shown} />
      </DraftScope.Provider>
      <Tick name="find_hosts" isOn={!hasChecks(repo)}>
        Let setup reach any public host this once, to find those that it needs
      </Tick>
    </Form>
  );
}
