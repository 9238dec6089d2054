import type { JSX } from "preact";
import type { Schemas } from "../api/types";
import { useMay } from "../me";
import { Markdown } from "../ui/Markdown";
import { Ago } from "../ui/Time";
import { CommentForm } from "./CommentForm";

interface Props {
  /** The task that asks, which may lie beneath the one that shows it. */
  asker: string;
  shownOn: string;
  on: Schemas["Waiting"];
}

export function Question({ asker, shownOn, on }: Props): JSX.Element {
  const mayAnswer = useMay("member");
  return (
    <section class="asking panel stack" aria-label="Question">
      <div class="row">
        <h2 class="grow">
          {on.needs_person ? "An agent has a question" : "A question for the agent that filed this task"}
        </h2>
        <span class="quiet dotted">
          {asker !== shownOn && (
            <span>
              <a href={`#/tasks/${asker}`}>The task that asks</a>
            </span>
          )}
          <Ago at={on.since} />
        </span>
      </div>
      <Markdown text={on.detail} />
      {mayAnswer && <CommentForm on={asker} label="Your answer" submit="Answer" done="Sent." />}
    </section>
  );
}
