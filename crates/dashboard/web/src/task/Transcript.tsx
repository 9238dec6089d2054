import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";
import { api } from "../api/client";
import { useGrowing } from "../api/reads";
import type { Message, Task } from "../api/types";
import { useMay } from "../me";
import { Badge } from "../ui/Badge";
import { Fold } from "../ui/Fold";
import { counted, dollars } from "../ui/format";
import { Images } from "../ui/Images";
import { Listed } from "../ui/Loaded";
import { Markdown } from "../ui/Markdown";
import { Ago } from "../ui/Time";
import { exactly, Verbatim } from "../ui/Verbatim";
import { Fork } from "./Forks";
import { useFollowing } from "./following";
import { LiveText } from "./LiveText";
import { hasEnded } from "./Standing";
import { Arguments, gistOf } from "./ToolArguments";

type From<Role> = Extract<Message, { role: Role }>;

const TOLD = { system: "System prompt", user: "Told to the agent", summary: "Summary of the earlier work" };

export function Transcript({ task }: { task: Task }): JSX.Element {
  const messages = useGrowing([`task:${task.id}`, "messages"], (query) =>
    api.GET("/v1/tasks/{id}/messages", { params: { path: { id: task.id }, query } }),
  );
  const isLive = !hasEnded(task);
  const forkable = useMay("member") ? task.id : undefined;
  const drawn = useMemo(
    () => drawMessages(messages.data ?? [], isLive, forkable),
    [messages.data, isLive, forkable],
  );
  const section = useFollowing(isLive && !!messages.data);
  const lastReply = messages.data?.findLast((message) => message.role === "assistant");
  return (
    <section ref={section} class="stack" aria-label="Transcript">
      <Listed read={messages} empty="The agent has not started.">
        {() => <ol class="stack tight">{drawn}</ol>}
      </Listed>
      {/* It listens from the start, so that it has the first word too. */}
      <div hidden={task.status !== "in_progress"}>
        {isLive && <LiveText writer={task.id} stored={lastReply?.call_id} />}
      </div>
    </section>
  );
}

/** As items of a list. The replies of the task `forkable` offer a fork. */
export function drawMessages(messages: Message[], isLive: boolean, forkable?: string): JSX.Element[] {
  const results = new Map<string, From<"tool">>();
  const steps = new Map<number, number>();
  for (const message of messages) {
    // A turn of a chat shares its transcript with the other turns.
    if (message.role === "assistant" && message.task_id === forkable)
      steps.set(message.position, steps.size + 1);
    if (message.role === "tool") results.set(`${message.call.step}.${message.call.position}`, message);
  }
  return messages.flatMap((message) => {
    if (message.role === "tool") return [];
    const resultOf = (position: number): From<"tool"> | undefined =>
      results.get(`${message.position}.${position}`);
    const step = steps.get(message.position);
    return (
      <li key={message.position}>
        {message.role === "assistant" ? (
          <Reply reply={message} resultOf={resultOf} isLive={isLive}>
            {forkable && step && <Fork id={forkable} step={step} />}
          </Reply>
        ) : (
          <Told message={message} />
        )}
      </li>
    );
  });
}

function Told({ message }: { message: From<keyof typeof TOLD> }): JSX.Element {
  const summary = (
    <>
      <span class="quiet grow">{TOLD[message.role]}</span>
      <ImageCount in={message} />
    </>
  );
  return (
    <Fold summary={summary}>
      {() => (
        <div class="stack tight">
          <Verbatim text={message.content} />
          <Images of={message.images} />
        </div>
      )}
    </Fold>
  );
}

/** A transcript may have hundreds, so each is fetched only once its fold is opened. */
function ImageCount({ in: { images } }: { in: Message }): JSX.Element | null {
  return images.length ? <Badge of="images">{counted(images.length, "image")}</Badge> : null;
}

interface ReplyProps {
  reply: From<"assistant">;
  resultOf(position: number): From<"tool"> | undefined;
  isLive: boolean;
  children: ComponentChildren;
}

/** Tools are free. What a call costs is the reply that asked for it. */
function Reply({ reply, resultOf, isLive, children }: ReplyProps): JSX.Element {
  const { usage, cost_microcents: cost } = reply;
  return (
    <article class="turn stack tight">
      <div class="row">
        <p class="quiet dotted grow">
          <strong>{reply.model}</strong>
          <span>{cost == null ? "cost unconfirmed" : dollars(cost)}</span>
          {usage && (
            <span>{`${usage.input_tokens.toLocaleString()} in, ${usage.output_tokens.toLocaleString()} out`}</span>
          )}
          <Ago at={reply.created_at} />
        </p>
        {children}
      </div>
      {reply.content && <Markdown text={reply.content} />}
      {reply.tool_calls.map((call, position) => {
        const result = resultOf(position);
        const summary = (
          <>
            <strong>{call.tool}</strong>
            <code class="grow">{exactly(gistOf(call.arguments))}</code>
            {result && <ImageCount in={result} />}
            <Badge of={result?.outcome ?? (isLive ? "pending" : "not_run")} />
          </>
        );
        return (
          // biome-ignore lint/suspicious/noArrayIndexKey: a call is named by its position
          <Fold key={position} summary={summary}>
            {() => (
              <div class="stack tight">
                <Arguments of={call.arguments} />
                {result && <Arguments of={{ output: result.content }} />}
                <Images of={result?.images} />
              </div>
            )}
          </Fold>
        );
      })}
    </article>
  );
}
