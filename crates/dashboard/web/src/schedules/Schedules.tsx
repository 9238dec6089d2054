import type { JSX } from "preact";
import { api } from "../api/client";
import { usePages } from "../api/reads";
import { Frame } from "../squads/Frame";
import { ScheduleTable } from "./ScheduleTable";

export function Schedules(): JSX.Element {
  const schedules = usePages(["schedules", "all"], (query) =>
    api.GET("/v1/schedules", { params: { query } }),
  );
  return (
    <Frame title="Schedules">
      <ScheduleTable read={schedules} />
    </Frame>
  );
}
