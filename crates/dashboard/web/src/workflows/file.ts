// A workflow's file travels as the text that it is, so that comments and line numbers survive.

import { type Document, parseDocument } from "yaml";
import { api, asNew, ONLY_IF_NEW } from "../api/client";
import { download as save } from "../ui/download";

/** With `version`, it is refused if somebody has stored another since. Without it, it replaces none. */
export async function store(id: string, source: string, version?: number): Promise<void> {
  const write = api.PUT("/v1/workflows/{id}", {
    params: { path: { id }, header: version ? { "If-Match": `"${version}"` } : ONLY_IF_NEW },
    headers: { "content-type": "application/yaml" },
    body: {},
    bodySerializer: () => source,
  });
  await (version ? write : asNew(`The workflow ${id}`, write));
}

/** Whole numbers are read as they are written, however long. */
export function edited(source: string, edit: (file: Document) => void): string {
  const file = parseDocument(source, { intAsBigInt: true });
  edit(file);
  return file.toString({ lineWidth: 0, flowCollectionPadding: false });
}

/** Also of a file with faults, as far as it can be read. */
export function idIn(source: string): string | undefined {
  const id = String(parseDocument(source).getIn(["workflow", "id"]) ?? "");
  return /^[a-z0-9]+(-[a-z0-9]+)*$/.test(id) ? id : undefined;
}

export function download(id: string, source: string): void {
  save(`${id}.yaml`, source, "application/yaml");
}
