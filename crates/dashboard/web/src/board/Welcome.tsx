import type { JSX } from "preact";
import { useSettings } from "../api/configuration";
import { useMay, useMe } from "../me";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { NewTask } from "./NewTask";

export function Welcome(): JSX.Element {
  const { tenant } = useMe();
  const mayFile = useMay("member");
  return (
    <div class="page narrow stack">
      <h1>Welcome to Taskyard</h1>
      <p class="quiet">Nothing has been filed in {tenant} yet.</p>
      <div class="panel row">
        <p class="grow">Have a ticket become a reviewed branch in your own repository.</p>
        <a class="button primary" href="#/start">
          Start with a repository
        </a>
      </div>
      <Loaded read={useSettings()}>
        {({ default_model: model, budget, autonomy }) => (
          <ol class="steps stack">
            <li class="panel stack tight">
              <h2>A model and its limits</h2>
              {model ? (
                <p>
                  Agents use <code>{model.model}</code> from {model.provider}. A task may spend $
                  {budget?.per_task_limit} and the month ${budget?.total_monthly}, and autonomy is{" "}
                  <a href="#/settings/autonomy">{autonomy?.level}</a>.
                </p>
              ) : (
                <Notice tone="warn">
                  There is no default model. <a href="#/start">Add one</a>, or start the server with{" "}
                  <code>ANTHROPIC_API_KEY</code>, <code>OPENAI_API_KEY</code>, <code>OPENROUTER_API_KEY</code>{" "}
                  or <code>--ollama MODEL</code>.
                </Notice>
              )}
            </li>
            <li class="panel stack tight">
              <h2>Or file a first task</h2>
              {mayFile ? (
                <NewTask example="Write a script that prints the first ten primes, and run it" />
              ) : (
                <p>Your role only reads. Tasks appear here as soon as a member files them.</p>
              )}
            </li>
          </ol>
        )}
      </Loaded>
    </div>
  );
}
