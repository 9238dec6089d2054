import type { JSX } from "preact";
import { api } from "../api/client";
import { useSources } from "../api/configuration";
import { usePages } from "../api/reads";
import type { Schemas } from "../api/types";
import { usePlace, vary } from "../place";
import { Badge } from "../ui/Badge";
import { Options } from "../ui/Form";
import { words } from "../ui/format";
import { Listed } from "../ui/Loaded";
import { Table } from "../ui/Table";
import { Ago } from "../ui/Time";

const OUTCOMES: Schemas["ReceptionOutcome"][] = ["started", "updated", "duplicate", "ignored"];

export function Deliveries(): JSX.Element {
  const empty = (
    <>
      There is no <a href="#/settings/sources">source</a> yet.
    </>
  );
  return (
    <Listed read={useSources()} empty={empty}>
      {(sources) => <Log sources={sources.map((source) => source.id)} />}
    </Listed>
  );
}

function Log({ sources }: { sources: string[] }): JSX.Element {
  const { query } = usePlace();
  const id = query.get("source") ?? sources[0] ?? "";
  const outcome = OUTCOMES.find((known) => known === query.get("outcome"));
  const deliveries = usePages(["deliveries", id, outcome], (paging) =>
    api.GET("/v1/sources/{id}/deliveries", { params: { path: { id }, query: { ...paging, outcome } } }),
  );
  return (
    <>
      <search class="row">
        <select aria-label="Source" onChange={(event) => vary({ source: event.currentTarget.value })}>
          <Options of={sources} chosen={id} />
        </select>
        <select aria-label="Outcome" onChange={(event) => vary({ outcome: event.currentTarget.value })}>
          <option value="">Any outcome</option>
          <Options of={OUTCOMES} chosen={outcome} name={words} />
        </select>
      </search>
      <Table
        read={deliveries}
        id={(delivery) => delivery.seq}
        empty="Nothing has arrived. A delivery with a wrong signature is refused, and not logged."
        columns={{
          event: ({ event }) => <code>{event}</code>,
          ticket: ({ ticket_id: ticket, run_id: run }) =>
            ticket && (run ? <a href={`#/tasks/${run}`}>#{ticket}</a> : `#${ticket}`),
          outcome: ({ outcome }) => <Badge of={outcome} />,
          why: ({ reason }) => reason,
          received: ({ received_at }) => <Ago at={received_at} />,
        }}
      />
    </>
  );
}
