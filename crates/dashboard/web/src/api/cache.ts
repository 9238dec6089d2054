// The page holds no copy of the server's rules. An event only says which reads are out of date.

import { QueryClient } from "@tanstack/preact-query";
import { isFinal } from "./client";
import type { FeedEvent } from "./types";

/** The first part of every query's key. Events never touch `fixed`. */
export type Topic = keyof typeof CONCERNS | `task:${string}` | `files:${string}` | "fixed";

const CONCERNS = {
  board: /^(task|loop|approval|cost|run|node|session)\.|^agent\.(plan_updated|executor_started)/,
  approvals: /^(approval|settings)\./,
  spend: /^(cost|settings|tenant)\.|^loop\.status_changed/,
  configuration: /^(definition|settings|key|stop|tenant|trust|bank)\./,
  workflows: /^(definition|schedule)\./,
  // A task's end can start the digest's schedule.
  schedules: /^(definition|schedule|settings)\.|^task\.status_changed/,
  // A goal's last run and a round's new versions have no events of their own.
  evolve: /^(definition|bank)\.|^task\.(created|status_changed)/,
  memory: /^memory\./,
  deliveries: /^source\./,
  audit:
    /^(definition|settings|key|stop|tenant|approval|trust|bank)\.|^(cost\.settled|schedule\.paused|task\.updated)/,
};

const LEAST_PAUSE_MS = 250;
/** However busy the feed is, a topic's reads take up at most a quarter of the time. */
const PAUSE_PER_READ = 3;

export const cache = new QueryClient({
  defaultOptions: {
    queries: {
      retry: (failures, error) => failures < 3 && !isFinal(error),
      refetchOnWindowFocus: false,
      // A server on this machine needs no network.
      networkMode: "always",
    },
    mutations: { networkMode: "always" },
  },
});

/** The topics that are being read, and whether each must then be read again. */
const refreshing = new Map<Topic, boolean>();

export async function refresh(topic: Topic): Promise<void> {
  const filter = { queryKey: [topic] };
  if (refreshing.has(topic)) return void refreshing.set(topic, true);
  if (!cache.getQueryCache().findAll(filter).length) return;
  do {
    refreshing.set(topic, false);
    const started = performance.now();
    // A read that is under way may be older than the event.
    await cache.cancelQueries(filter);
    await cache.invalidateQueries(filter);
    const pause = Math.max(LEAST_PAUSE_MS, PAUSE_PER_READ * (performance.now() - started));
    await new Promise((resolve) => setTimeout(resolve, Math.min(pause, 20 * LEAST_PAUSE_MS)));
  } while (refreshing.get(topic));
  refreshing.delete(topic);
}

/** Has the event `configuration` whenever a setting or a definition has changed. */
export const news = new EventTarget();

export function noteEvent(event: FeedEvent): void {
  if (CONCERNS.configuration.test(event.type)) news.dispatchEvent(new Event("configuration"));
  for (const [topic, types] of Object.entries(CONCERNS)) {
    if (types.test(event.type)) void refresh(topic as Topic);
  }
  const mayChangeFiles = /^(agent\.(tool_result|executor_started)|task\.status_changed)$/.test(event.type);
  for (const id of new Set([event.task_id, event.run_id, event.session_id])) {
    if (id) void refresh(`task:${id}`);
    if (id && mayChangeFiles) void refresh(`files:${id}`);
  }
}
