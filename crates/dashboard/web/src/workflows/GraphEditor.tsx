import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Document } from "yaml";
import { type Answer, api } from "../api/client";
import { useUnchanging } from "../api/reads";
import { Graph } from "../graph/Graph";
import { DocumentForm, type Edit } from "../settings/DocumentForm";
import { describedBy } from "../settings/described";
import type { FieldOf } from "../settings/fields";
import type { Named, Schema } from "../settings/openapi";
import { Action } from "../ui/Action";
import { DraftScope } from "../ui/drafts";
import { Field, Form, Options, type Submission } from "../ui/Form";
import { words } from "../ui/format";
import { Notice } from "../ui/Notice";
import {
  addNode,
  configure,
  connect,
  type Drawing,
  deleteNode,
  disconnect,
  drawingOf,
  EMPTY_FILE,
  type FileNode,
} from "./drawing";
import { edited } from "./file";

type Apply = (edit: (file: Document) => void) => Promise<void>;

interface FileSchema extends Schema {
  $defs: Named;
}

/** The drafts in it are named by their node first. */
export const nodesScope = (): string => `${location.hash.split("?")[0]} nodes`;

/** It keeps nothing but the choice of a node: each edit goes into the file, and the file is drawn again. */
export function GraphEditor({
  source,
  onChange,
}: {
  source: string;
  onChange(source: string): void;
}): JSX.Element {
  const [chosen, choose] = useState<string>();
  const schema = useUnchanging(
    ["workflow-schema"],
    () => api.GET("/workflow.schema.json") as Answer<FileSchema>,
  ).data;
  const drawing = useMemo(() => {
    try {
      return drawingOf(source);
    } catch (error) {
      return error as Error;
    }
  }, [source]);
  if (drawing instanceof Error)
    return <Notice tone="plain">The file cannot be drawn. {drawing.message}</Notice>;

  const apply: Apply = async (edit) => {
    const next = edited(source.trim() ? source : EMPTY_FILE, edit);
    // What could not be drawn is refused.
    drawingOf(next);
    onChange(next);
  };
  const kinds = schema?.properties?.workflow?.properties?.nodes?.items?.oneOf ?? [];
  const node = drawing.nodes.find(({ id }) => id === chosen);
  const kind = kinds.find(({ properties }) => properties?.type?.const === node?.type);

  async function add({ id = "", type = "" }: Record<string, string>, { form }: Submission): Promise<void> {
    await apply((file) => addNode(file, id, type));
    form.reset();
    choose(id);
  }

  return (
    <div class="explorer">
      <section class="stack" aria-label="Drawing">
        {drawing.graph.length > 0 && <Graph graph={drawing.graph} chosen={chosen} onChoose={choose} />}
        <Form submit="Add a node" send={add}>
          <div class="columns">
            <Field label="New node's id">
              <input name="id" required pattern="[A-Za-z0-9_\-]+" />
            </Field>
            <Field label="Its type">
              <select name="type">
                <Options of={kinds.flatMap(({ properties }) => properties?.type?.const ?? [])} name={words} />
              </select>
            </Field>
          </div>
        </Form>
      </section>
      {node ? (
        <NodeEditor
          key={node.id}
          node={node}
          drawing={drawing}
          apply={apply}
          fields={kind && schema ? fieldsOf(kind, schema) : []}
        />
      ) : (
        <p class="empty">Choose a node to configure, connect or delete it.</p>
      )}
    </div>
  );
}

function fieldsOf(kind: Schema, { $defs }: FileSchema): FieldOf[] {
  return describedBy(kind, $defs, ["id", "type"]).map((field) =>
    kind.required?.includes(field.path) ? field : { ...field, fold: "More fields" },
  );
}

function NodeEditor({
  node,
  drawing,
  fields,
  apply,
}: {
  node: FileNode;
  drawing: Drawing;
  fields: FieldOf[];
  apply: Apply;
}): JSX.Element {
  const { id } = node;
  const edges = drawing.edges.filter(({ from, to }) => from === id || to === id);
  const targets = drawing.graph
    .filter((other) => other.id !== id && !other.after.includes(id))
    .map((other) => other.id);
  const save = ({ whole }: Edit): Promise<void> => apply((file) => configure(file, node, whole));
  return (
    <section class="panel stack" aria-label="Chosen node">
      <div class="row">
        <h3 class="grow">{id}</h3>
        <Action tone="danger" run={() => apply((file) => deleteNode(file, id))}>
          Delete the node
        </Action>
      </div>
      {fields.length > 0 && (
        <DraftScope.Provider value={`${nodesScope()}\n${id}`}>
          <DocumentForm document={node} fields={fields} save={save} submit="Apply" />
        </DraftScope.Provider>
      )}
      <ul class="stack tight">
        {edges.map((edge) => (
          <li key={`${edge.from} ${edge.to}`} class="row">
            <span class="grow">
              {edge.from} → {edge.to}
            </span>
            <Action run={() => apply((file) => disconnect(file, edge))}>
              Disconnect
              <span class="unseen">
                {" "}
                {edge.from} from {edge.to}
              </span>
            </Action>
          </li>
        ))}
      </ul>
      {/* A condition leads on by its branches. */}
      {targets.length > 0 && node.type !== "condition" && (
        <Form submit="Connect" send={({ to = "" }) => apply((file) => connect(file, { from: id, to }))}>
          <Field label="Leads to">
            <select name="to">
              <Options of={targets} />
            </select>
          </Field>
        </Form>
      )}
    </section>
  );
}
