// A layered drawing, from the top down. An edge that passes a row gets a lane in it, so none runs behind a node.

import type { GraphNode } from "../api/types";
import { type Edge, edgesOf, rowsOf } from "./edges";

export const NODE = { width: 168, height: 52 };
const LANE_WIDTH = 8;
const GAP = { across: 16, down: 36 };

/** A node's or a lane's place. `x` is its middle. */
interface Slot {
  node?: GraphNode;
  row: number;
  x: number;
  above: Set<Slot>;
}

export interface Box {
  node: GraphNode;
  row: number;
  /** Of the middle of its top side. */
  x: number;
  y: number;
  isEntered: boolean;
}

export interface Layout {
  width: number;
  height: number;
  /** In reading order. */
  boxes: Box[];
  lines: (Edge & { path: string })[];
}

const topOf = (row: number): number => row * (NODE.height + GAP.down);
const widthOf = (slot: Slot): number => (slot.node ? NODE.width : LANE_WIDTH);

export function layOut(graph: GraphNode[]): Layout {
  const [rowOf, edges] = [rowsOf(graph), edgesOf(graph)];
  const rows: Slot[][] = [];
  const slots = new Map<string, Slot>();
  function slotAt(name: string, row: number, node?: GraphNode): Slot {
    const key = `${row} ${name}`;
    let slot = slots.get(key);
    if (!slot) {
      slot = { node, row, x: 0, above: new Set() };
      slots.set(key, slot);
      rows[row] ??= [];
      rows[row].push(slot);
    }
    return slot;
  }
  for (const node of graph) slotAt(node.id, rowOf(node.id), node);

  const laneOf = lanesFor(edges.filter(({ from, to }) => rowOf(to) - rowOf(from) > 1));
  const routes = edges.map((edge) => {
    const [first, last, lane] = [rowOf(edge.from), rowOf(edge.to), laneOf(edge)];
    const route = [slotAt(edge.from, first)];
    for (let row = first + 1; row <= last; row++) {
      const slot = slotAt(row === last ? edge.to : lane, row);
      slot.above.add(route.at(-1) ?? slot);
      route.push(slot);
    }
    return { edge, route };
  });

  const width = Math.max(0, ...rows.map(arrange));
  for (const slot of slots.values()) slot.x += width / 2;
  return {
    width,
    height: topOf(rows.length) - GAP.down,
    boxes: rows
      .flat()
      .flatMap(({ node, row, x, above }) =>
        node ? { node, row, x, y: topOf(row), isEntered: above.size > 0 } : [],
      ),
    lines: routes.map(({ edge, route }) => ({ ...edge, path: pathAlong(route) })),
  };
}

/** Edges share a lane with those of their busier end, so that a wide fan takes one lane and not hundreds. */
function lanesFor(long: Edge[]): (edge: Edge) => string {
  const endsOf = ({ from, to, isRead }: Edge): [string, string] => [
    `from ${from} ${isRead}`,
    `to ${to} ${isRead}`,
  ];
  const counts = new Map<string, number>();
  for (const end of long.flatMap(endsOf)) counts.set(end, (counts.get(end) ?? 0) + 1);
  return (edge) => {
    const [start, end] = endsOf(edge);
    return (counts.get(start) ?? 0) >= (counts.get(end) ?? 0) ? start : end;
  };
}

/** Puts each slot under those that lead to it, centres the row on 0, and returns its width. */
function arrange(row: Slot[]): number {
  for (const slot of row) slot.x = [...slot.above].reduce((sum, { x }) => sum + x / slot.above.size, 0);
  row.sort((one, other) => one.x - other.x);
  const width = row.reduce((sum, slot) => sum + widthOf(slot) + GAP.across, -GAP.across);
  let left = -width / 2;
  for (const slot of row) {
    slot.x = left + widthOf(slot) / 2;
    left += widthOf(slot) + GAP.across;
  }
  return width;
}

function pathAlong(route: Slot[]): string {
  const steps = route.map(({ node, row, x }, place) => {
    const [before, top] = [route[place - 1], topOf(row)];
    if (!before) return `M${x} ${top + NODE.height}`;
    const middle = top - GAP.down / 2;
    const bend = before.x === x ? `V${top}` : `C${before.x} ${middle} ${x} ${middle} ${x} ${top}`;
    return node ? bend : `${bend}v${NODE.height}`;
  });
  return steps.join("");
}
