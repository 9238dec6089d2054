import type { JSX } from "preact";
import { api } from "../api/client";
import { useAgents, useCases } from "../api/configuration";
import { usePages } from "../api/reads";
import { Frame } from "../evolve/Frame";
import { Outcome } from "../task/Outcome";
import { spent } from "../ui/format";
import { Table } from "../ui/Table";
import { Ago } from "../ui/Time";

export function Bank(): JSX.Element {
  const cases = useCases().data;
  const count = (id: string, isHeldOut: boolean): number | undefined =>
    cases?.filter(({ agent, held_out }) => agent === id && !!held_out === isHeldOut).length;
  const rounds = usePages(["board", "rounds"], (paging) =>
    api.GET("/v1/tasks", { params: { query: { ...paging, type: "round" } } }),
  );
  return (
    <Frame title="Bank">
      <Table
        read={useAgents()}
        id={(agent) => agent.id}
        empty="There is no agent yet."
        columns={{
          agent: ({ id }) => <a href={`#/bank/${id}`}>{id}</a>,
          cases: ({ id }) => count(id, false),
          "held-out_cases": ({ id }) => count(id, true),
        }}
      />
      <section class="stack tight" aria-label="Rounds">
        <h2>Rounds</h2>
        <Table
          read={rounds}
          id={(round) => round.id}
          empty="No round has run. Open an agent to start one."
          columns={{
            round: (round) => <a href={`#/tasks/${round.id}`}>{round.title}</a>,
            status: (round) => <Outcome of={round} />,
            cost: spent,
            started: (round) => <Ago at={round.created_at} />,
          }}
        />
      </section>
    </Frame>
  );
}
