import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";
import { api } from "../api/client";
import { useAll, useGrowing } from "../api/reads";
import type { Approval, Message, Task } from "../api/types";
import { Decided } from "../approvals/Detail";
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
import { CallOutcome } from "./Outcome";
import { hasEnded } from "./Standing";
import { Arguments, gistOf } from "./ToolArguments";

type From<Role> = Extract<Message, { role: Role }>;

const TOLD = { system: "System prompt", user: "Told to the agent", summary: "Summary of the earlier work" };

export function Transcript({ task }: { task: Task }): JSX.Element {
  const messages = useGrowing([`task:${task.id}`, "messages"], (query) =>
    api.GET("/v1/tasks/{id}/messages", { params: { path: { id: task.id }, query } }),
  );
  const isLive = !hasEnded(task);
  const mayFork = useMay("member");
  const approvals = useAll(["approvals", "task", task.id], (paging) =>
    api.GET("/v1/approvals", { params: { query: { ...paging, task_id: task.id } } }),
  ).data;
  // biome-ignore lint/correctness/useExhaustiveDependencies: a task is read again at every event, and only its status matters
  const drawn = useMemo(
    () => drawMessages(messages.data ?? [], { task, approvals, mayFork }),
    [messages.data, task.status, approvals, mayFork],
  );
  const section = useFollowing(isLive && !!messages.data);
  const lastReply = messages.data?.findLast((message) => message.role === "assistant");
  return (
    <section ref={section} class="stack" aria-label="Transcript">
      <Listed
        read={messages}
        empty={
          task.status === "in_progress" ? "The agent is on its first call." : "The agent has not started."
        }
      >
        {() => <ol class="stack tight">{drawn}</ol>}
      </Listed>
      {task.status === "in_progress" && <LiveText writer={task.id} stored={lastReply?.call_id} />}
      {task.result && messages.data && task.result.trim() !== lastReply?.content.trim() && (
        <section class="panel stack tight" aria-label="Result">
          <h2>Result</h2>
          <Markdown text={task.result} />
        </section>
      )}
    </section>
  );
}

interface Setting {
  task: Task;
  /** Of its calls. */
  approvals?: Approval[];
  mayFork?: boolean;
}

/** As items of a list. */
export function drawMessages(messages: Message[], setting: Setting): JSX.Element[] {
  const forkable = setting.mayFork ? setting.task.id : undefined;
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
          <Reply reply={message} resultOf={resultOf} {...setting}>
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

interface ReplyProps extends Setting {
  reply: From<"assistant">;
  resultOf(position: number): From<"tool"> | undefined;

  children: ComponentChildren;
}

/** Tools are free. What a call costs is the reply that asked for it. */
function Reply({ reply, resultOf, task, approvals, children }: ReplyProps): JSX.Element {
  const isKept = !!task.forked_from && Date.parse(reply.created_at) <= Date.parse(task.created_at);
  const next = reply.tool_calls.findIndex((_, position) => !resultOf(position));
  const decisionOn = (position: number): Approval | undefined =>
    approvals?.findLast(
      ({ action, decided_by }) =>
        decided_by &&
        "call" in action &&
        action.call?.step === reply.position &&
        action.call.position === position,
    );
  const { usage, cost_microcents: cost } = reply;
  return (
    <article class="turn stack tight">
      <div class="row">
        <p class="quiet dotted grow">
          <strong>{reply.model}</strong>
          <span>{isKept ? "kept from the original" : cost == null ? "cost unconfirmed" : dollars(cost)}</span>
          {usage && (
            <span>{`${usage.input_tokens.toLocaleString()} in, ${usage.output_tokens.toLocaleString()} out`}</span>
          )}
          {!isKept && <Ago at={reply.created_at} />}
        </p>
        {children}
      </div>
      {reply.content && <Markdown text={reply.content} />}
      {reply.tool_calls.map((call, position) => {
        const [result, decision] = [resultOf(position), decisionOn(position)];
        const summary = (
          <>
            <strong>{call.tool}</strong>
            <code class="grow">{exactly(gistOf(call.arguments))}</code>
            {result && <ImageCount in={result} />}
            {decision?.status === "approved" && (
              <span class="quiet">Approved by {decision.decided_by?.name}</span>
            )}
            <CallOutcome result={result} task={task} isNext={position === next} />
          </>
        );
        return (
          // biome-ignore lint/suspicious/noArrayIndexKey: a call is named by its position
          <Fold key={position} summary={summary}>
            {() => (
              <div class="stack tight">
                {decision && <Decided approval={decision} />}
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
