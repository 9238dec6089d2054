// Each image is stored as soon as it is chosen, and a message then names it by its id.

import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { api, body } from "../api/client";
import { Images } from "./Images";
import { Notice } from "./Notice";

const MAX_IMAGES = 8;

interface State {
  ids: string[];
  faults: string[];
  underWay: number;
}

export interface Attachments extends State {
  add(files: File[]): void;
  remove(ids: string[]): void;
  /** For the text field that they go with. */
  paste(event: ClipboardEvent): void;
  /** Waits for those under way, and throws if one of them fails, so that no message goes without its image. */
  settled(): Promise<string[]>;
}

export function useAttachments(): Attachments {
  const [state, setState] = useState<State>({ ids: [], faults: [], underWay: 0 });
  const latest = useRef(state);
  // One at a time, so that they keep their order.
  const queue = useRef(Promise.resolve());
  function change(changes: Partial<State>): void {
    latest.current = { ...latest.current, ...changes };
    setState(latest.current);
  }

  async function store(file: File): Promise<void> {
    if (latest.current.ids.length >= MAX_IMAGES) throw new Error(`at most ${MAX_IMAGES} can be attached`);
    const headers = { "content-type": "application/octet-stream" };
    const { id } = await body(api.POST("/v1/images", { headers, body: "", bodySerializer: () => file }));
    change({ ids: [...new Set([...latest.current.ids, id])] });
  }

  function add(files: File[]): void {
    if (!files.length) return;
    change({ faults: [], underWay: latest.current.underWay + files.length });
    for (const file of files) {
      queue.current = queue.current
        .then(() => store(file))
        .catch((error) => change({ faults: [...latest.current.faults, `${file.name}: ${error.message}`] }))
        .then(() => change({ underWay: latest.current.underWay - 1 }));
    }
  }

  return {
    ...state,
    add,
    remove: (ids) => change({ ids: latest.current.ids.filter((id) => !ids.includes(id)), faults: [] }),
    paste: (event) => add([...(event.clipboardData?.files ?? [])]),
    async settled() {
      const known = latest.current.faults.length;
      await queue.current;
      if (latest.current.faults.length > known) throw new Error("An image failed, so nothing was sent.");
      return latest.current.ids;
    },
  };
}

export function Attach({ to: { ids, faults, underWay, add, remove } }: { to: Attachments }): JSX.Element {
  const picker = useRef<HTMLInputElement>(null);
  return (
    <div class="attach stack tight">
      <Images
        of={ids}
        control={(id, name) => (
          <button type="button" class="remove" aria-label={`Remove ${name}`} onClick={() => remove([id])}>
            ×
          </button>
        )}
      />
      {faults.length > 0 && (
        <Notice tone="bad">
          <span class="detail">{faults.join("\n")}</span>
        </Notice>
      )}
      <p class="quiet">
        <button
          type="button"
          class="link pick"
          aria-busy={underWay > 0}
          onClick={() => picker.current?.click()}
        >
          Attach images
        </button>{" "}
        <output>{underWay > 0 ? "Storing…" : <span class="wide-only">or paste them.</span>}</output>
      </p>
      <input
        ref={picker}
        type="file"
        accept="image/png,image/jpeg,image/gif,image/webp"
        multiple
        hidden
        onChange={({ currentTarget }) => {
          add([...(currentTarget.files ?? [])]);
          // So that the same file can be chosen again.
          currentTarget.value = "";
        }}
      />
    </div>
  );
}
