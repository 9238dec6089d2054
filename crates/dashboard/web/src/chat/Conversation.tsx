import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { api } from "../api/client";
import { type Read, useGrowing } from "../api/reads";
import type { Message, Session, Task } from "../api/types";
import { Asking } from "../approvals/Asking";
import { useApproval } from "../approvals/reads";
import { Listening, LiveText } from "../task/LiveText";
import { Failed, Held, hasEnded } from "../task/Standing";
import { drawMessages } from "../task/Transcript";
import { Images } from "../ui/Images";
import { Listed, Loaded } from "../ui/Loaded";

/** `turns` are newest first. */
export function Conversation({
  session: { id, ...session },
  turns,
}: {
  session: Session;
  turns: Read<Task[]>;
}): JSX.Element {
  const messages = useGrowing([`task:${id}`, "messages"], (query) =>
    api.GET("/v1/sessions/{id}/messages", { params: { path: { id }, query } }),
  );
  const drawn = useMemo(
    () =>
      turns.data
        ?.toReversed()
        .map((turn) => <Turn key={turn.id} turn={turn} transcript={messages.data ?? []} />),
    [turns.data, messages.data],
  );
  const live = turns.data?.find((turn) => !hasEnded(turn));
  const waiting = session.waiting_on ?? live?.waiting_on;
  const lastReply = messages.data?.findLast((message) => message.role === "assistant");
  return (
    <div class="stack">
      <Loaded read={messages}>
        {() => (
          <Listed read={turns} empty="Nothing has been said yet.">
            {() => <ol class="stack">{drawn}</ol>}
          </Listed>
        )}
      </Loaded>
      <div hidden={!live || !!waiting}>
        <Listening to="session_id" id={id}>
          <LiveText writer={live?.id} stored={lastReply?.call_id} />
        </Listening>
      </div>
      {waiting?.approval_id ? (
        <Pending key={waiting.approval_id} id={waiting.approval_id} />
      ) : (
        waiting && <Held id={id} on={waiting} />
      )}
    </div>
  );
}

/** What was said comes from the turn's task, since the transcript lacks it until the turn starts. */
function Turn({ turn, transcript }: { turn: Task; transcript: Message[] }): JSX.Element {
  const own = transcript.filter(({ task_id, role }) => task_id === turn.id && role !== "system");
  const said = own.find(({ role, content }) => role === "user" && content === turn.description);
  const replies = own.filter((message) => message !== said);
  return (
    <li class="stack tight">
      <div class="said">
        <strong class="quiet detail">{turn.created_by.name}</strong>
        {turn.description}
        <Images of={turn.images} />
      </div>
      {replies.length > 0 && <ol class="stack tight">{drawMessages(replies, { task: turn })}</ol>}
      {turn.error && <Failed with={turn.error} />}
      {turn.status === "cancelled" && <p class="quiet">This turn was cancelled.</p>}
    </li>
  );
}

function Pending({ id }: { id: string }): JSX.Element {
  return <Loaded read={useApproval(id)}>{(approval) => <Asking approval={approval} />}</Loaded>;
}
