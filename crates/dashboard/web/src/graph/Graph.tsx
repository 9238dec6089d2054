import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { GraphNode } from "../api/types";
import { words } from "../ui/format";
import { type Box, layOut, NODE } from "./layout";
import { type NodeState, standingOf } from "./standing";

/** A drawing that is too wide is squeezed this far, and then scrolls. */
const LEAST_SCALE = 0.62;

interface Props {
  graph: GraphNode[];
  /** Of a run, by node. */
  states?: Record<string, NodeState>;
  chosen?: string;
  onChoose(id: string): void;
}

/** It is one stop for the Tab key, however many nodes it has. The arrows move within it. */
export function Graph({ graph, states, chosen, onChoose }: Props): JSX.Element {
  const { width, height, boxes, lines } = useMemo(() => layOut(graph), [graph]);
  const frame = useRef<HTMLDivElement>(null);
  const entry = boxes.find(({ node }) => node.id === chosen) ?? boxes[0];
  const share = (length: number): string => `${(100 * length) / width}%`;
  const buttonOf = (box?: Box): HTMLElement | undefined =>
    box && frame.current?.querySelectorAll("button")[boxes.indexOf(box)];
  // biome-ignore lint/correctness/useExhaustiveDependencies: only another choice may move the drawing
  useLayoutEffect(() => reveal(frame.current, buttonOf(entry)), [entry?.node.id]);

  return (
    <div ref={frame} class="graph">
      <div style={{ width: `clamp(${width * LEAST_SCALE}px, 100%, ${width}px)`, height }}>
        <svg viewBox={`0 0 ${width} ${height}`} preserveAspectRatio="none" aria-hidden="true">
          {lines.map(({ from, to, isRead, path }) => (
            <path
              key={`${from} ${to}`}
              d={path}
              data-read={isRead}
              data-chosen={chosen === from || chosen === to}
            />
          ))}
        </svg>
        <ol aria-label="Nodes">
          {boxes.map((box) => {
            const { id, type } = box.node;
            const state = states?.[id];
            const [status, tone] = state ? standingOf(state) : [];
            const place = {
              left: share(box.x - NODE.width / 2),
              top: box.y,
              width: share(NODE.width),
              height: NODE.height,
            };
            return (
              <li key={id} class={box.isEntered ? "entered" : undefined} style={place}>
                <button
                  type="button"
                  class={tone}
                  title={id}
                  data-status={state?.status}
                  aria-pressed={id === chosen}
                  tabIndex={box === entry ? 0 : -1}
                  onClick={() => onChoose(id)}
                  onKeyDown={(event) => {
                    const next = buttonOf(neighbour(boxes, box, event.key));
                    if (next) event.preventDefault();
                    next?.focus();
                  }}
                >
                  <strong>{id}</strong> <span>{status ?? words(type)}</span>
                </button>
              </li>
            );
          })}
        </ol>
      </div>
    </div>
  );
}

function neighbour(boxes: Box[], from: Box, key: string): Box | undefined {
  const nearestIn = (row: number): Box | undefined =>
    boxes
      .filter((box) => box.row === row)
      .sort((one, other) => Math.abs(one.x - from.x) - Math.abs(other.x - from.x))[0];
  switch (key) {
    case "ArrowLeft":
      return boxes[boxes.indexOf(from) - 1];
    case "ArrowRight":
      return boxes[boxes.indexOf(from) + 1];
    case "ArrowUp":
      return nearestIn(from.row - 1);
    case "ArrowDown":
      return nearestIn(from.row + 1);
    case "Home":
      return boxes[0];
    case "End":
      return boxes.at(-1);
    default:
      return undefined;
  }
}

/** `scrollIntoView` would move the page too. */
function reveal(frame: HTMLElement | null, node?: HTMLElement): void {
  if (!frame || !node) return;
  const [outer, inner] = [frame.getBoundingClientRect(), node.getBoundingClientRect()];
  if (inner.left < outer.left || inner.right > outer.right)
    frame.scrollLeft += inner.left - outer.left - (outer.width - inner.width) / 2;
  if (inner.top < outer.top || inner.bottom > outer.bottom)
    frame.scrollTop += inner.top - outer.top - (outer.height - inner.height) / 2;
}
