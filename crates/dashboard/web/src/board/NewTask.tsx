import type { JSX } from "preact";
import { api, body } from "../api/client";
import { useAgents, useExecutors, useRepos, useSettings } from "../api/configuration";
import type { Schemas } from "../api/types";
import { BudgetField, budgetIn } from "../task/Budget";
import { Attach, useAttachments } from "../ui/Attach";
import { Field, Form, Options, type Submission } from "../ui/Form";
import { words } from "../ui/format";

export const PRIORITIES: Schemas["Priority"][] = ["critical", "high", "medium", "low"];

async function file(values: Record<string, string>, { header }: Submission, images: string[]): Promise<void> {
  const task: Schemas["NewTask"] = {
    title: values.title ?? "",
    description: values.description,
    images,
    assigned_to: values.agent || undefined,
    priority: PRIORITIES.find((priority) => priority === values.priority),
    repo: values.repo || undefined,
    budget_usd: budgetIn(values),
    executor: values.executor || undefined,
  };
  const { id } = await body(api.POST("/v1/tasks", { params: { header }, body: task }));
  // Going back leads to the board, and not to the form.
  history.replaceState(null, "", "#/");
  location.assign(`#/tasks/${id}`);
}

export function NewTask({ example }: { example?: string }): JSX.Element {
  const agents = useAgents().data?.map((agent) => agent.id);
  const repos = useRepos().data?.map((repo) => repo.name);
  const settings = useSettings().data;
  const executors = useExecutors().data?.map((executor) => executor.id);
  const strategy = settings?.assignment?.strategy ?? "manual";
  const attached = useAttachments();
  return (
    <Form
      submit="File the task"
      send={async (values, submission) => file(values, submission, await attached.settled())}
    >
      <Field label="Title">
        <input name="title" required defaultValue={example} />
      </Field>
      <div class="stack tight">
        <Field label="Description" hint="What to do, and how to tell that it is done. Markdown works.">
          <textarea name="description" rows={5} onPaste={attached.paste} />
        </Field>
        <Attach to={attached} />
      </div>
      <div class="columns">
        <Field label="Agent">
          <select name="agent">
            {strategy !== "manual" && (
              <option value="" selected>
                Automatic: {words(strategy).toLowerCase()}
              </option>
            )}
            <Options of={agents} chosen={strategy === "manual" && "assistant"} />
          </select>
        </Field>
        <Field label="Repository">
          <select name="repo">
            <option value="">None</option>
            <Options of={repos} />
          </select>
        </Field>
        <Field label="Priority">
          <select name="priority">
            <Options of={PRIORITIES} chosen="medium" name={words} />
          </select>
        </Field>
        <BudgetField />
        {!!executors?.length && (
          <Field label="Executor">
            <select name="executor">
              <option value="">internal</option>
              <Options of={executors} />
            </select>
          </Field>
        )}
      </div>
    </Form>
  );
}
