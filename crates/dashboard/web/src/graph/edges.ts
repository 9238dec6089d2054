// What a graph's order says. The server refuses cycles.

import type { GraphNode } from "../api/types";

export interface Edge {
  from: string;
  to: string;
  /** It is there because a template reads the source, and carries no control. */
  isRead: boolean;
}

/** For a value that each node derives from those of the nodes that it waits for. */
function derived<T>(graph: GraphNode[], derive: (sources: [string, T][]) => T): (id: string) => T {
  const sourcesOf = new Map(graph.map(({ id, after, reads }) => [id, [...after, ...reads]]));
  const known = new Map<string, T>();
  return function of(id: string): T {
    const value = known.get(id) ?? derive((sourcesOf.get(id) ?? []).map((source) => [source, of(source)]));
    known.set(id, value);
    return value;
  };
}

/** A node is one row below the lowest that it waits for. */
export function rowsOf(graph: GraphNode[]): (id: string) => number {
  return derived<number>(graph, (sources) => Math.max(0, ...sources.map(([, row]) => row + 1)));
}

/** A read is left out where other edges already give that order. */
export function edgesOf(graph: GraphNode[]): Edge[] {
  const ancestorsOf = derived<Set<string>>(graph, (sources) => {
    const ancestors = new Set<string>();
    for (const [source, earlier] of sources) {
      if (ancestors.has(source)) continue;
      for (const id of [source, ...earlier]) ancestors.add(id);
    }
    return ancestors;
  });
  return graph.flatMap(({ id: to, after, reads }) => {
    const sources = [...after, ...reads];
    const isImplied = (read: string): boolean =>
      after.includes(read) || sources.some((source) => ancestorsOf(source).has(read));
    return [
      ...[...new Set(after)].map((from) => ({ from, to, isRead: false })),
      ...reads.filter((read) => !isImplied(read)).map((from) => ({ from, to, isRead: true })),
    ];
  });
}
