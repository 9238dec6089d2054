import type { JSX } from "preact";
import type { Schemas } from "../api/types";

export function Trigger({ of }: { of: Schemas["Trigger"] }): JSX.Element {
  if (of.type !== "schedule") return <>{of.type === "webhook" ? "A signed webhook" : "By hand"}</>;
  return (
    <>
      <code>{of.cron}</code> in {of.timezone ?? "UTC"}
    </>
  );
}
