import { useAgents, useRepos, useSquads } from "../api/configuration";
import type { Schemas } from "../api/types";
import { useMay } from "../me";
import { words } from "../ui/format";

export type NoteName = Schemas["NoteName"];

export const SHARED = "shared";
export const ARCHIVE = "archive";

const NAMES: Record<string, string> = { agent: "Notes of", squad: "Wiki of", repo: "Repository" };

export function nameOf(shelf: string): string {
  const [kind = "", owner] = shelf.split(":");
  return owner ? `${NAMES[kind] ?? kind} ${owner}` : words(shelf);
}

/** A search also finds what a removed owner has left. */
export function useShelves(): string[] {
  const agents = useAgents().data?.flatMap(({ id, notes }) => (notes ? [`agent:${id}`] : []));
  const squads = useSquads().data?.map(({ name }) => `squad:${name}`);
  const repos = useRepos().data?.map(({ name }) => `repo:${name}`);
  return [SHARED, ...(agents ?? []), ...(squads ?? []), ...(repos ?? []), ARCHIVE];
}

export function useMayWrite(shelf: string): boolean {
  return useMay(shelf === SHARED ? "member" : "admin");
}

export const linkTo = ({ shelf, key }: NoteName): string => `#/memory?${new URLSearchParams({ shelf, key })}`;

export const paramsOf = ({ shelf, key }: NoteName) => ({ path: { key }, query: { shelf } });
