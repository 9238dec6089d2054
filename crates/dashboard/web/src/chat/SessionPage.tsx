import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { api } from "../api/client";
import { useAll, useOne } from "../api/reads";
import type { Session } from "../api/types";
import { useMay } from "../me";
import { useTitle } from "../place";
import { Outcome } from "../task/Outcome";
import { Action, Prompt } from "../ui/Action";
import { Field } from "../ui/Form";
import { inDollars, spent } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { Composer } from "./Composer";
import { Conversation } from "./Conversation";
import { Export } from "./Export";

export function SessionPage({ id }: { id: string }): JSX.Element {
  const mayChat = useMay("member");
  const session = useOne([`task:${id}`, "session"], () =>
    api.GET("/v1/sessions/{id}", { params: { path: { id } } }),
  );
  const turns = useAll([`task:${id}`, "turns"], (paging) =>
    api.GET("/v1/tasks", { params: { query: { ...paging, parent_id: id } } }),
  );
  const scroller = useRef<HTMLElement>(null);
  useTitle(session.data?.title ?? "Chat");
  return (
    <div class="session stack tight">
      <Loaded read={session}>
        {(session) => (
          <>
            <div class="row">
              <a class="phone-only" href="#/chat" aria-label="All chats">
                ← Chats
              </a>
              <h2 class="large grow">{session.title}</h2>
              <span role="status">
                <Outcome of={session} />
              </span>
            </div>
            <div class="row">
              <About session={session} />
              {mayChat && session.status === "busy" && (
                <Action
                  tone="danger"
                  run={() => api.POST("/v1/sessions/{id}/cancel", { params: { path: { id } } })}
                >
                  Cancel the turn
                </Action>
              )}
              {mayChat && <Budget session={session} />}
              {mayChat && turns.data?.some((turn) => turn.status === "completed") && <Export id={id} />}
            </div>
            {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
            <section ref={scroller} class="conversation panel" aria-label="Conversation" tabIndex={0}>
              <Conversation session={session} turns={turns} />
            </section>
            {mayChat && (
              <Composer
                session={session}
                onSent={() => scroller.current?.scrollTo(0, scroller.current.scrollHeight)}
              />
            )}
          </>
        )}
      </Loaded>
    </div>
  );
}

function About({ session }: { session: Session }): JSX.Element {
  return (
    <p class="quiet dotted grow about">
      <span>{session.agent}</span>
      {session.repo && <span>{[session.repo, session.git_ref].filter(Boolean).join(" at ")}</span>}
      <span>{spent(session)}</span>
      <span>
        <a href={`#/tasks/${session.id}/changes`}>Changes</a>
      </span>
    </p>
  );
}

function Budget({ session: { id, budget_microcents: budget } }: { session: Session }): JSX.Element {
  return (
    <Prompt
      label="Budget"
      title="Change this chat's budget"
      submit="Save"
      send={({ budget }) =>
        api.PATCH("/v1/sessions/{id}", { params: { path: { id } }, body: { budget_usd: Number(budget) } })
      }
    >
      <Field label="Budget in dollars" hint="For all its turns, what they have spent included.">
        <input
          name="budget"
          type="number"
          min={0}
          step="any"
          required
          defaultValue={inDollars(budget ?? 0)}
        />
      </Field>
    </Prompt>
  );
}
