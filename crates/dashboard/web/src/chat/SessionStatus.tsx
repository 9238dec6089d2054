import type { JSX } from "preact";
import type { Session } from "../api/types";
import { Badge } from "../ui/Badge";

export function SessionStatus({ session: { status, waiting_on } }: { session: Session }): JSX.Element {
  if (waiting_on?.needs_person) return <Badge of="needs_you" tone="warn" />;
  return <Badge of={status === "busy" ? "working" : status} />;
}
