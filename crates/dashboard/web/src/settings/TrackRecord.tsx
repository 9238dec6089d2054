import type { JSX } from "preact";
import { api } from "../api/client";
import { useOne } from "../api/reads";

/** The server keeps none for an agent without a role while trust is off, so an empty one says nothing. */
export function TrackRecord({ id }: { id: string }): JSX.Element | null {
  const record = useOne(["board", "record", id], () =>
    api.GET("/v1/agents/{id}/record", { params: { path: { id } } }),
  ).data;
  if (!record || record.ever.completed + record.ever.failed === 0) return null;
  return (
    <p class="quiet dotted">
      <strong>Track record</strong>
      <span>{record.ever.completed} completed</span>
      <span>{record.ever.failed} failed</span>
      <span>{record.load} in hand</span>
    </p>
  );
}
