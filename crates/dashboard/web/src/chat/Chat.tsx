import type { JSX } from "preact";
import { api } from "../api/client";
import { usePages } from "../api/reads";
import type { Session } from "../api/types";
import { useMay } from "../me";
import { useTitle } from "../place";
import { Outcome } from "../task/Outcome";
import { costOf } from "../ui/format";
import { Listed } from "../ui/Loaded";
import { Ago } from "../ui/Time";
import { NewSession } from "./NewSession";
import { SessionPage } from "./SessionPage";

export function Chat({ id }: { id?: string }): JSX.Element {
  const mayChat = useMay("member");
  const sessions = usePages(["board", "sessions"], (query) => api.GET("/v1/sessions", { params: { query } }));
  return (
    <div class={`page inbox chats ${id ? "has-choice" : ""}`}>
      <div class="stack queue">
        <div class="row">
          <h1 class="grow">Chat</h1>
          {mayChat && (
            <a class="button" href="#/chat/new">
              New chat
            </a>
          )}
        </div>
        <Listed read={sessions} empty="No chats yet.">
          {(items) => (
            <ul class="stack tight" aria-label="Chats">
              {items.map((session) => (
                <Entry key={session.id} session={session} isOpen={session.id === id} />
              ))}
            </ul>
          )}
        </Listed>
      </div>
      {id && id !== "new" ? <SessionPage key={id} id={id} /> : <Start isAskedFor={!!id} />}
    </div>
  );
}

function Entry({ session, isOpen }: { session: Session; isOpen: boolean }): JSX.Element {
  return (
    <li class="card stack tight">
      <a class="title clamped" href={`#/chat/${session.id}`} aria-current={isOpen}>
        {session.title}
      </a>
      <div class="row">
        {session.status === "busy" && <Outcome of={session} />}
        <span class="quiet dotted">
          <span>{session.agent}</span>
          <span>{costOf(session)}</span>
          <Ago at={session.updated_at} />
        </span>
      </div>
    </li>
  );
}

/** A phone has room for the list or for the form. */
function Start({ isAskedFor }: { isAskedFor: boolean }): JSX.Element {
  useTitle("Chat");
  const mayChat = useMay("member");
  return (
    <div class={isAskedFor ? undefined : "wide-only"}>
      {mayChat ? <NewSession /> : <p class="empty">Choose a chat to read it.</p>}
    </div>
  );
}
