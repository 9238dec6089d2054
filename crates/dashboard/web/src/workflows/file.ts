// A workflow's file travels as the text that it is, so that comments and line numbers survive.

import { parseDocument } from "yaml";
import { api } from "../api/client";
import { download as save } from "../ui/download";

/** With `version`, it is refused if somebody has stored another since. */
export async function store(id: string, source: string, version?: number): Promise<void> {
  await api.PUT("/v1/workflows/{id}", {
    params: { path: { id }, header: { "If-Match": version ? `"${version}"` : undefined } },
    headers: { "content-type": "application/yaml" },
    body: {},
    bodySerializer: () => source,
  });
}

/** Also of a file with faults, as far as it can be read. */
export function idIn(source: string): string | undefined {
  const id = String(parseDocument(source).getIn(["workflow", "id"]) ?? "");
  return /^[a-z0-9]+(-[a-z0-9]+)*$/.test(id) ? id : undefined;
}

export function download(id: string, source: string): void {
  save(`${id}.yaml`, source, "application/yaml");
}
