import type { JSX } from "preact";
import type { GraphNode } from "../api/types";
import { Failed, Wait } from "../task/Standing";
import { Badge } from "../ui/Badge";
import { Facts } from "../ui/Facts";
import { costOf, counting, words } from "../ui/format";
import { Json } from "../ui/Verbatim";
import { type NodeState, standingOf } from "./standing";

export function NodeDetail({ node, state }: { node: GraphNode; state?: NodeState }): JSX.Element {
  const [status, tone] = state ? standingOf(state) : [];
  const facts = {
    Type: words(node.type),
    After: node.after.join(", "),
    Reads: node.reads.join(", "),
    Cost: state && counting(state) > 0 && costOf(state),
    Task: state?.task_id && <a href={`#/tasks/${state.task_id}`}>Open its task</a>,
  };
  return (
    <section class="panel stack" aria-label="Node">
      <div class="row">
        <h2 class="grow">{node.id}</h2>
        {status && <Badge of={status} tone={tone} />}
      </div>
      <Facts of={facts} />
      {state?.waiting_on && (
        <p class="why">
          <Wait on={state.waiting_on} />
        </p>
      )}
      {state?.error && <Failed with={state.error} />}
      {state?.output != null && <Json value={state.output} />}
    </section>
  );
}
