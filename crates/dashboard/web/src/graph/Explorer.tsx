import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { GraphNode } from "../api/types";
import { usePlace, vary } from "../place";
import { Options } from "../ui/Form";
import { counted } from "../ui/format";
import { Graph } from "./Graph";
import { NodeDetail } from "./NodeDetail";
import { type NodeState, standingOf, tally } from "./standing";

interface Props {
  graph: GraphNode[];
  states?: Record<string, NodeState>;
  /** Shown beside the graph, below the chosen node. */
  children: ComponentChildren;
}

/** A graph and the node that the address names. */
export function Explorer({ graph, states, children }: Props): JSX.Element {
  const id = usePlace().query.get("node");
  const chosen = graph.find((node) => node.id === id);
  const detail = useRef<HTMLDivElement>(null);
  const isAskedFor = useRef(false);
  function choose(node: string): void {
    isAskedFor.current = true;
    vary({ node });
  }
  useEffect(() => {
    // On a phone it is below the graph.
    if (id && isAskedFor.current) detail.current?.firstElementChild?.scrollIntoView({ block: "nearest" });
  }, [id]);
  const nameOf = (id: string): string => (states?.[id] ? `${id}: ${standingOf(states[id])[0]}` : id);

  return (
    <div class="explorer">
      <section class="panel stack tight" aria-label="Graph">
        <div class="row">
          <p class="quiet grow">{states ? tally(Object.values(states)) : counted(graph.length, "node")}</p>
          <select aria-label="Go to a node" onChange={(event) => choose(event.currentTarget.value)}>
            <option value="" selected={!chosen}>
              Go to a node
            </option>
            <Options of={graph.map((node) => node.id)} chosen={id} name={nameOf} />
          </select>
        </div>
        <Graph graph={graph} states={states} chosen={chosen?.id} onChoose={choose} />
        <p class="quiet">
          A dashed line is a template's read.
          <span class="wide-only"> The arrow keys move between nodes.</span>
        </p>
      </section>
      <div ref={detail} class="stack">
        {chosen && <NodeDetail key={chosen.id} node={chosen} state={states?.[chosen.id]} />}
        {children}
      </div>
    </div>
  );
}
