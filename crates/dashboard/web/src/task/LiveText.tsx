import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { follow } from "../api/feed";

interface Props {
  /** The task whose reply is shown. */
  writer?: string;
  /** Listens to all the turns of this session, so that it has the first word of the next. */
  session?: string;
  /** The latest call whose reply the transcript shows. */
  stored?: string | null;
}

/** The reply that is being written. */
export function LiveText({ writer = "", session, stored }: Props): JSX.Element {
  const [{ task, call, text }, setLive] = useState({ task: "", call: "", text: "" });
  const subject = session ?? writer;
  useEffect(
    () =>
      follow({
        about: session ? { session_id: subject } : { task_id: subject },
        onConnection: (isOpen) =>
          isOpen || setLive((live) => ({ ...live, text: live.text && `${live.text} … ` })),
        onToken: ({ task_id: task, data: { call_id: call, text } }) =>
          setLive((live) => ({ task, call, text: (live.call === call ? live.text : "") + text })),
      }),
    [session, subject],
  );
  const isNews = task === writer && call !== stored;
  return <p class="turn live">{(isNews && text) || <span class="quiet">Working</span>}</p>;
}
