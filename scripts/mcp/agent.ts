// An agent whose model makes the calls that it is told to.

import type { call, Team } from "./rig";

export const hire = (team: Team, tools: string[]) =>
  team.send("PUT", "/v1/agents/caller", { system_prompt: "You call tools.", tools });

/** Returns the task once it has ended or needs a person. */
export function ask(team: Team, ...calls: ReturnType<typeof call>[]) {
  team.yard.model.script("Make the calls", calls);
  return team.file("Make the calls", { assigned_to: "caller" });
}

/** What each call came to, once the task has completed. */
export async function results(team: Team, task: { id: string }) {
  const { status } = await team.get(`/v1/tasks/${task.id}?wait=60`);
  if (status !== "completed") throw new Error(`the task is ${status}`);
  const page = await team.get(`/v1/tasks/${task.id}/messages`);
  const messages: { role: string; outcome: string; content: string }[] = page.items;
  return messages
    .filter(({ role }) => role === "tool")
    .map(({ outcome, content }) => `${outcome}: ${content}`);
}
