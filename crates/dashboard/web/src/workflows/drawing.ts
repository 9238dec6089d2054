// A workflow's file as a graph, and edits of that graph as edits of the file.

import { type Document, isMap, isNode, isScalar, isSeq, parseDocument, type YAMLSeq } from "yaml";
import type { GraphNode, Schemas } from "../api/types";
import { isJson, isSame, type Json, valueAt } from "../settings/fields";

export interface FileNode extends Json {
  id: string;
  type: Schemas["NodeType"];
  parallel_of?: string[];
  branches?: { target_node: string }[];
  default?: string;
}

export interface Link {
  from: string;
  to: string;
}

export interface Drawing {
  nodes: FileNode[];
  /** Those under `edges`. The others are fields of the node that they leave. */
  edges: Link[];
  graph: GraphNode[];
}

export const EMPTY_FILE = 'schema_version: "1.0"\nworkflow:\n  id: new-workflow\n';

const objectsIn = <T>(list: unknown): T[] => (Array.isArray(list) ? (list.filter(isJson) as T[]) : []);

/** Throws, with the reason, if it cannot be drawn. */
export function drawingOf(source: string): Drawing {
  const file = parseDocument(source);
  if (file.errors[0]) throw new Error(file.errors[0].message.split("\n")[0]?.replace(/:$/, ""));
  const whole = file.toJS();
  const nodes = objectsIn<FileNode>(valueAt(whole, "workflow.nodes")).map((node) => ({
    ...node,
    id: String(node.id),
  }));
  const edges = objectsIn<Link>(valueAt(whole, "workflow.edges")).map(({ from, to }) => ({
    from: String(from),
    to: String(to),
  }));
  const links = [...edges, ...nodes.flatMap((node) => targetsOf(node).map((to) => ({ from: node.id, to })))];
  const ids = new Set(nodes.map(({ id }) => id));
  if (ids.size < nodes.length) throw new Error("Two nodes have the same id.");
  const graph = nodes.map(({ id, type }) => ({
    id,
    type: String(type) as FileNode["type"],
    after: links.filter(({ from, to }) => to === id && ids.has(from)).map(({ from }) => from),
    reads: [],
  }));
  if (hasCycle(graph)) throw new Error("The edges would go round in a circle.");
  return { nodes, edges, graph };
}

function targetsOf(node: FileNode): string[] {
  const branches = objectsIn<{ target_node: string }>(node.branches).map((branch) => branch.target_node);
  return [node.parallel_of ?? [], branches, node.default ?? []].flat().map(String);
}

function hasCycle(graph: GraphNode[]): boolean {
  const placed = new Set<string>();
  for (let before = -1; before < placed.size; ) {
    before = placed.size;
    for (const { id, after } of graph) if (after.every((source) => placed.has(source))) placed.add(id);
  }
  return placed.size < graph.length;
}

function listAt(file: Document, name: "nodes" | "edges"): YAMLSeq {
  if (!isSeq(file.getIn(["workflow", name]))) file.setIn(["workflow", name], file.createNode([]));
  return file.getIn(["workflow", name]) as YAMLSeq;
}

/** An entry of a list, or one of its fields. */
const textOf = (item: unknown, field?: string): string =>
  String(field && isMap(item) ? item.get(field) : isScalar(item) && item.value);

function drop(list: unknown, isGone: (item: unknown) => boolean): void {
  if (isSeq(list)) list.items = list.items.filter((item) => !isGone(item));
}

export function addNode(file: Document, id: string, type: string): void {
  listAt(file, "nodes").add(file.createNode({ id, type }));
}

export function connect(file: Document, link: Link): void {
  listAt(file, "edges").add(file.createNode(link, { flow: true }));
}

export function disconnect(file: Document, { from, to }: Link): void {
  drop(listAt(file, "edges"), (edge) => textOf(edge, "from") === from && textOf(edge, "to") === to);
}

/** With all that leads to it or from it. */
export function deleteNode(file: Document, id: string): void {
  const nodes = listAt(file, "nodes");
  drop(nodes, (node) => textOf(node, "id") === id);
  drop(file.getIn(["workflow", "edges"]), (edge) => textOf(edge, "from") === id || textOf(edge, "to") === id);
  for (const node of nodes.items.filter(isMap)) {
    drop(node.get("parallel_of"), (branch) => textOf(branch) === id);
    drop(node.get("branches"), (branch) => textOf(branch, "target_node") === id);
    if (String(node.get("default")) === id) node.delete("default");
  }
}

export function hasNode(source: string, id?: string): boolean {
  const nodes = parseDocument(source).getIn(["workflow", "nodes"]);
  return isSeq(nodes) && nodes.items.some((node) => textOf(node, "id") === id);
}

export function configure(file: Document, before: FileNode, after: Json): void {
  rewritten(
    file,
    listAt(file, "nodes").items.find((node) => textOf(node, "id") === before.id),
    before,
    after,
  );
}

/** Touches only what differs, so the rest keeps its style, its comments and its long numbers. */
function rewritten(file: Document, written: unknown, before: unknown, after: unknown): unknown {
  if (written !== undefined && isSame(before, after)) return written;
  if (isMap(written) && isJson(before) && isJson(after)) {
    for (const name of Object.keys({ ...before, ...after })) {
      if (!(name in after)) written.delete(name);
      else if (!isSame(before[name], after[name]))
        written.set(name, rewritten(file, written.get(name, true), before[name], after[name]));
    }
    return written;
  }
  if (isSeq(written) && Array.isArray(before) && Array.isArray(after)) {
    const placeOf = (item: unknown, place: number): number =>
      before.length === after.length ? place : before.findIndex((old) => isSame(old, item));
    written.items = after.map((item, place) =>
      rewritten(file, written.items[placeOf(item, place)], before[placeOf(item, place)], item),
    );
    return written;
  }
  const { comment, commentBefore } = isNode(written)
    ? written
    : { comment: undefined, commentBefore: undefined };
  return Object.assign(file.createNode(after), { comment, commentBefore });
}
