import { api } from "../api/client";
import { type Read, useOne } from "../api/reads";
import type { operations } from "../api/schema";
import type { BoardColumn, Schemas } from "../api/types";

export type Filter = NonNullable<operations["count_columns"]["parameters"]["query"]>;

export const COLUMNS: Record<BoardColumn, string> = {
  needs_person: "Needs a person",
  queued: "Queued",
  working: "Working",
  waiting: "Waiting",
  ended: "Ended",
};

/** A parent speaks for its children, so only a search finds them. */
export function shown(filter: Filter): Filter {
  return filter.q ? filter : { ...filter, top_level: true };
}

export function useColumnCounts(filter: Filter): Read<Schemas["ColumnCounts"]> {
  const query = shown(filter);
  return useOne(["board", "counts", query], () => api.GET("/v1/board", { params: { query } }));
}
