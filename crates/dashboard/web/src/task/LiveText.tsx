import { type ComponentChildren, createContext, type JSX } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { follow } from "../api/feed";

/** Of a check's output, which can be of any length. */
const KEPT_CHARACTERS = 20_000;

const NOTHING = { task: "", call: "", text: "" };
const Heard = createContext(NOTHING);

interface Props {
  to: "task_id" | "session_id";
  id: string;
  /** Live text is not stored, so it listens for as long as any may come. */
  isLive?: boolean;
  children: ComponentChildren;
}

export function Listening({ to, id, isLive = true, children }: Props): JSX.Element {
  const [heard, setHeard] = useState(NOTHING);
  useEffect(() => {
    if (!isLive) return;
    return follow({
      about: to === "task_id" ? { task_id: id } : { session_id: id },
      onConnection: (isOpen) =>
        isOpen || setHeard((live) => ({ ...live, text: live.text && `${live.text} … ` })),
      onText: ({ task_id: task, data }) =>
        setHeard((live) => {
          const call = "call_id" in data ? data.call_id : "output";
          const text = (live.call === call ? live.text : "") + data.text;
          return { task, call, text: call === "output" ? text.slice(-KEPT_CHARACTERS) : text };
        }),
    });
  }, [to, id, isLive]);
  return <Heard.Provider value={heard}>{children}</Heard.Provider>;
}

/** What the task `writer` is writing or printing. `stored` is the latest call whose reply the transcript shows. */
export function LiveText({ writer, stored }: { writer?: string; stored?: string | null }): JSX.Element {
  const { task, call, text } = useContext(Heard);
  const isNews = task === writer && call !== stored;
  return (
    <p class={`turn live ${call === "output" ? "printed" : ""}`}>
      {(isNews && text) || <span class="quiet">Working</span>}
    </p>
  );
}
