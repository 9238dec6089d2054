import type { JSX } from "preact";
import { api } from "../api/client";
import { useOne } from "../api/reads";
import { Diff } from "../ui/Diff";
import { Loaded } from "../ui/Loaded";

export function Changes({ id }: { id: string }): JSX.Element {
  const diff = useOne([`files:${id}`], async () => {
    const answer = await api.GET("/v1/tasks/{id}/diff", { params: { path: { id } }, parseAs: "text" });
    return { ...answer, data: answer.data ?? "" };
  });
  return <Loaded read={diff}>{(patch) => <Diff patch={patch} />}</Loaded>;
}
