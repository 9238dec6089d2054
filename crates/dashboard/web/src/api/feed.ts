// A reader of the WebSocket feed that loses no event to a lost connection.

import { api, BASE_URL, body, Refusal } from "./client";
import type { FeedEvent, Schemas, TokenFrame } from "./types";

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5000;
const CHECK_EVERY_MS = 10_000;

/** What has cut off one socket unseen has cut off the others. */
const silence = new EventTarget();

export interface Reader {
  /** The `seq` to go on from. Without it, each connection starts at the present. */
  after?: number;
  /** Reads only this task's or this session's events, and its live text too. */
  about?: { task_id: string } | { session_id: string };
  onEvent?(event: FeedEvent): void;
  onText?(frame: TokenFrame | Schemas["OutputFrame"]): void;
  onConnection?(isOpen: boolean): void;
  /** The feed no longer reaches back to the cursor, so anything may have changed. */
  onGap?(): void;
}

/** Reads until the function that it returns is called. */
export function follow(reader: Reader): () => void {
  const { about } = reader;
  let cursor = reader.after;
  let failures = 0;
  let isWanted = true;
  let hangUp = (): void => {};

  const head = async (): Promise<number> =>
    (await body(api.GET("/v1/me", { signal: AbortSignal.timeout(CHECK_EVERY_MS) }))).as_of_seq;

  // A browser is not told why a socket was refused, so the list is asked first.
  async function checkCursor(): Promise<void> {
    try {
      await api.GET("/v1/events", { params: { query: { after: cursor, limit: 1 } } });
    } catch (error) {
      if (!(error instanceof Refusal && [410, 422].includes(error.status))) throw error;
      cursor = await head();
      reader.onGap?.();
    }
  }

  function read(ticket: string): Promise<void> {
    const query = new URLSearchParams(
      about ? { ticket, ...about, tokens: "true", output: "true" } : { ticket },
    );
    if (cursor !== undefined) query.set("after", String(cursor));
    const socket = new WebSocket(`${BASE_URL.replace(/^http/, "ws")}/v1/events/ws?${query}`);
    socket.onopen = () => {
      failures = 0;
      reader.onConnection?.(true);
    };
    socket.onmessage = ({ data }: MessageEvent<string>) => {
      const frame: FeedEvent | TokenFrame | Schemas["OutputFrame"] = JSON.parse(data);
      if (!("seq" in frame)) return reader.onText?.(frame);
      if (cursor !== undefined) cursor = frame.seq;
      reader.onEvent?.(frame);
    };
    return new Promise((resolve) => {
      const watch = about ? undefined : watchForSilence();
      hangUp = () => {
        clearInterval(watch);
        silence.removeEventListener("noticed", hangUp);
        socket.onmessage = socket.onclose = null;
        socket.close();
        resolve();
      };
      socket.onclose = hangUp;
      silence.addEventListener("noticed", hangUp);
    });
  }

  // Nor does it see pings. A socket is dead if the server is, or if it stays behind and does not move.
  function watchForSilence(): ReturnType<typeof setInterval> {
    let stuckAt: number | undefined;
    return setInterval(async () => {
      const latest = await head().catch(() => undefined);
      if (latest === undefined || stuckAt === cursor) silence.dispatchEvent(new Event("noticed"));
      else stuckAt = latest > Number(cursor) ? cursor : undefined;
    }, CHECK_EVERY_MS);
  }

  async function connect(): Promise<void> {
    if (cursor !== undefined) await checkCursor();
    const { ticket } = await body(api.POST("/v1/events/tickets"));
    if (isWanted) await read(ticket);
  }

  void (async () => {
    while (isWanted) {
      // Whatever went wrong, the remedy is the same.
      await connect().catch(() => {});
      if (isWanted) reader.onConnection?.(false);
      const pause = Math.min(FIRST_RETRY_MS * 2 ** failures++, LONGEST_RETRY_MS);
      await new Promise((resolve) => setTimeout(resolve, pause * (0.5 + Math.random() / 2)));
    }
  })();

  return () => {
    isWanted = false;
    hangUp();
  };
}
