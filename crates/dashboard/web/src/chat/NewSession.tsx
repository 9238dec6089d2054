import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api, body } from "../api/client";
import { useAgents, useRepos, useSettings } from "../api/configuration";
import type { Schemas } from "../api/types";
import { go } from "../place";
import { Field, Form, Options, type Submission, Tick } from "../ui/Form";
import { Loaded } from "../ui/Loaded";

async function start(values: Record<string, string>, { header }: Submission): Promise<void> {
  const session: Schemas["NewSession"] = {
    agent: values.agent ?? "",
    title: values.title?.trim() || undefined,
    repo: values.repo || undefined,
    git_ref: values.git_ref?.trim() || undefined,
    budget_usd: values.budget ? Number(values.budget) : undefined,
    autonomy: values.review ? { level: "supervised" } : undefined,
  };
  const { id } = await body(api.POST("/v1/sessions", { params: { header }, body: session }));
  go(`#/chat/${id}`);
}

export function NewSession(): JSX.Element {
  const agents = useAgents();
  const repos = useRepos().data?.map((repo) => repo.name);
  const limit = useSettings().data?.budget?.per_task_limit;
  const [agent, setAgent] = useState("assistant");
  const [repo, setRepo] = useState("");
  return (
    <section class="panel stack" aria-label="New chat">
      <h2 class="large">New chat</h2>
      <Loaded read={agents}>
        {(agents) => (
          <Form submit="Start the chat" send={start}>
            <div class="columns">
              <Field label="Agent">
                <select name="agent" required onChange={(event) => setAgent(event.currentTarget.value)}>
                  <Options of={agents.map(({ id }) => id)} chosen={agent} />
                </select>
              </Field>
              <Field label="Title">
                <input name="title" placeholder="By default, your first line" />
              </Field>
              <Field label="Budget in dollars">
                <input name="budget" type="number" min={0} step="any" placeholder={limit?.toString()} />
              </Field>
              <Field label="Repository">
                <select name="repo" onChange={(event) => setRepo(event.currentTarget.value)}>
                  <option value="">None</option>
                  <Options of={repos} chosen={repo} />
                </select>
              </Field>
              {repo && (
                <>
                  <Field label="Branch, tag or commit">
                    <input name="git_ref" placeholder="The default branch" />
                  </Field>
                  <Tick name="review" isOn isWide>
                    Review each patch before it is written
                  </Tick>
                </>
              )}
            </div>
          </Form>
        )}
      </Loaded>
    </section>
  );
}
