// A model that speaks OpenAI Chat from scripts.

import { site } from "./site";

/** A text is streamed, a promise is waited for, and anything else is a tool call. */
type Part = string | Promise<void> | { tool: string; input: object };
export type Reply = Part[];

export const call = (tool: string, input: object = {}) => ({ tool, input });

export function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

export class Model {
  private scripts = new Map<string, Reply[]>();
  readonly asked: string[] = [];

  /** For conversations whose brief has `part`. The latest such script wins. */
  script(part: string, ...replies: Reply[]) {
    this.scripts.delete(part);
    this.scripts.set(part, replies);
  }

  /** Tests share a model, and their briefs are alike. */
  forgetScripts() {
    this.scripts.clear();
  }

  serve() {
    return site(async ({ body, response }) => {
      this.asked.push(String(body));
      const messages: { role: string; content: unknown }[] = JSON.parse(String(body)).messages;
      const brief = JSON.stringify(messages.find(({ role }) => role === "user")?.content);
      const turn = messages.filter(({ role }) => role === "assistant").length;
      const reply = [...this.scripts].findLast(([part]) => brief.includes(part))?.[1][turn] ?? ["Done."];

      response.setHeader("content-type", "text/event-stream");
      const send = (chunk: object) => response.write(`data: ${JSON.stringify(chunk)}\n\n`);
      for (const [index, part] of reply.entries()) {
        if (part instanceof Promise) await part;
        else if (typeof part === "string") send({ choices: [{ delta: { content: part } }] });
        else {
          const asked = { name: part.tool, arguments: JSON.stringify(part.input) };
          send({ choices: [{ delta: { tool_calls: [{ index, id: `call_${index}`, function: asked }] } }] });
        }
      }
      // At the rig's prices, two cents.
      const usage = { prompt_tokens: 1000, completion_tokens: 100 };
      send({
        choices: [{ delta: {}, finish_reason: "stop" }],
        ...(!brief.includes("without usage") && { usage }),
      });
    });
  }
}
