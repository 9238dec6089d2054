import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { follow } from "../api/feed";

interface Props {
  taskId: string;
  /** The latest call whose reply the transcript shows. */
  stored?: string | null;
}

/** The reply that is being written. */
export function LiveText({ taskId, stored }: Props): JSX.Element {
  const [{ call, text }, setLive] = useState({ call: "", text: "" });
  useEffect(
    () =>
      follow({
        taskId,
        onConnection: (isOpen) =>
          isOpen || setLive((live) => ({ ...live, text: live.text && `${live.text} … ` })),
        onToken: ({ data: { call_id: call, text } }) =>
          setLive((live) => ({ call, text: (live.call === call ? live.text : "") + text })),
      }),
    [taskId],
  );
  return <p class="turn live">{(call !== stored && text) || <span class="quiet">Working</span>}</p>;
}
